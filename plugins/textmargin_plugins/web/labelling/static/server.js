// Requests, with the token of this run and the name of this tab.

const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
addEventListener("hashchange", () => location.reload());

const RELEASE_MS = 700;

// Whether this tab now holds the name, which it does until it is closed or reloaded.
const claim = (name) => new Promise((claimed) => {
  const hold = () => new Promise(() => claimed(true));
  navigator.locks.request(name, { signal: AbortSignal.timeout(RELEASE_MS) }, hold).catch(() => claimed(false));
});

// The name outlives a reload, which therefore keeps the document and what can be undone. A
// duplicated tab inherits it too, but finds it held and starts afresh.
async function nameTab() {
  if (sessionStorage.tab && (await claim(sessionStorage.tab))) return;
  delete sessionStorage.place;
  sessionStorage.tab = crypto.randomUUID();
  await claim(sessionStorage.tab);
}

const isNamed = nameTab();

const CAUSES = {
  0: "The labelling program does not answer; it may have been stopped. Your earlier labels are saved.",
  401: "This link is incomplete or out of date. Open the one that the labelling program printed when it last started.",
};

const failure = (status, cause) => Object.assign(new Error(CAUSES[status] ?? cause), { status });

export async function request(path, body, id = crypto.randomUUID()) {
  await isNamed;
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}`, "x-tab": sessionStorage.tab, "x-request": id, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(failure(0)));
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw failure(response.status, answer.error ?? "The labelling program failed; its window says why.");
}

// If no reply comes, it asks once more. The server knows the request by its id, and acts only once.
export async function ask(path, body) {
  const id = crypto.randomUUID();
  const attempt = async () => (await request(path, body, id)).json().catch(() => Promise.reject(failure(0)));
  return attempt().catch((error) => (error.status === 0 ? attempt() : Promise.reject(error)));
}
