// Showing one document, with the categories that it is likeliest to have.
import * as chooser from "./chooser.js";
import { $, counted, element, marked, named, reporting } from "./dom.js";
import { progress } from "./progress.js";
import { ask } from "./server.js";

const LONG = 500;

// Each column of the text under its name, with the deciding words marked.
function columnsOf({ text, columns, hint }) {
  const points = Array.from(text), marks = hint?.marks ?? [];
  const shown = columns.filter(([, start]) => start < points.length);
  if (!shown.length) return marked(text, marks);
  return shown.flatMap(([name, start], place) => {
    const end = shown[place + 1]?.[1] ?? points.length;
    const own = marks.filter(([from, to]) => from >= start && to <= end).map((span) => span.map((at) => at - start));
    const body = element("div", { className: "text" }, ...marked(points.slice(start, end).join(""), own));
    return [element("h2", {}, named(name)), body];
  });
}

// `suggested` comes from an audit, and `last` is what the previous search result was given.
export function showCard(card, { context, suggested, last }) {
  $("context").textContent = context;
  $("document-id").textContent = `id ${card.id}`;
  $("editor").dataset.row = card.row;
  $("text").replaceChildren(...columnsOf(card));
  $("paper").classList.toggle("long", card.text.length > LONG || card.text.split("\n").length > 6);
  Object.assign($("more"), {
    hidden: !card.more,
    textContent: `Show ${counted(card.more, "more character")}`,
    onclick: reporting(async () => {
      const whole = await ask(`documents/${card.row}/text`);
      if (Number($("editor").dataset.row) !== card.row) return;
      $("text").replaceChildren(...columnsOf({ ...card, text: whole }));
      $("more").hidden = true;
    }),
  });
  const guess = suggested ?? guessOf(card), reasons = new Map();
  for (const name of card.draft ?? []) reasons.set(name, "its group");
  for (const name of guess ?? []) reasons.set(name, suggested ? "suggested" : "model’s guess");
  for (const name of card.labels ? [] : (last ?? [])) reasons.set(name, "as before");
  for (const name of card.labels ?? card.so_far ?? []) reasons.set(name, "its label now");
  const start = card.labels ?? card.so_far ?? last ?? guess;
  const several = chooser.wantsSeveral() || Boolean(card.so_far) || [start, suggested].some((names) => names && names.length !== 1);
  // A few categories stay in the order of their keys, below the guess.
  const ranking = progress.categories.every(({ key }) => key) ? [] : card.hint?.ranking;
  chooser.present({
    order: [start, guess, card.draft, ranking].flatMap((names) => names ?? []),
    ticked: several ? (start ?? []) : null,
    mayBeEmpty: Boolean(start),
    isGuess: !card.labels,
    reasons,
  });
}

export function guessOf({ hint }) {
  return hint && (chooser.wantsSeveral() ? hint.guess : hint.ranking.slice(0, 1));
}
