// The list of categories under a document: its order, what is highlighted and what is ticked.
import { $, element, listed, named } from "./dom.js";
import { matching, sameName, tidy } from "./matching.js";
import { onProgress, progress } from "./progress.js";

const KEYS = 9, MAX_SHOWN = 200;
let offer = { order: [], reasons: new Map(), ticked: null };
let options = [], active = -1, ticked = null, added = [], known = "", touched = false;
let save = () => {};

export const onChoice = (listener) => (save = listener);

export const isTouched = () => touched || $("filter").value !== "";

export const wantsSeveral = () => $("several").checked;

// `order` has the names to put first, and `ticked` is null where one label is expected.
export function present(next) {
  offer = next;
  const names = new Set(progress.categories.map(({ name }) => name));
  offer.order = [...new Set(offer.order)].filter((name) => names.has(name));
  ticked = offer.ticked && new Set(offer.ticked.filter((name) => names.has(name)));
  added = [];
  touched = false;
  refilter();
}

export function refilter(keep = null) {
  const typed = tidy($("filter").value);
  const all = [...added.map((name) => ({ name, description: "" })), ...progress.categories];
  const first = [...new Set([...added, ...offer.order, ...(ticked ?? [])])];
  const places = new Map(first.map((name, place) => [name, place]));
  const place = ({ name }) => places.get(name) ?? places.size;
  const ordered = all.toSorted((a, b) => place(a) - place(b) || a.name.localeCompare(b.name));
  options = matching(ordered, typed).slice(0, MAX_SHOWN).map((category, row) => {
    // Few categories keep their numbers, which the fingers learn. Many are numbered by the guesses.
    const own = progress.categories.indexOf(category) + 1;
    const byGuess = row < Math.min(KEYS, first.length) ? row + 1 : 0;
    return { ...category, key: typed ? 0 : progress.categories.length <= KEYS ? own : byGuess };
  });
  if (typed && !all.some(({ name }) => sameName(name, typed))) options.push({ name: typed, isNew: true });
  active = options.findIndex(({ name }) => name === keep);
  if (active < 0 && options.length && (typed || offer.order.length)) active = 0;
  $("options").scrollTop = 0;
  draw();
}

function draw() {
  const rows = options.map((option, row) => {
    const isTicked = Boolean(ticked?.has(option.name));
    return element(
      "li",
      {
        id: `option-${row}`, role: "option", className: row === active ? "active" : "",
        ariaSelected: row === active, ariaChecked: ticked && String(isTicked),
        onclick: () => choose(option),
      },
      element("kbd", {}, option.key && String(option.key)),
      ticked && element("span", { className: "tick", ariaHidden: true }, isTicked && "✓"),
      named(option.name, "name"),
      element("span", { className: "about", title: option.description ?? "" }, named(option.description)),
      element("span", { className: "why" }, option.isNew ? "add as a new category" : offer.reasons.get(option.name)),
    );
  });
  const hint = "There are no categories yet. Type a name for this text’s category, and press Enter.";
  $("options").replaceChildren(...(rows.length ? rows : [element("li", { className: "faint" }, hint)]));
  $("filter").setAttribute("aria-activedescendant", active < 0 ? "" : `option-${active}`);
  const option = options[active], ticks = ticked && $("filter").value.trim();
  let action = "Choose a category";
  if (ticks) action = `Tick ${listed([option.name])}`;
  else if (ticked) action = hasAnswer() ? `Save ${listed([...ticked])}` : "Tick the categories";
  else if (option) action = `${option.isNew ? "Add" : "Save"} ${listed([option.name])}`;
  $("accept-name").textContent = action;
  $("accept").disabled = !(ticked ? ticks || hasAnswer() : option);
}

// Before there is a guess, an empty set of ticks is no answer.
const hasAnswer = () => ticked.size > 0 || touched || offer.mayBeEmpty;

function choose(option) {
  if (ticked) toggle(option);
  else save([option.name], option.isNew ? [option.name] : []);
}

function toggle(option) {
  ticked ??= new Set();
  touched = true;
  const wasTyped = $("filter").value !== "";
  // Somebody who types a name wants it, even if the model has ticked it already.
  if (wasTyped || !ticked.delete(option.name)) ticked.add(option.name);
  if (option.isNew) added.push(option.name);
  if (wasTyped) {
    offer.order = [...new Set([...ticked, ...offer.order])];
    clear();
    refilter(option.name);
  } else {
    active = options.indexOf(option);
    draw();
  }
}

export function clear() {
  $("filter").value = "";
  $("view-label").focus({ preventScroll: true });
}

export function accept() {
  if (!ticked || $("filter").value.trim()) options[active] && choose(options[active]);
  else if (hasAnswer()) save([...ticked], added.filter((name) => ticked.has(name)));
}

export const tick = () => options[active] && toggle(options[active]);

export function pick(key) {
  const option = options.find((each) => each.key === key);
  if (option) choose(option);
}

export function move(step) {
  if (!options.length) return;
  active = Math.min(Math.max(active + step, 0), options.length - 1);
  touched = true;
  draw();
  $(`option-${active}`).scrollIntoView({ block: "nearest" });
}

$("filter").oninput = () => refilter();
$("accept").onclick = accept;

// Another tab may have changed the categories.
onProgress(({ categories }) => {
  const names = JSON.stringify(categories.map(({ name }) => name));
  if (names === known) return;
  known = names;
  const exists = (name) => categories.some((category) => category.name === name);
  added = added.filter((name) => !exists(name));
  ticked &&= new Set([...ticked].filter((name) => exists(name) || added.includes(name)));
  offer.order = offer.order.filter(exists);
  refilter(options[active]?.name);
});
