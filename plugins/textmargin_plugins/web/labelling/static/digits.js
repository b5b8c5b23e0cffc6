// A digit picks a category, unless it turns out to be the start of a name such as "2fa".
import * as chooser from "./chooser.js";
import { $ } from "./dom.js";
import * as editor from "./editor.js";
import { progress } from "./progress.js";

// How long to wait for more of a name. It is longer if a category does start that way.
const PAUSE_MS = 350, LONG_PAUSE_MS = 1200;
// Many people confirm a digit with Enter, which must not then accept the next document's guess.
const CONFIRMING_MS = 2000;
let waiting = "", timer, savedAt = -Infinity;

// Whether a digit has only just saved a document. Only the key right after it can confirm it.
export function takeConfirmation() {
  const isRecent = performance.now() - savedAt < CONFIRMING_MS;
  savedAt = -Infinity;
  return isRecent;
}

export const isWaiting = () => waiting !== "";

const startsName = (typed) => progress.categories.some(({ name }) => name.length > 1 && name.startsWith(typed));

export function press(digit) {
  const typed = waiting + digit;
  const isNumber = typed.length > 1 && (startsName(typed) || (typed.length > 2 && !chooser.isTicking()));
  const hasNoMeaning = !waiting && digit !== "0" && !chooser.hasKey(digit);
  if (isNumber || hasNoMeaning) return type(digit);
  if (!editor.takesAnswers()) return;
  waiting = typed;
  chooser.preview(digit);
  clearTimeout(timer);
  timer = setTimeout(finish, startsName(typed) ? LONG_PAUSE_MS : PAUSE_MS);
}

function take() {
  const digits = waiting;
  waiting = "";
  clearTimeout(timer);
  return digits;
}

// The digits were commands. Once one has saved the document, the editor ignores the rest.
export function finish() {
  for (const digit of take()) {
    if (digit === "0" && !chooser.hasKey("0")) editor.answer([]);
    else chooser.pick(digit);
    if (!editor.takesAnswers()) savedAt = performance.now();
  }
}

export function cancel() {
  if (take()) chooser.refilter();
}

// The digits were the start of a name.
export function type(more = "") {
  const start = take() + more;
  $("filter").focus();
  if (!start) return;
  $("filter").value += start;
  chooser.refilter();
}

// A click may bring up another document, which the digits were not meant for.
addEventListener("click", finish, { capture: true });
