// The keyboard. No letter is a command, so typing a category's name can never do harm.
import * as chooser from "./chooser.js";
import * as digits from "./digits.js";
import { $ } from "./dom.js";
import * as editor from "./editor.js";
import { toggleHelp, view } from "./views.js";

const MODIFIERS = ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock"];

const scroll = (pages) => $("paper").scrollBy(0, 0.85 * pages * $("paper").clientHeight);

// Space scrolls, as on any page. It ticks only where there are boxes, and no reading to mistake it for.
function space({ shiftKey }) {
  const isAllInView = $("paper").scrollHeight <= $("paper").clientHeight;
  if (chooser.isTicking() && (isAllInView || chooser.isInList())) chooser.tick();
  else scroll(shiftKey ? -1 : 1);
}

const ALWAYS = {
  ArrowDown: () => chooser.move(1),
  ArrowUp: () => chooser.move(-1),
  PageDown: () => scroll(1),
  PageUp: () => scroll(-1),
};
const UNLESS_TYPING = {
  ArrowRight: () => editor.answer(null),
  Delete: chooser.untickAll,
  " ": space,
  "/": () => $("filter").focus(),
  ...Object.fromEntries([..."0123456789"].map((key) => [key, () => digits.press(key)])),
};

function back() {
  if (view === "help") return toggleHelp();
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
  if (key === "?" && !isTyping) return toggleHelp;
  if (view !== "label") return null;
  if (key === "ArrowLeft" && !isTyping) return editor.undo;
  if (!editor.hasCard()) return null;
  if (target.matches("button, [type=checkbox]") && ["Enter", " "].includes(key)) return null;
  if (key === "Enter") return shiftKey ? chooser.tick : chooser.accept;
  return ALWAYS[key] ?? (isTyping ? null : UNLESS_TYPING[key]);
}

const isCharacter = ({ key, ctrlKey, metaKey }) => /^(\S|Process|Dead)$/u.test(key) && !ctrlKey && !metaKey;

// The key after a digit shows what the digit was. Gives whether that has used the key up.
function settleDigits(event) {
  if (!digits.isWaiting() || /^\d$/.test(event.key) || MODIFIERS.includes(event.key)) return false;
  if (["Escape", "Backspace", "ArrowLeft"].includes(event.key)) {
    digits.cancel();
    return true;
  }
  if ((isCharacter(event) && !event.altKey) || event.key === " ") {
    digits.type();
    return true;
  }
  digits.finish();
  return false;
}

addEventListener("keydown", (event) => {
  if (event.isComposing || event.defaultPrevented || settleDigits(event)) return;
  const isConfirming = !MODIFIERS.includes(event.key) && digits.takeConfirmation();
  if (isConfirming && event.key === "Enter" && view === "label") return event.preventDefault();
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    // A key that is held down would label documents unseen.
    if (!event.repeat || event.key in ALWAYS) action(event);
  } else if (view === "label" && isCharacter(event)) {
    $("filter").focus();
  }
});

// With the focus on nothing in particular, digits and arrows are commands again.
$("filter").addEventListener("input", (event) => {
  if (!$("filter").value && !event.isComposing && matchMedia("(hover: hover)").matches) chooser.clear();
});

// The second click of a double-click would fall on whatever the first brought up.
addEventListener("mousedown", ignoreSecondClick, { capture: true });
addEventListener("click", ignoreSecondClick, { capture: true });
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button, [role=option]")) return;
  event.stopImmediatePropagation();
  event.preventDefault();
}

// After a click, Enter must accept the next guess and not press the same button again.
addEventListener("click", (event) => {
  if (event.detail && view === "label" && event.target.closest("button")) $("view-label").focus({ preventScroll: true });
});
