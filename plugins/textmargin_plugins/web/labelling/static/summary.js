// The side panel and the notices: how far the work has come, and what is going on behind it.
import { describeEstimate, drawCurve } from "./curve.js";
import { $, counted, element, named, number, percent, reporting } from "./dom.js";
import { onProgress, progress, update } from "./progress.js";
import { ask, request } from "./server.js";

const dismissed = new Set();
let drawnNotices = "";

function drawCounts({ categories, none }) {
  const all = categories.toSorted((a, b) => b.count - a.count || a.name.localeCompare(b.name));
  if (none) all.push({ name: "(none apply)", count: none });
  const most = Math.max(1, ...all.map(({ count }) => count));
  const rows = all.map(({ name, count }) => {
    const row = element("li", { title: name }, named(name), element("span", {}, number(count)));
    row.style.setProperty("--share", percent(count / most));
    return row;
  });
  $("counts").replaceChildren(...(rows.length ? rows : [element("li", { className: "faint" }, "No labels yet.")]));
}

function describeTrained({ path, labels, estimate, is_stale: isStale }, several) {
  const notes = [`Saved ${path}, trained on ${counted(labels, "labelled document")}.`];
  const tooFew = progress.drafts ? "Too few of them have been checked" : "They are too few";
  notes.push(estimate ? describeEstimate(estimate, several) : `${tooFew} to estimate its quality.`);
  if (isStale) notes.push("The labels have changed since; train again to include that.");
  return notes.join(" ");
}

function drawTraining({ training, trained, several }) {
  let note = "";
  if (training.busy) note = "Training the full model. You can go on labelling.";
  else if (training.error) note = `Training failed: ${training.error}`;
  else if (trained) note = describeTrained(trained, several);
  const needsCare = trained && (trained.is_stale || !trained.estimate?.beats_baseline);
  $("trained").classList.toggle("warning", Boolean(needsCare) && !training.busy);
  if ($("trained").textContent !== note) $("trained").textContent = note;
  $("trained").classList.toggle("error", Boolean(training.error) && !training.busy);
  $("train").disabled = training.busy;
}

function drawNotices({ notices, writing, learning, output }) {
  const errors = [
    writing.error && `Your labels are saved, but ${output} is out of date: ${writing.error}`,
    learning.error && `You can go on labelling, but the model could not learn: ${learning.error}`,
  ].filter(Boolean);
  const unread = notices.filter((text) => !dismissed.has(text)), state = JSON.stringify([errors, unread]);
  if (state === drawnNotices) return;
  drawnNotices = state;
  const dismiss = (text) => dismissed.add(text) && drawNotices(progress);
  $("notices").replaceChildren(
    ...errors.map((text) => element("p", { className: "error" }, text)),
    ...unread.map((text) => element("p", { className: "warning" }, text, element("button", { onclick: () => dismiss(text) }, "Dismiss"))),
  );
}

onProgress((latest) => {
  const { data, labelled, drafts, documents, skipped, learning, has_model: hasModel } = latest;
  document.title = `${data} · textmargin`;
  $("summary").hidden = false;
  $("data-name").textContent = data;
  $("labelled").textContent = number(labelled - drafts);
  $("total").textContent = `of ${number(documents)} labelled${drafts ? `, ${number(drafts)} more in a draft` : ""}${skipped ? `, ${number(skipped)} skipped` : ""}`;
  const idle = hasModel ? "The guesses follow your labels." : "The model has too little to learn from yet.";
  $("activity").textContent = learning.busy ? "The model is learning…" : learning.error ? "" : idle;
  for (const draw of [drawCurve, drawCounts, drawTraining, drawNotices]) draw(latest);
});

// The editor takes the height that the notices leave.
new ResizeObserver(() => document.body.style.setProperty("--alerts", `${$("alerts").offsetHeight}px`)).observe($("alerts"));

$("train").onclick = reporting(async () => {
  document.querySelector("main > section:not([hidden])").focus({ preventScroll: true });
  update((await ask("model", {})).progress);
});

$("download").onclick = reporting(async () => {
  const href = URL.createObjectURL(await (await request("output")).blob());
  element("a", { href, download: progress.output }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});
