// The Categories view: adding, renaming, merging and removing.
import { $, counted, element, listed, named, reporting, say } from "./dom.js";
import { matching, sameName, tidy } from "./matching.js";
import { onProgress, progress, update } from "./progress.js";
import { ask } from "./server.js";
import { arrowsThrough, show, view } from "./views.js";

let drawn = "";

export function openCategories() {
  show("categories");
  $("new-name").focus();
  draw();
}

const change = reporting(async (body, done) => {
  update((await ask("categories", body)).progress);
  say(`${done}. Ctrl Z undoes that.`);
  $("new-name").value = "";
  openCategories();
});

function draw() {
  drawn = JSON.stringify(progress.categories);
  const sorted = progress.categories.toSorted((a, b) => a.name.localeCompare(b.name));
  const rows = matching(sorted, tidy($("new-name").value)).map(rowFor);
  const hint = sorted.length ? "No category matches. Press Enter to add it." : "There are no categories yet.";
  $("category-rows").replaceChildren(...(rows.length ? rows : [element("li", { className: "faint" }, hint)]));
}

function rowFor({ name, description, count }) {
  const remove = () => change({ action: "remove", old: name }, `Removed ${listed([name])}`);
  const row = element(
    "li",
    {},
    element("span", { className: "name" }, named(name), description && element("div", { className: "note" }, named(description))),
    count
      ? element("span", { className: "faint" }, counted(count, "label"))
      : element("button", { ariaLabel: `Remove ${name}`, onclick: remove }, "Remove"),
    element("button", { className: "rename", ariaLabel: `Rename ${name}`, onclick: () => edit(row, name, count) }, "Rename"),
  );
  return row;
}

function edit(row, old, count) {
  const field = element("input", { type: "text", value: old, dir: "auto", maxLength: 200, ariaLabel: `New name for ${old}` });
  const confirm = element("button", { className: "primary" }, "Rename");
  const cancel = element("button", { type: "button", onclick: openCategories }, "Cancel");
  const warning = element("p", { className: "warning", role: "alert", hidden: true });
  const form = element("form", {}, field, confirm, cancel, warning);
  field.oninput = () => {
    warning.hidden = true;
    confirm.textContent = "Rename";
  };
  form.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    openCategories();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const name = tidy(field.value), [from, to] = [listed([old]), listed([name])];
    if (name === old) return openCategories();
    const other = progress.categories.find((each) => each.name !== old && sameName(each.name, name));
    if (!other) return change({ action: "rename", old, new: name }, `Renamed ${from} to ${to}`);
    if (!warning.hidden) return change({ action: "merge", old, new: name }, `Merged ${from} into ${to}`);
    warning.textContent = `${to} exists already. Press Enter again to move ${counted(count, "label")} into it.`;
    warning.hidden = false;
    confirm.textContent = "Merge";
  };
  row.replaceChildren(form);
  field.select();
  field.focus();
}

$("new-name").oninput = draw;
$("add-form").onsubmit = (event) => {
  event.preventDefault();
  const name = tidy($("new-name").value);
  if (name) change({ action: "add", new: name }, `Added ${listed([name])}`);
};
onProgress(({ categories }) => {
  const isEditing = $("category-rows").querySelector("form");
  if (view === "categories" && !isEditing && JSON.stringify(categories) !== drawn) draw();
});
arrowsThrough("categories", "#new-name, .rename");
