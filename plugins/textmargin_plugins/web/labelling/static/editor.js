// Going from one document to the next: those that are picked, or a walk through a list.
import { guessOf, showCard } from "./card.js";
import * as chooser from "./chooser.js";
import { $, counted, listed, number, reporting, say } from "./dom.js";
import { onProgress, progress, update } from "./progress.js";
import { ask } from "./server.js";
import { show } from "./views.js";

const CONTEXTS = { model: "Which category is this?", random: "Which category is this? A random pick, to measure the model." };
let card = null, busy = false, isHinting = false;
// Null, or { source, steps: [{ row, suggested }], at, last, end }.
let walk = null;

export const hasCard = () => card !== null;

// A key that is pressed while an answer is on its way must not fall on a document nobody has seen.
const alone = (work) => reporting(async (...given) => {
  if (busy) return;
  $("editor").ariaBusy = busy = true;
  try {
    await work(...given);
  } finally {
    $("editor").ariaBusy = busy = false;
  }
});

function draw() {
  const step = walk?.steps[walk.at];
  let context = CONTEXTS[card.source];
  if (walk) {
    const what = walk.source === "review" ? "Likely mistake" : "Search result";
    context = `${what} ${number(walk.at + 1)} of ${number(walk.steps.length)}.`;
    if (card.labels) context += ` Labelled ${listed(card.labels)}`;
    if (step.suggested) context += `, but the other documents suggest ${listed(step.suggested)}`;
    context += `${card.labels ? "." : ""} Esc goes back.`;
  }
  showCard(card, { context, suggested: step?.suggested, last: walk?.last });
}

function open(next) {
  card = next;
  $("loading").hidden = true;
  $("editor").hidden = !card;
  $("finished").hidden = Boolean(card);
  if (!card) return drawFinished();
  draw();
  $("paper").scrollTop = 0;
}

function drawFinished() {
  const { skipped, labelled, output, revision, label_columns: columns } = progress;
  $("finished-title").textContent = skipped ? "Only skipped documents are left" : "Nothing is left to label";
  const own = !revision && columns.length
    ? ` Those in the file’s column ${listed(columns)} were kept. If it does not hold the labels, start again with --label-column and a new name.`
    : "";
  $("finished-note").textContent = `${output} has the labels of ${counted(labelled, "document")}.${own}`;
  $("finished-skipped").hidden = !skipped;
}

async function openPicked() {
  const reply = await ask("next", {});
  update(reply.progress);
  walk = null;
  open(reply.document);
  show("label");
}

async function openStep(list, at) {
  if (at >= list.steps.length) return list.end(true);
  const next = await ask(`documents/${list.steps[at].row}`);
  walk = Object.assign(list, { at });
  open(next);
  show("label", list.source);
}

export const resume = alone(openPicked);

export const startWalk = alone(openStep);

export const leave = () => (walk ? walk.end(false) : undefined);

// Null skips the document.
export const answer = alone(async (labels, added = []) => {
  if (!card) return;
  chooser.clear();
  if (!labels && card.labels && walk) return openStep(walk, walk.at + 1);
  const suggested = walk?.steps[walk.at].suggested ?? guessOf(card);
  const source = walk?.source ?? card.source;
  let reply;
  try {
    reply = await ask(`documents/${card.row}`, { version: card.version, labels, new: added, source, suggested });
  } catch (error) {
    chooser.refilter();
    error.message = `Not saved. ${error.message}`;
    if (error.status === 409) {
      const { source: picked } = card;
      open({ ...(await ask(`documents/${card.row}`)), source: picked });
    }
    throw error;
  }
  update(reply.progress);
  const news = added.length ? `Added the category ${listed(added)}. ` : "";
  say(`${news}${labels ? `Saved ${listed(labels)} for` : "Skipped"} “${listed([opening(card.text)])}”`);
  if (!walk) return open(reply.document);
  if (walk.source === "search" && labels?.length) walk.last = labels;
  await openStep(walk, walk.at + 1);
});

const opening = (text) => text.trim().replace(/\s+/g, " ").replace(/^(.{60}).+/su, "$1…");

export const undo = alone(async () => {
  const { action, names, row, source, progress: latest } = await ask("undo", {});
  update(latest);
  const undone = { label: `the label ${listed(names)}`, skip: "the skip", add: `adding ${listed(names)}`, remove: `removing ${listed(names)}` };
  say(`Undid ${undone[action] ?? `renaming ${listed(names.slice(0, 1))}`}.`);
  if (row === null) return;
  chooser.clear();
  if (source in CONTEXTS) return openPicked();
  const at = walk?.steps.findIndex((step) => step.row === row) ?? -1;
  await (at >= 0 ? openStep(walk, at) : openStep({ source, steps: [{ row }], end: () => setTimeout(resume) }, 0));
});

// The first document comes up before there is a model. Its guesses follow, unless work has begun.
onProgress(reporting(async ({ has_model: hasModel }) => {
  const bare = card;
  if (!hasModel || !bare || bare.hint || bare.wasAsked || isHinting || busy) return;
  isHinting = bare.wasAsked = true;
  const { hint } = await ask(`documents/${bare.row}`).finally(() => (isHinting = false));
  if (!hint || card !== bare || busy || chooser.isTouched()) return;
  card.hint = hint;
  draw();
}));

let wasSeveral = false;
onProgress(({ several }) => {
  const chosen = sessionStorage.several;
  if (chosen || (several && !wasSeveral)) $("several").checked = chosen !== "false";
  wasSeveral = several;
});
$("several").onchange = () => {
  sessionStorage.several = $("several").checked;
  chooser.clear();
  draw();
};

chooser.onChoice(answer);
$("none").onclick = () => answer([]);
$("skip").onclick = () => answer(null);
$("undo").onclick = $("finished-undo").onclick = () => undo();
