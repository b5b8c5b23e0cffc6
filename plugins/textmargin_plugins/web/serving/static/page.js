// The page's state, and its calls to the server.

import * as views from "./views.js";

const TOP = 5;
const TYPING_PAUSE_MS = 300;
const WATCH_MS = 2000;
const $ = (id) => document.getElementById(id);

let info = null;
let textColumns = []; // empty where the model reads one plain text
let latest = new AbortController();
let typing;
let shownTarget = null; // of a model that has several
// What was typed in each field, also in those that a later model does not have.
const typed = new Map();

async function call(path, body, signal) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const sending = body && {
    method: "POST",
    body: JSON.stringify(body),
    headers: { ...headers, "Content-Type": "application/json" },
  };
  const response = await fetch(path, { headers, signal, ...sending }).catch(() => {
    throw new Error("the server cannot be reached");
  });
  const value = await response.json().catch(() => null); // a proxy's error page is not JSON
  if (!response.ok || !value) {
    const cause = value?.error ?? `the server answered with status ${response.status}`;
    throw Object.assign(new Error(cause), { status: response.status });
  }
  return { value, version: response.headers.get("X-Model-Version") };
}

// Runs one task at a time, so that a slow answer never replaces a later one.
async function attempt(task) {
  clearTimeout(typing);
  latest.abort();
  const { signal } = (latest = new AbortController());
  showBusy(true);
  try {
    await task(signal);
    if (!signal.aborted) $("error").hidden = true;
  } catch (error) {
    if (!signal.aborted) showError(error);
  }
  if (!signal.aborted) showBusy(false);
}

function showBusy(busy) {
  $("result").ariaBusy = busy;
  $("status").textContent = busy ? "Classifying…" : "";
}

function showError(error) {
  const needsToken = error.status === 401;
  $("cause").textContent = `${error.message[0].toUpperCase()}${error.message.slice(1)}.`;
  $("error").hidden = needsToken && !sessionStorage.getItem("token");
  $("retry").hidden = needsToken;
  $("result").hidden = true;
  if (!info) $("about").textContent = "";
  if (needsToken) {
    sessionStorage.removeItem("token");
    $("work").hidden = true;
    $("sign-in").hidden = false;
    $("token").select();
  }
}

async function describe(signal) {
  info = (await call("info", null, signal)).value;
  const { file, reload_error: fault } = info.serving;
  document.title = `${file} · textmargin`;
  $("name").textContent = file;
  $("about").textContent = views.about(info);
  $("stale").hidden = !fault;
  $("stale").textContent = `An earlier model is answering, since the new file did not load: ${fault}`;
  $("known").replaceChildren(...views.categories(info));
  showFields();
}

function showFields() {
  const texts = info.columns?.text ?? [];
  const others = info.serving.columns.filter((name) => !texts.includes(name));
  const hasNames = texts.every((name) => typeof name === "string");
  const takesRows = hasNames && (texts.length > 1 || others.length > 0);
  textColumns = takesRows ? (texts.length ? texts : ["text"]) : [];
  const names = takesRows ? [...textColumns, ...others] : ["Text"];
  if (JSON.stringify(names) === JSON.stringify(fields().map(({ name }) => name))) return;
  const last = Math.max(textColumns.length - 1, 0);
  const before = fields(), focused = before.find((field) => field === document.activeElement);
  // Text from a column that has gone moves to the main one.
  const orphans = before.filter(({ name, parentElement }) => parentElement.className === "wide" && !names.includes(name));
  for (const { name, value } of before) typed.set(name, value);
  const mainText = [typed.get(names[last]), ...orphans.map(({ value }) => value)].filter(Boolean).join("\n");
  for (const { name } of orphans) typed.delete(name);
  typed.set(names[last], mainText);
  const labels = names.map((name, place) => {
    const control = views.element(place === last ? "textarea" : "input", { name, dir: "auto", value: typed.get(name) ?? "" });
    control.spellcheck = false; // some browsers send the text away to check it
    if (place === last) control.rows = 4;
    return views.element("label", { className: place <= last ? "wide" : "" }, name, control);
  });
  $("fields").replaceChildren(...labels);
  if (focused) (fields().find(({ name }) => name === focused.name) ?? fields()[last]).focus();
}

const fields = () => Array.from($("fields").querySelectorAll("input, textarea"));

function entered() {
  if (!textColumns.length) return fields()[0].value;
  return Object.fromEntries(fields().map(({ name, value }) => [name, value]));
}

async function classify(signal) {
  const given = entered();
  const body = { [textColumns.length ? "documents" : "texts"]: [given], top: TOP };
  showCommand(body);
  const isEmpty = fields().every(({ value }) => !value.trim());
  if (!isEmpty) {
    const [predicted, explained] = await Promise.all([
      call("predict", body, signal),
      explain(given, null, signal),
    ]);
    if (predicted.version !== info.serving.version) {
      await describe(signal);
      if (JSON.stringify(entered()) !== JSON.stringify(given)) return classify(signal);
    }
    showAnswer(given, predicted.value.predictions[0], explained);
  }
  $("empty").hidden = !isEmpty;
  $("result").hidden = isEmpty;
}

const ofShownTarget = (whole) => ({ ...whole, ...whole.targets?.[shownTarget] });

function showAnswer(given, whole, explained) {
  const targets = Object.keys(whole.targets ?? {}), answers = whole.targets;
  if (!targets.includes(shownTarget)) shownTarget = targets[0] ?? null;
  const chooseTarget = (name) => {
    shownTarget = name;
    showAnswer(given, whole, explained);
    $("verdict").querySelector("[aria-pressed=true]").focus();
  };
  const chooseCategory = (category) =>
    attempt(async (signal) => showReasons(ofShownTarget(await explain(given, category, signal))));
  const answer = ofShownTarget(whole), reasons = ofShownTarget(explained);
  $("verdict").replaceChildren(...(answers ? views.verdicts(answers, shownTarget, chooseTarget) : views.verdict(answer)));
  $("notes").replaceChildren(...views.notes(answer, reasons.columns, ofShownTarget(info)));
  $("top-target").textContent = answers ? ` for ${shownTarget}` : "";
  $("top").replaceChildren(...views.ranking(answer, chooseCategory));
  $("top-note").textContent = "Choose one to see its words.";
  if (!ofShownTarget(info).calibrated) $("top-note").append(" The shares are rough: this model is not calibrated.");
  showReasons(reasons);
}

async function explain(given, category, signal) {
  const key = typeof given === "string" ? "text" : "document";
  return (await call("explain", { [key]: given, category }, signal)).value;
}

function showReasons(explanation) {
  $("why").replaceChildren(...views.reasons(explanation));
  for (const button of $("top").querySelectorAll("button")) {
    button.ariaPressed = button.value === explanation.category;
  }
}

function showCommand(body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const lines = [`curl ${quoted(new URL("predict", location.href).href)}`];
  if (sessionStorage.getItem("token")) lines.push('-H "Authorization: Bearer $TEXTMARGIN_TOKEN"');
  lines.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(body))}`);
  $("curl").textContent = lines.join(" \\\n  ");
}

async function start(signal) {
  await describe(signal);
  $("sign-in").hidden = true;
  $("work").hidden = false;
  fields()[0].focus();
  await classify(signal);
}

// The model's file may be replaced, damaged or mended while the page is open.
async function watch() {
  const health = $("work").hidden || document.hidden ? null : await call("health").catch(() => null);
  const isStale = Boolean(info?.serving.reload_error);
  if (health && (health.version !== info.serving.version || health.value.stale !== isStale)) {
    await attempt(async (signal) => {
      await describe(signal);
      await classify(signal);
    });
  }
  setTimeout(watch, WATCH_MS);
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  attempt(classify);
};
$("ask").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => attempt(classify), TYPING_PAUSE_MS);
};
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  attempt(start);
};
$("retry").onclick = () => attempt(start);
attempt(start);
watch();
