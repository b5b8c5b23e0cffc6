// Joining the views to their buttons, and starting.
import { openCategories } from "./categories.js";
import { $, say } from "./dom.js";
import { onWalkEnd, resume, startWalk } from "./editor.js";
import { openGroups } from "./groups.js";
import "./keys.js";
import { onProgress, poll, progress } from "./progress.js";
import { endReview, openReview } from "./review.js";
import { openSearch, restoreSearch } from "./search.js";
import "./summary.js";
import { lastPlace, toggleHelp } from "./views.js";

const ifLoaded = (open) => () => progress && open();
$("go-groups").onclick = ifLoaded(openGroups);
$("go-label").onclick = $("group-next").onclick = ifLoaded(resume);
$("go-search").onclick = ifLoaded(openSearch);
$("go-review").onclick = $("finished-review").onclick = ifLoaded(openReview);
$("go-categories").onclick = ifLoaded(openCategories);
$("go-help").onclick = toggleHelp;
document.querySelector("nav").onclick = () => say("");
$("finished-skipped").onclick = () => openSearch("skipped");
onWalkEnd({ search: () => openSearch(), review: endReview });

async function start() {
  const { view, walk, search } = lastPlace();
  restoreSearch(search);
  const isNewDraft = !view && progress.drafts > progress.labelled / 2 && !progress.checks;
  const open = { groups: openGroups, search: openSearch, review: openReview, categories: openCategories }[isNewDraft ? "groups" : view];
  if (open) return open();
  await (walk ? startWalk(walk, walk.at) : resume());
  if (view === "help") toggleHelp();
}

// If the program is not there yet, the first poll that it answers starts the page.
let hasStarted = false;
onProgress(() => {
  if (hasStarted) return;
  hasStarted = true;
  start();
});
await poll();
if (!progress) $("loading").textContent = "No document can be shown.";
