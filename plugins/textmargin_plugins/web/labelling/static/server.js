// Requests, with the token of this run and the name of this tab.

const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
addEventListener("hashchange", () => location.reload());

// It outlives a reload, which therefore keeps the document and what can be undone.
const tab = (sessionStorage.tab ??= crypto.randomUUID());

const CAUSES = {
  0: "The labelling program does not answer; it may have been stopped. Your earlier labels are saved.",
  401: "This link is incomplete or out of date. Open the one that the labelling program printed when it last started.",
};

const failure = (status, cause) => Object.assign(new Error(CAUSES[status] ?? cause), { status });

export async function request(path, body) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}`, "x-tab": tab, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(failure(0)));
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw failure(response.status, answer.error ?? "The labelling program failed; its window says why.");
}

export async function ask(path, body) {
  const response = await request(path, body);
  return response.json().catch(() => Promise.reject(failure(0)));
}
