// Which view is on the screen, and what a reload needs to come back to it.
import { $ } from "./dom.js";

const VIEWS = ["groups", "label", "search", "review", "categories", "help"];

export let view = "label";
let shownTab = "label", beforeHelp = ["label"];

export const lastPlace = () => JSON.parse(sessionStorage.place ?? "{}");

export function remember(facts) {
  sessionStorage.place = JSON.stringify({ ...lastPlace(), ...facts });
}

// `tab` differs from `name` while the editor shows a document for Search or Review.
export function show(name, tab = name) {
  if (name === "help" && view !== "help") beforeHelp = [view, shownTab];
  [view, shownTab] = [name, tab];
  remember({ view });
  for (const each of VIEWS) {
    $(`view-${each}`).hidden = each !== name;
    $(`go-${each}`).ariaCurrent = each === tab ? "page" : null;
  }
  $(`view-${name}`).focus({ preventScroll: true });
}

export const toggleHelp = () => (view === "help" ? show(...beforeHelp) : show("help"));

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
