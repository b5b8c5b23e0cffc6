// The learning curve, and what it says about going on.
import { $, counted, number, percent } from "./dom.js";

const LEFT = 32, RIGHT = 272, TOP = 8, BOTTOM = 112;
// With fewer random picks, a flat curve is mostly chance.
const ENOUGH_CHECKS = 30, SMALL_GAIN = 0.02;

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

export function drawCurve({ curve, checks }) {
  if (!curve) {
    $("curve").replaceChildren();
    $("curve-note").textContent = `Every fifth document is picked at random, to measure the model. The curve starts after five of those; you have labelled ${number(checks)}.`;
    return;
  }
  const { points, interval } = curve, last = points.at(-1);
  const x = (labels) => LEFT + ((RIGHT - LEFT) * labels) / last.labels;
  const y = (score) => BOTTOM - (BOTTOM - TOP) * score;
  $("curve").replaceChildren(
    ...[0, 0.5, 1].flatMap((score) => [
      shape("line", { x1: LEFT, x2: RIGHT, y1: y(score), y2: y(score) }),
      shape("text", { x: LEFT - 5, y: y(score) + 3, "text-anchor": "end" }, percent(score)),
    ]),
    shape("text", { x: LEFT, y: BOTTOM + 14 }, "0"),
    shape("text", { x: RIGHT + 4, y: BOTTOM + 14, "text-anchor": "end" }, `${counted(last.labels, "label")} learnt from`),
    shape("line", { class: "interval", x1: RIGHT, x2: RIGHT, y1: y(interval[0]), y2: y(interval[1]) }),
    shape("polyline", { points: points.map(({ labels, score }) => `${x(labels)},${y(score)}`).join(" ") }),
    ...points.map(({ labels, score }) => shape("circle", { cx: x(labels), cy: y(score), r: 2.5 })),
  );
  const score = curve.measure === "accuracy" ? `Right on ${percent(last.score)} of` : `F1 of ${percent(last.score)} on`;
  const range = ` (likely ${percent(interval[0])} to ${percent(interval[1])})`;
  $("curve-note").textContent = `${score} ${number(curve.checks)} random picks${range}. ${advice(curve)}`;
}

function advice({ points, checks }) {
  if (checks < ENOUGH_CHECKS) return "That is too few to tell when to stop.";
  const gain = points.at(-1).score - points[Math.floor((points.length - 1) / 2)].score;
  const isRising = gain > SMALL_GAIN && gain * checks > 1.5; // one document proves nothing
  return isRising ? "It is still rising, so more labels should help." : "Doubling the labels has gained little, so this may be enough.";
}
