// The latest counts, categories and state of the background work, for whoever shows them.
import { $ } from "./dom.js";
import { ask } from "./server.js";

const BUSY_MS = 500, IDLE_MS = 2000;
const listeners = [];
let timer;

export let progress = null;

export const onProgress = (listener) => listeners.push(listener);

export function update(latest) {
  // A slow poll may arrive after the answer to a later change.
  if (!progress || latest.revision >= progress.revision) {
    progress = latest;
    for (const listener of listeners) listener(progress);
  }
  $("offline").hidden = true;
  pollIn(["writing", "learning", "training"].some((work) => progress[work].busy) ? BUSY_MS : IDLE_MS);
}

export function lost(error) {
  Object.assign($("offline"), { hidden: false, textContent: error.message });
  pollIn(IDLE_MS);
}

export const poll = () => ask("progress").then(update, lost);

function pollIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(poll, delay);
}
