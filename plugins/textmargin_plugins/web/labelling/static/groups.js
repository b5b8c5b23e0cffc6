// The Groups view: naming, merging, splitting and dropping the groups of a draft.
import { $, counted, element, listed, named, number, reporting, say, sayDone } from "./dom.js";
import { sameName, tidy } from "./matching.js";
import { onProgress, progress, update } from "./progress.js";
import { openSearch } from "./search.js";
import { ask } from "./server.js";
import { arrowsThrough, show, view } from "./views.js";

const POLL_MS = 500, SHOWN_TERMS = 8, SHOWN_EXAMPLES = 3;
const ticked = new Set();
let groups = [], drawn = "", seenRevision = -1, latest = 0, timer;
let isChanging = false;

export function openGroups() {
  show("groups");
  return load();
}

const load = reporting(async () => {
  clearTimeout(timer);
  const mine = ++latest;
  seenRevision = progress.revision;
  const reply = await ask("groups");
  if (mine !== latest) return;
  groups = reply.groups;
  for (const name of ticked) {
    if (!groups.some((group) => group.name === name)) ticked.delete(name);
  }
  if (reply.error) say(`The groups' terms could not be found: ${reply.error}`, true);
  draw();
  if (reply.busy && view === "groups") timer = setTimeout(load, POLL_MS);
});

function draw() {
  const state = JSON.stringify(groups);
  if (state !== drawn) {
    drawn = state;
    const focused = document.activeElement.closest("#group-rows li")?.dataset.name;
    const rows = groups.map(rowFor);
    $("group-rows").replaceChildren(...rows);
    rows.find((row) => row.dataset.name === focused)?.querySelector("input").focus({ preventScroll: true });
  }
  for (const row of $("group-rows").children) row.querySelector("input").checked = ticked.has(row.dataset.name);
  $("group-names").replaceChildren(...progress.categories.map(({ name }) => new Option(name)));
  drawBar();
}

function drawBar() {
  $("group-count").textContent = `${counted(groups.length, "group")}${ticked.size ? `, ${number(ticked.size)} ticked` : ""}`;
  $("group-apply").textContent = ticked.size > 1 ? "Merge and name" : "Name";
  $("group-apply").disabled = $("group-drop").disabled = !ticked.size || isChanging;
  $("group-split").disabled = ticked.size !== 1 || isChanging;
}

function rowFor({ name, size, drafts, terms, examples, mixed }) {
  const box = element("input", { type: "checkbox", ariaLabel: name });
  box.onchange = () => {
    if (box.checked) ticked.add(name);
    else ticked.delete(name);
    drawBar();
  };
  const checked = size > drafts ? `, ${number(size - drafts)} checked` : "";
  const read = element("button", { ariaLabel: `Read ${name}`, onclick: () => openSearch(`=${name}`) }, "Read");
  const heading = element(
    "span",
    { className: "heading" },
    named(name, "name"),
    element("span", { className: "faint" }, `${counted(size, "document")}${checked}`),
    mixed && element("span", { className: "mixed", title: "Most of its texts have none of its first terms." }, "mixed"),
  );
  const body = element(
    "span",
    { className: "about" },
    heading,
    element("span", { className: "terms" }, ...terms.slice(0, SHOWN_TERMS).map((term) => named(term, "chip"))),
    ...examples.slice(0, SHOWN_EXAMPLES).map((text) => element("span", { className: "example", dir: "auto", title: text }, text)),
  );
  const row = element("li", {}, element("label", {}, box, body), read);
  row.dataset.name = name;
  return row;
}

const change = reporting(async (body, done) => {
  if (isChanging) return;
  isChanging = true;
  drawBar();
  try {
    const reply = await ask("groups", { ...body, names: [...ticked] });
    ticked.clear();
    $("group-name").value = "";
    update(reply.progress);
    sayDone(done);
  } finally {
    isChanging = false;
    drawBar();
  }
});

const tickedNames = () => (ticked.size > 3 ? counted(ticked.size, "group") : listed([...ticked]));

$("group-form").onsubmit = (event) => {
  event.preventDefault();
  const name = tidy($("group-name").value);
  if (!ticked.size) return say("First tick the groups to name.", true);
  if (!name) {
    $("group-name").focus();
    return say("Type the name that they should have.", true);
  }
  const isMerging = ticked.size > 1 || groups.some((group) => !ticked.has(group.name) && sameName(group.name, name));
  change({ action: "name", new: name }, isMerging ? `Merged ${tickedNames()} into ${listed([name])}` : `Renamed ${tickedNames()} to ${listed([name])}`);
};
$("group-split").onclick = () => {
  say(`Splitting ${tickedNames()}…`);
  change({ action: "split" }, `Split ${tickedNames()} in two`);
};
$("group-drop").onclick = () => change({ action: "drop" }, `Returned ${tickedNames()} to unlabelled`);

// After ticking, a letter starts the name, with no need to reach for its field.
$("view-groups").addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  const isLetter = /^([\p{L}\p{N}]|Process|Dead)$/u.test(key) && !ctrlKey && !metaKey && !altKey;
  if (isLetter && target !== $("group-name")) $("group-name").focus({ preventScroll: true });
});
onProgress(({ revision, drafts, has_groups: hasGroups, to_check: toCheck }) => {
  $("go-groups").hidden = !hasGroups;
  $("group-next").textContent = drafts && toCheck ? `Then check ${counted(toCheck, "random text")}` : "Go on labelling";
  if (view === "groups" && revision !== seenRevision) load();
});
arrowsThrough("groups", "#group-name, #group-rows input");
