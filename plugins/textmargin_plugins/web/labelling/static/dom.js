// Building elements. Strings only ever become text nodes, so a user's text cannot be markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// In an element of its own, so that a right-to-left name does not reorder what is beside it.
export const named = (name, className = "") => element("bdi", { className }, name);

// A category in a tree: indented under its parent, or else after the names of its ancestors.
export function placed({ name, path = [name] }, isIndented) {
  const own = named(path.at(-1));
  return isIndented ? [own] : [...path.slice(0, -1).flatMap((above) => [named(above, "faint"), " › "]), own];
}

export function indented(made, { path }) {
  made.style.paddingInlineStart = `${1.5 * (path.length - 1)}em`;
  return made;
}

export const isTree = (categories) => categories.some(({ path }) => path.length > 1);

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

// Names within a sentence, each isolated as a <bdi> would be.
export const listed = (names) => names.map((name) => `\u2068${name}\u2069`).join(", ") || "none";

// The server counts code points, where JavaScript's strings count UTF-16 units.
export function marked(text, spans) {
  const points = Array.from(text), parts = [];
  let at = 0;
  for (const [start, end] of spans) {
    if (start < at) continue;
    parts.push(points.slice(at, start).join(""), element("mark", {}, points.slice(start, end).join("")));
    at = end;
  }
  return [...parts, points.slice(at).join("")];
}

export function say(text, isError = false) {
  Object.assign($("message"), { textContent: text, className: isError ? "error" : "" });
  $("undo-said").hidden = true;
}

// For a change to many labels, with a button that takes it back.
export function sayDone(text) {
  say(`${text}.`);
  $("undo-said").hidden = false;
}

// For an event's handler, so that no failure passes in silence.
export const reporting = (work) => async (...given) => {
  try {
    await work(...given);
  } catch (error) {
    if (error.status === undefined) throw error;
    say(error.message, true);
  }
};
