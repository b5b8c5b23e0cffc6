// The keyboard. No letter is a command, so typing a category's name can never do harm.
import * as chooser from "./chooser.js";
import { $ } from "./dom.js";
import * as editor from "./editor.js";
import { view } from "./views.js";

const scroll = (pages) => $("paper").scrollBy(0, 0.85 * pages * $("paper").clientHeight);

const ALWAYS = {
  ArrowDown: () => chooser.move(1),
  ArrowUp: () => chooser.move(-1),
  PageDown: () => scroll(1),
  PageUp: () => scroll(-1),
};
const UNLESS_TYPING = {
  ArrowRight: () => editor.answer(null),
  " ": chooser.tick,
  "/": () => $("filter").focus(),
  0: () => editor.answer([]),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((key) => [key, () => chooser.pick(key)])),
};

function back() {
  if (view !== "label") return editor.resume();
  if (document.activeElement !== $("filter") && !$("filter").value) return editor.leave();
  chooser.clear();
  chooser.refilter();
}

function actionFor({ key, code, target, shiftKey, ctrlKey, metaKey, altKey }) {
  const isTyping = target.matches("input[type=text], select");
  if ((ctrlKey || metaKey) && key.toLowerCase() === "z" && !shiftKey && !(isTyping && target.value)) return editor.undo;
  if (ctrlKey || metaKey) return null;
  if (altKey) {
    // With Option, a Mac types another letter, which somebody who is typing may want.
    const letter = /^[a-z]$/i.test(key) ? key.toUpperCase() : target.value ? "" : code.at(-1);
    const button = code.startsWith("Key") && document.querySelector(`[aria-keyshortcuts="Alt+${letter}"]`);
    return button ? () => button.click() : null;
  }
  if (key === "Escape") return back;
  if (key === "?" && !isTyping) return () => $("go-help").click();
  if (view !== "label") return null;
  if (key === "ArrowLeft" && !isTyping) return editor.undo;
  if (!editor.hasCard()) return null;
  if (target.matches("button, [type=checkbox]") && ["Enter", " "].includes(key)) return null;
  if (key === "Enter") return shiftKey ? chooser.tick : chooser.accept;
  return ALWAYS[key] ?? (isTyping ? null : UNLESS_TYPING[key]);
}

addEventListener("keydown", (event) => {
  if (event.isComposing || event.defaultPrevented) return;
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    // A key that is held down would label documents unseen.
    if (!event.repeat || event.key in ALWAYS) action();
  } else if (view === "label" && /^(\S|Process|Dead)$/u.test(event.key) && !event.ctrlKey && !event.metaKey) {
    $("filter").focus();
  }
});

// With the focus on nothing in particular, digits and arrows are commands again.
$("filter").addEventListener("input", (event) => {
  if (!$("filter").value && !event.isComposing && matchMedia("(hover: hover)").matches) chooser.clear();
});
// After a click, Enter must accept the next guess and not press the same button again.
addEventListener("click", (event) => {
  if (event.detail && view === "label" && event.target.closest("button")) $("view-label").focus({ preventScroll: true });
});
