// The Search view: finding texts by their words or id, and earlier labels by their category.
import { $, counted, element, listed, marked, named, number, reporting, sayDone } from "./dom.js";
import { startWalk } from "./editor.js";
import { tidy } from "./matching.js";
import { onProgress, progress, update } from "./progress.js";
import { ask } from "./server.js";
import { arrowsThrough, remember, show, view } from "./views.js";

const PAGE = 50, PAUSE_MS = 150;
const KINDS = {
  all: "All documents", unlabelled: "Not labelled yet", labelled: "Labelled, latest first",
  none: "Labelled as none", skipped: "Skipped",
};
let limit = PAGE, latest = 0, timer, lastAmong = "all", seenRevision = -1, isSearching = false;
// What the results on the screen are of.
let shown = { query: {}, count: 0, more: false };

export function restoreSearch({ words = "", among = "all" } = {}) {
  $("words").value = words;
  lastAmong = among;
}

export async function openSearch(among) {
  const chosen = among ?? lastAmong;
  const names = progress.categories.map(({ name }) => name).sort((a, b) => a.localeCompare(b));
  $("among").replaceChildren(
    ...Object.entries(KINDS).map(([value, text]) => new Option(text, value)),
    element("optgroup", { label: "In a category" }, ...names.map((name) => new Option(name, `=${name}`))),
  );
  $("many-names").replaceChildren(...names.map((name) => new Option(name)));
  $("among").value = chosen;
  $("among").value ||= "all";
  if (among) $("words").value = "";
  show("search");
  $("words").select();
  $("words").focus();
  await find();
}

const find = reporting(async () => {
  clearTimeout(timer);
  const mine = ++latest, among = $("among").value, words = $("words").value;
  lastAmong = among;
  remember({ search: { words, among } });
  $("found").textContent = "Searching…";
  const where = among.startsWith("=") ? { category: among.slice(1) } : { among };
  seenRevision = progress.revision;
  isSearching = true;
  const { results, more } = await ask("search", { words, limit, ...where }).finally(() => (isSearching &&= mine !== latest));
  if (mine !== latest) return;
  const count = more ? `The first ${number(results.length)} documents` : counted(results.length, "document");
  $("found").textContent = results.length ? `${count}. Open one to label it, and those after it.` : "No document matches.";
  $("more-results").hidden = !more;
  const walk = { source: "search", steps: results.map(({ row }) => ({ row })) };
  $("results").replaceChildren(...results.map(({ row, id, text, marks, labels }, at) => element("li", {}, boxFor(row, id), element(
    "button",
    { onclick: () => startWalk({ ...walk }, at) },
    element("span", { className: "text" }, ...marked(text, marks)),
    named(`id ${id}`, "id"),
    ...(labels?.length === 0 ? ["no category"] : (labels ?? [])).map((name) => named(name, "chip")),
  ))));
  shown = { query: { words, ...where }, count: results.length, more };
  drawMany();
});

const boxFor = (row, id) => element("input", { type: "checkbox", value: row, ariaLabel: `Tick id ${id}`, onchange: drawMany });

const tickedRows = () => Array.from($("results").querySelectorAll(":checked"), ({ value }) => Number(value));

function drawMany() {
  const all = shown.more ? `all results, also beyond these ${number(shown.count)}` : `all ${counted(shown.count, "result")}`;
  const some = tickedRows().length;
  $("many-form").hidden = !shown.count;
  $("many-apply").textContent = `Give it to ${some ? `the ${number(some)} ticked` : all}`;
}

const labelMany = reporting(async () => {
  const label = tidy($("many-name").value), rows = tickedRows();
  const { labelled, kept, progress: latestProgress } = await ask("labels", { label, rows: rows.length ? rows : null, query: shown.query });
  $("many-name").value = "";
  for (const box of $("results").querySelectorAll(":checked")) box.checked = false;
  update(latestProgress);
  const others = kept ? `. The ${number(kept)} that were labelled one by one stay as they are` : "";
  sayDone(`Gave ${listed([label])} to ${counted(labelled, "document")}${others}`);
});

$("many-form").onsubmit = (event) => {
  event.preventDefault();
  labelMany();
};
// The results follow an undo, or another tab's labels, unless that would undo the person's ticks.
onProgress(({ revision }) => {
  if (view === "search" && revision !== seenRevision && !isSearching && !tickedRows().length) find();
});

$("words").oninput = $("among").onchange = () => {
  limit = PAGE;
  clearTimeout(timer);
  timer = setTimeout(find, PAUSE_MS);
};
$("words").onkeydown = async ({ key, isComposing }) => {
  if (key !== "Enter" || isComposing) return;
  await find();
  $("results").querySelector("button")?.click();
};
$("more-results").onclick = () => {
  limit += PAGE;
  find();
};
arrowsThrough("search", "#words, #results button, #more-results");
