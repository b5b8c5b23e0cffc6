// The Categories view: adding, renaming, merging and removing.
import { $, counted, element, indented, isTree, listed, named, placed, reporting, sayDone } from "./dom.js";
import { matching, sameName, tidy } from "./matching.js";
import { onProgress, progress, update } from "./progress.js";
import { ask } from "./server.js";
import { arrowsThrough, show, view } from "./views.js";

let drawn = "";

export function openCategories() {
  show("categories");
  $("new-name").focus({ preventScroll: true });
  draw();
}

const change = reporting(async (body, done) => {
  update((await ask("categories", body)).progress);
  sayDone(done);
  $("new-name").value = "";
  openCategories();
});

function sortedCategories() {
  const { categories } = progress;
  return isTree(categories) ? categories : categories.toSorted((a, b) => a.name.localeCompare(b.name));
}

function draw() {
  drawn = JSON.stringify(progress.categories);
  const sorted = sortedCategories();
  const rows = matching(sorted, tidy($("new-name").value)).map(rowFor);
  const hint = sorted.length ? "No category matches. Press Enter to add it." : "There are no categories yet.";
  $("category-rows").replaceChildren(...(rows.length ? rows : [element("li", { className: "faint" }, hint)]));
}

function rowFor(category) {
  const { name, description, count } = category, isWhole = !tidy($("new-name").value);
  const about = element("span", { className: "name" }, ...placed(category, isWhole), description && element("div", { className: "note" }, named(description)));
  const remove = () => change({ action: "remove", old: name }, `Removed ${listed([name])}`);
  const button = (title, onclick) => element("button", { className: title.toLowerCase(), ariaLabel: `${title} ${name}`, onclick }, title);
  const row = element(
    "li",
    {},
    isWhole ? indented(about, category) : about,
    count ? element("span", { className: "faint" }, counted(count, "label")) : button("Remove", remove),
    count && progress.categories.length > 1 && button("Merge", () => merge(row, name, count)),
    progress.is_tree && button("Move", () => move(row, category)),
    button("Rename", () => rename(row, name, count)),
  );
  return row;
}

// A form in place of a category's row.
function edit(row, field, submit, ...parts) {
  const cancel = element("button", { type: "button", onclick: openCategories }, "Cancel");
  const form = element("form", {}, ...parts, cancel);
  form.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    openCategories();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  row.replaceChildren(form);
  field.focus();
}

function merge(row, old, count, chosen = "") {
  const others = sortedCategories().filter(({ name }) => name !== old).map(({ name }) => new Option(name, name));
  const list = element("select", { required: true, ariaLabel: `Merge ${old} into` }, new Option("Choose a category", ""), ...others);
  list.value = chosen;
  const what = element("span", { className: "name" }, `Move the ${counted(count, "label")} of ${listed([old])} into`);
  const confirm = element("button", { className: "primary" }, "Merge");
  const submit = () => change({ action: "merge", old, new: list.value }, `Merged ${listed([old])} into ${listed([list.value])}`);
  edit(row, chosen ? confirm : list, submit, what, list, confirm);
}

function move(row, { name, path }) {
  const isUnder = (other) => path.every((part, depth) => other.path[depth] === part);
  const places = progress.categories.filter((other) => !isUnder(other)).map((other) => new Option(other.path.join(" › "), other.name));
  const list = element("select", { ariaLabel: `Move ${name} under` }, new Option("The top level", ""), ...places);
  const what = element("span", { className: "name" }, `Move ${listed([name])} under`);
  const submit = () => change({ action: "move", old: name, new: list.value }, `Moved ${listed([name])}`);
  edit(row, list, submit, what, list, element("button", { className: "primary" }, "Move"));
}

function rename(row, old, count) {
  const field = element("input", { type: "text", value: old, dir: "auto", maxLength: 200, ariaLabel: `New name for ${old}` });
  const submit = () => {
    const name = tidy(field.value);
    if (name === old) return openCategories();
    const other = progress.categories.find((each) => each.name !== old && sameName(each.name, name));
    if (other) return merge(row, old, count, other.name);
    change({ action: "rename", old, new: name }, `Renamed ${listed([old])} to ${listed([name])}`);
  };
  edit(row, field, submit, field, element("button", { className: "primary" }, "Rename"));
  field.select();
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
