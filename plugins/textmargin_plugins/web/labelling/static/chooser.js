// The list of categories under a document: its order, what is highlighted and what is ticked.
import { $, element, indented, isTree, listed, named, placed } from "./dom.js";
import { completes, isCalled, matching, sameName, tidy } from "./matching.js";
import { onProgress, progress } from "./progress.js";

const KEYS = 9, MAX_SHOWN = 500, GUESSES_ABOVE_TREE = 3;
let offer = { order: [], reasons: new Map(), ticked: null };
let options = [], active = -1, added = [], knownNames = "";
// Null where one label is expected.
let ticked = null;
// What the person has done with this document: ticked something, or just moved the highlight.
let hasTicked = false, hasMoved = false;
let save = () => {};

export const onChoice = (listener) => (save = listener);

const typedName = () => tidy($("filter").value);

export const isTouched = () => hasTicked || hasMoved || typedName() !== "";

export const wantsSeveral = () => $("several").checked;

export const isTicking = () => ticked !== null;

export const isInList = () => hasMoved || hasTicked;

// `order` has the names to put first. `isGuess` says that the ticks are not the document's labels.
export function present(next) {
  offer = next;
  const names = new Set(progress.categories.map(({ name }) => name));
  offer.order = [...new Set(offer.order)].filter((name) => names.has(name));
  ticked = offer.ticked && new Set(offer.ticked.filter((name) => names.has(name)));
  added = [];
  hasTicked = hasMoved = false;
  refilter();
}

export function refilter(keep = null) {
  const typed = typedName();
  const all = [...added.map((name) => ({ name, description: "" })), ...progress.categories];
  const showsTree = !typed && isTree(progress.categories);
  const guesses = showsTree ? offer.order.slice(0, GUESSES_ABOVE_TREE) : offer.order;
  const first = [...new Set([...added, ...guesses, ...(ticked ?? [])])];
  const places = new Map(first.map((name, place) => [name, place]));
  const place = ({ name }) => places.get(name) ?? places.size;
  const ordered = all.toSorted((a, b) => place(a) - place(b));
  if (showsTree) ordered.splice(first.length, Infinity, ...treeWithin(MAX_SHOWN - first.length));
  options = matching(ordered, typed).slice(0, MAX_SHOWN).map((category, row) => {
    const byRank = row < Math.min(KEYS, first.length) ? String(row + 1) : null;
    const key = progress.keys_by_rank ? byRank : category.key;
    return { ...category, key: typed ? null : key };
  });
  if (typed && !all.some(({ name }) => sameName(name, typed))) {
    // "urg" is on its way to "not urgent", but "urgent" is another category.
    const isOnItsWay = options.length > 0 && [options[0].name, options[0].path?.at(-1) ?? ""].some((name) => completes(name, typed));
    const called = options.filter((option) => isCalled(option, typed)).length;
    options.splice(Math.max(called, isOnItsWay ? 1 : 0), 0, { name: typed, isNew: true });
  }
  active = options.findIndex(({ name }) => name === keep);
  const hasFavourite = typed || (ticked ? ticked.size : offer.order.length);
  if (active < 0 && options.length && hasFavourite && !isStrayDigit(typed)) active = 0;
  $("options").scrollTop = 0;
  draw();
}

// Among names that are words, a digit alone was meant as a key. The arrows still reach it as a name.
function isStrayDigit(typed) {
  const { categories } = progress;
  return /^\d$/.test(typed) && categories.length > 0 && !categories.some(({ name }) => /^\d/.test(name));
}

// Of a tree that is too large, the upper levels. Typing finds the rest.
function treeWithin(room) {
  const depths = progress.categories.map(({ path }) => path.length).sort((a, b) => a - b);
  const tooDeep = Math.max(depths[room] ?? Infinity, 2);
  return progress.categories.filter(({ path }) => path.length < tooDeep).map((category) => ({ ...category, isInTree: true }));
}

function draw() {
  const rows = options.map((option, row) => {
    const isTicked = Boolean(ticked?.has(option.name));
    const about = element("span", { className: "about" }, element("span", { className: "name" }, ...placed(option, option.isInTree)), option.description && named(option.description, "description"));
    const startsTree = row > 0 && option.isInTree && !options[row - 1].isInTree;
    return element(
      "li",
      {
        id: `option-${row}`, role: "option", className: `${row === active ? "active" : ""} ${startsTree ? "tree-start" : ""}`.trim(),
        ariaSelected: row === active, ariaChecked: ticked && String(isTicked),
        title: option.description ?? "", onclick: () => choose(option),
      },
      element("kbd", {}, option.key),
      ticked && element("span", { className: "tick", ariaHidden: true }, isTicked && "✓"),
      option.isInTree ? indented(about, option) : about,
      element("span", { className: "why" }, option.isNew ? "new category" : offer.reasons.get(option.name)),
    );
  });
  const hint = "There are no categories yet. Type a name for this text’s category, and press Enter.";
  $("options").replaceChildren(...(rows.length ? rows : [element("li", { className: "faint" }, hint)]));
  $("filter").setAttribute("aria-activedescendant", active < 0 ? "" : `option-${active}`);
  const { title, run } = enterAction();
  $("accept-name").textContent = title;
  $("accept").disabled = !run;
  $("untick").hidden = !ticked?.size;
  $("none-key").hidden = hasKey("0");
}

// What Enter does now. The button says the same, so that it is never a surprise.
function enterAction() {
  const option = options[active], name = option && listed([option.name]);
  const saveOption = () => ({ title: `${option.isNew ? "Add" : "Save"} ${name}`, run: () => saveOne(option) });
  if (!ticked) return option ? saveOption() : { title: "Choose a category" };
  if (typedName()) {
    const replaces = offer.isGuess && !hasTicked && ticked.size > 0;
    const run = () => {
      if (replaces) ticked.clear();
      toggle(option);
    };
    return { title: `Tick ${replaces ? "only " : ""}${name}`, run };
  }
  if (hasMoved && option && !ticked.has(option.name)) {
    return ticked.size ? { title: `Tick ${name}`, run: () => toggle(option) } : saveOption();
  }
  // Before there is a guess, an empty set of ticks is no answer.
  if (!ticked.size && !hasTicked && !offer.mayBeEmpty) return { title: "Tick the categories" };
  return { title: `Save ${listed([...ticked])}`, run: () => save([...ticked], added.filter((each) => ticked.has(each))) };
}

const saveOne = ({ name, isNew }) => save([name], isNew || added.includes(name) ? [name] : []);

const choose = (option) => (ticked ? toggle(option) : saveOne(option));

function toggle(option) {
  if (progress.one_each && !ticked) return;
  ticked ??= new Set();
  hasTicked = true;
  hasMoved = false;
  const wasTyped = typedName() !== "";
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

export function untickAll() {
  if (!ticked?.size) return;
  ticked.clear();
  hasTicked = true;
  hasMoved = false;
  active = -1;
  draw();
}

export function clear() {
  $("filter").value = "";
  $("view-label").focus({ preventScroll: true });
}

export const accept = () => enterAction().run?.();

export const tick = () => options[active] && toggle(options[active]);

export const hasKey = (key) => options.some((option) => option.key === key);

export function pick(key) {
  const option = options.find((each) => each.key === key);
  if (option) choose(option);
}

// Shows which category a digit is about to pick.
export function preview(key) {
  $(`option-${options.findIndex((option) => option.key === key)}`)?.classList.add("pressed");
}

export function move(step) {
  if (!options.length) return;
  active = Math.min(Math.max(active + step, 0), options.length - 1);
  hasMoved = true;
  draw();
  $(`option-${active}`).scrollIntoView({ block: "nearest" });
}

$("filter").oninput = () => refilter();
$("accept").onclick = accept;
$("untick").onclick = untickAll;

// Another tab may have changed the categories.
onProgress(({ categories }) => {
  const names = JSON.stringify(categories.map(({ name }) => name));
  if (names === knownNames) return;
  knownNames = names;
  const exists = (name) => categories.some((category) => category.name === name);
  added = added.filter((name) => !exists(name));
  ticked &&= new Set([...ticked].filter((name) => exists(name) || added.includes(name)));
  offer.order = offer.order.filter(exists);
  refilter(options[active]?.name);
});
