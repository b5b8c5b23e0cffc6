// The Search view: finding texts by their words or id, and earlier labels by their category.
import { $, counted, element, marked, named, number, reporting } from "./dom.js";
import { startWalk } from "./editor.js";
import { progress } from "./progress.js";
import { ask } from "./server.js";
import { arrowsThrough, remember, show } from "./views.js";

const PAGE = 50, PAUSE_MS = 150;
const KINDS = {
  all: "All documents", unlabelled: "Not labelled yet", labelled: "Labelled, latest first",
  none: "Labelled as none", skipped: "Skipped",
};
let limit = PAGE, latest = 0, timer, lastAmong = "all";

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
  const { results, more } = await ask("search", { words, limit, ...where });
  if (mine !== latest) return;
  const count = more ? `The first ${number(results.length)} documents` : counted(results.length, "document");
  $("found").textContent = results.length ? `${count}. Open one to label it, and those after it.` : "No document matches.";
  $("more-results").hidden = !more;
  const walk = { source: "search", steps: results.map(({ row }) => ({ row })) };
  $("results").replaceChildren(...results.map(({ id, text, marks, labels }, at) => element("li", {}, element(
    "button",
    { onclick: () => startWalk({ ...walk }, at) },
    element("span", { className: "text" }, ...marked(text, marks)),
    named(`id ${id}`, "id"),
    ...(labels?.length === 0 ? ["no category"] : (labels ?? [])).map((name) => named(name, "chip")),
  ))));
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
