// Showing one document, with the categories that it is likeliest to have.
import * as chooser from "./chooser.js";
import { $, counted, marked, reporting } from "./dom.js";
import { ask } from "./server.js";

const LONG = 500;

// `suggested` comes from an audit, and `last` is what the previous search result was given.
export function showCard(card, { context, suggested, last }) {
  $("context").textContent = context;
  $("document-id").textContent = `id ${card.id}`;
  $("editor").dataset.row = card.row;
  $("text").replaceChildren(...marked(card.text, card.hint?.marks ?? []));
  $("paper").classList.toggle("long", card.text.length > LONG || card.text.split("\n").length > 6);
  Object.assign($("more"), {
    hidden: !card.more,
    textContent: `Show ${counted(card.more, "more character")}`,
    onclick: reporting(async () => {
      const whole = await ask(`documents/${card.row}/text`);
      if (Number($("editor").dataset.row) !== card.row) return;
      $("text").append(whole.slice(card.text.length));
      $("more").hidden = true;
    }),
  });
  const guess = suggested ?? guessOf(card), reasons = new Map();
  for (const name of guess ?? []) reasons.set(name, suggested ? "suggested" : "model’s guess");
  for (const name of card.labels ? [] : (last ?? [])) reasons.set(name, "as before");
  for (const name of card.labels ?? []) reasons.set(name, "its label now");
  const start = card.labels ?? last ?? guess;
  const several = chooser.wantsSeveral() || [start, suggested].some((names) => names && names.length !== 1);
  chooser.present({
    order: [start, guess, card.hint?.ranking].flatMap((names) => names ?? []),
    ticked: several ? (start ?? []) : null,
    mayBeEmpty: Boolean(start),
    reasons,
  });
}

export function guessOf({ hint }) {
  return hint && (chooser.wantsSeveral() ? hint.guess : hint.ranking.slice(0, 1));
}
