// The Review view: waiting for an audit, and then walking through what it doubts.
import { $, say } from "./dom.js";
import { resume, startWalk } from "./editor.js";
import { progress } from "./progress.js";
import { ask } from "./server.js";
import { show, view } from "./views.js";

const POLL_MS = 300, FEW_PER_CATEGORY = 10;
let latest = 0;

function tell(title, note) {
  $("review-title").textContent = title;
  $("review-note").textContent = `${note} Esc goes back to labelling.`;
  show("review");
}

export async function openReview() {
  const mine = ++latest, isWanted = () => mine === latest && view === "review";
  tell("Looking for likely mistakes…", "Each label is being checked against all the others.");
  let audit;
  try {
    audit = await ask("review", {});
    while (audit.busy && isWanted()) {
      await new Promise((done) => setTimeout(done, POLL_MS));
      audit = await ask("review");
    }
  } catch (error) {
    audit = { error: error.message };
  }
  if (!isWanted()) return;
  if (audit.error) return tell("The labels could not be checked", audit.error);
  if (!audit.suspects.length) return tell("No likely mistakes", "The other documents contradict no label that you have not reviewed already.");
  const isEarly = progress.labelled < FEW_PER_CATEGORY * progress.categories.filter(({ count }) => count).length;
  say(`Enter keeps a label.${isEarly ? " With so few labels in each category, most of these will be false alarms." : ""}`);
  startWalk({ source: "review", steps: audit.suspects }, 0);
}

export function endReview(isWhole) {
  if (isWhole) return tell("Review finished", "You have seen every label that was in doubt. Corrections can bring others to light, so open Review again to check.");
  say("");
  return resume();
}
