// Going from one document to the next: those that are picked, or a walk through a list.
import { guessOf, showCard } from "./card.js";
import * as chooser from "./chooser.js";
import { $, counted, listed, number, reporting, say } from "./dom.js";
import { onProgress, progress, update } from "./progress.js";
import { ask } from "./server.js";
import { remember, show, view } from "./views.js";

const CONTEXTS = { model: "Which category is this?", random: "Which category is this? A random pick, to measure the model." };
// Nobody reads a document this quickly, so an answer within this time was meant for the last one.
const UNSEEN_MS = 300;

let card = null, isWaiting = false, isUnseen = false, unseenTimer, isHinting = false;
// Null, or { source, steps: [{ row, suggested }], at, last, isAside }.
let walk = null;
let walkEnds = {};

export const hasCard = () => card !== null;

export const takesAnswers = () => hasCard() && !isWaiting && !isUnseen;

// By the walk's source, what to call with whether it was gone through to the end.
export const onWalkEnd = (listeners) => (walkEnds = listeners);

function showBusy() {
  $("editor").ariaBusy = isWaiting || isUnseen;
  $("editor").classList.toggle("waiting", isWaiting);
}

// Does nothing while an earlier request is on its way.
const oneAtATime = (work) => reporting(async (...given) => {
  if (isWaiting) return;
  isWaiting = true;
  showBusy();
  try {
    await work(...given);
  } finally {
    isWaiting = false;
    showBusy();
  }
});

function draw() {
  const step = walk?.steps[walk.at];
  let context = CONTEXTS[card.source];
  if (card.source === "random" && card.draft && progress.to_check) {
    context = `Which category is this? A random text, to check the draft; ${number(progress.to_check)} to go.`;
  }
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
  remember({ walk });
  $("loading").hidden = true;
  $("editor").hidden = !card;
  $("finished").hidden = Boolean(card);
  if (!card) return drawFinished();
  draw();
  $("paper").scrollTop = 0;
  isUnseen = true;
  clearTimeout(unseenTimer);
  unseenTimer = setTimeout(() => {
    isUnseen = false;
    showBusy();
  }, UNSEEN_MS);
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
  const { document: next, progress: latest } = await ask("next", {});
  update(latest);
  // Coming back from another view keeps what was ticked and typed.
  const isSame = !walk && card && card.row === next?.row && card.version === next.version && chooser.isTouched();
  walk = null;
  if (!isSame) open(next);
  show("label");
}

async function openStep(list, at) {
  if (at >= list.steps.length) return list.isAside ? openPicked() : walkEnds[list.source](true);
  const next = await ask(`documents/${list.steps[at].row}`);
  walk = Object.assign(list, { at });
  open(next);
  show("label", list.source);
}

export const resume = oneAtATime(openPicked);

export const startWalk = oneAtATime(openStep);

export function leave() {
  if (walk?.isAside) resume();
  else if (walk) walkEnds[walk.source](false);
}

// Null skips the document.
export function answer(labels, added = []) {
  if (takesAnswers()) send(labels, added);
}

const send = oneAtATime(async (labels, added) => {
  chooser.clear();
  if (!labels && card.labels && walk) return openStep(walk, walk.at + 1);
  const suggested = walk?.steps[walk.at].suggested ?? guessOf(card);
  const source = walk?.source ?? card.source;
  let reply;
  try {
    reply = await ask(`documents/${card.row}`, { version: card.version, labels, new: added, source, suggested });
  } catch (error) {
    chooser.refilter();
    const outcome = error.status === 0 ? "This answer may not have been saved; give it again." : "Not saved.";
    error.message = `${outcome} ${error.message}`;
    if (error.status === 409) open({ ...(await ask(`documents/${card.row}`)), source: card.source });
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

export const undo = oneAtATime(async () => {
  const { action, names, row, source, progress: latest } = await ask("undo", {});
  update(latest);
  const undone = { label: `the label ${listed(names)}`, skip: "the skip", add: `adding ${listed(names)}`, remove: `removing ${listed(names)}` };
  Object.assign(undone, { step: "that change", move: `moving ${listed(names.slice(0, 1))}` });
  say(`Undid ${undone[action] ?? `renaming ${listed(names.slice(0, 1))}`}.`);
  if (row === null) return;
  chooser.clear();
  if (source in CONTEXTS) return openPicked();
  const at = walk?.steps.findIndex((step) => step.row === row) ?? -1;
  await (at >= 0 ? openStep(walk, at) : openStep({ source, steps: [{ row }], isAside: true }, 0));
});

// The first document comes up before there is a model. Its guesses follow, unless work has begun.
onProgress(reporting(async ({ has_model: hasModel }) => {
  const bare = card;
  if (!hasModel || !bare || bare.hint || bare.wasAsked || isHinting || isWaiting) return;
  isHinting = bare.wasAsked = true;
  const { hint } = await ask(`documents/${bare.row}`).finally(() => (isHinting = false));
  const wouldMoveUnderPointer = view === "label" && $("options").matches(":hover");
  if (!hint || card !== bare || isWaiting || chooser.isTouched() || wouldMoveUnderPointer) return;
  card.hint = hint;
  draw();
}));

// The box follows the labels, also back after an undo, until the person sets it.
onProgress(({ several, one_each: oneEach }) => {
  $("several").parentElement.hidden = oneEach;
  $("several").checked = !oneEach && (sessionStorage.several ? sessionStorage.several === "true" : several);
});
$("several").onchange = () => {
  sessionStorage.several = $("several").checked;
  chooser.clear();
  draw();
};

chooser.onChoice(answer);
$("none").onclick = () => answer([]);
$("skip").onclick = () => answer(null);
$("undo").onclick = $("undo-said").onclick = $("finished-undo").onclick = () => undo();
