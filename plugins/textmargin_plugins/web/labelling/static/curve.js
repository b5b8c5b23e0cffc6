// How good the model is: the learning curve, and what it says about going on.
import { $, counted, listed, number, percent } from "./dom.js";

const LEFT = 32, RIGHT = 272, TOP = 8, BOTTOM = 112;
const ADVICE = {
  too_early: "That is too few to tell when to stop.",
  rising: "It is still rising, so more labels should help.",
  unclear: "The latest gain could be chance; more random picks will tell.",
  flat: "Doubling the labels has gained little, so this may be enough.",
  draft: "It has learnt mostly from the draft. Each further label corrects that.",
};
// Cross-validation on fewer documents says nothing.
const ENOUGH_DOCUMENTS = 20;

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function describeWithoutCurve({ checks, waiting, estimate, several, to_check: toCheck }) {
  if (toCheck) return `Not known yet, since a draft cannot measure a model. Label the next ${counted(toCheck, "text")}, picked at random from each group, to find out.`;
  const notes = [];
  if (estimate?.documents >= ENOUGH_DOCUMENTS) notes.push(describeEstimate(estimate, several));
  if (waiting) notes.push(`Every fifth document is a random pick. A learning curve starts after five of those; you have labelled ${number(checks)}.`);
  return notes.join(" ") || "There are too few labels to measure the model.";
}

export function drawCurve(progress) {
  const { curve } = progress;
  if (!curve) {
    $("curve").replaceChildren();
    $("curve-note").textContent = describeWithoutCurve(progress);
    return;
  }
  const { points, interval } = curve, last = points.at(-1);
  const x = (labels) => LEFT + ((RIGHT - LEFT) * labels) / last.labels;
  const y = (score) => BOTTOM - (BOTTOM - TOP) * score;
  const shapes = () => [
    ...[0, 0.5, 1].flatMap((score) => [
      shape("line", { x1: LEFT, x2: RIGHT, y1: y(score), y2: y(score) }),
      shape("text", { x: LEFT - 5, y: y(score) + 3, "text-anchor": "end" }, percent(score)),
    ]),
    shape("text", { x: LEFT, y: BOTTOM + 14 }, "0"),
    shape("text", { x: RIGHT + 4, y: BOTTOM + 14, "text-anchor": "end" }, `${counted(last.labels, "label")} learnt from`),
    shape("line", { class: "interval", x1: RIGHT, x2: RIGHT, y1: y(interval[0]), y2: y(interval[1]) }),
    shape("polyline", { points: points.map(({ labels, score }) => `${x(labels)},${y(score)}`).join(" ") }),
    ...points.map(({ labels, score }) => shape("circle", { cx: x(labels), cy: y(score), r: 2.5 })),
  ];
  $("curve").replaceChildren(...(curve.trend === "draft" ? [] : shapes()));
  const score = curve.measure === "accuracy" ? `Right on ${percent(last.score)} of` : `F1 of ${percent(last.score)} on`;
  const range = ` (likely ${percent(interval[0])} to ${percent(interval[1])})`;
  $("curve-note").textContent = `${score} ${number(curve.checks)} random picks${range}. ${ADVICE[curve.trend]}`;
}

// A cross-validated estimate, and whether it is any better than a constant answer.
export function describeEstimate(estimate, several) {
  const [measure, name] = several ? ["micro_f1", "F1"] : ["accuracy", "accuracy"];
  const [low, high] = estimate.intervals[measure].map(percent);
  const baseline = `always answering ${listed(estimate.baseline.labels)} (${percent(estimate.baseline[measure])})`;
  const figure = `Estimated ${name} ${percent(estimate[measure])} (likely ${low} to ${high})`;
  if (estimate.beats_baseline) return `${figure}, better than ${baseline}.`;
  return `${figure}, which may be no better than ${baseline}. It is not ready to use.`;
}
