// Joining the views to their buttons, and starting.
import { openCategories } from "./categories.js";
import { $, say } from "./dom.js";
import { resume } from "./editor.js";
import "./keys.js";
import { onProgress, poll, progress } from "./progress.js";
import { openReview } from "./review.js";
import { openSearch } from "./search.js";
import "./summary.js";
import { show } from "./views.js";

const ifLoaded = (open) => () => progress && open();
$("go-label").onclick = ifLoaded(resume);
$("go-search").onclick = ifLoaded(openSearch);
$("go-review").onclick = $("finished-review").onclick = ifLoaded(openReview);
$("go-categories").onclick = ifLoaded(openCategories);
$("go-help").onclick = () => show("help");
document.querySelector("nav").onclick = () => say("");
$("finished-skipped").onclick = () => openSearch("skipped");

// If the program is not there yet, the first poll that it answers starts the page.
onProgress(() => $("loading").hidden || resume());
show("label");
await poll();
if (!progress) $("loading").textContent = "No document can be shown.";
