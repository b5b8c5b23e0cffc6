// Which view is on the screen.
import { $ } from "./dom.js";

const VIEWS = ["label", "search", "review", "categories", "help"];

export let view = "label";

// `tab` differs from `name` while the editor shows a document for Search or Review.
export function show(name, tab = name) {
  view = name;
  for (const each of VIEWS) {
    $(`view-${each}`).hidden = each !== name;
    $(`go-${each}`).ariaCurrent = each === tab ? "page" : null;
  }
  $(`view-${name}`).focus({ preventScroll: true });
}

// Up and down move through a view's first field and its rows.
export function arrowsThrough(name, selector) {
  $(`view-${name}`).addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.target.matches("select")) return;
    const stops = [...event.currentTarget.querySelectorAll(selector)];
    stops[stops.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  });
}
