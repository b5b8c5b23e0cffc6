// From the server's answers to elements. Strings only ever become text nodes, never markup.

const UNLIKE_TRAINING = 0.1;
const SHOWN_CATEGORIES = 24;
const SHOWN_EXAMPLES = 3;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A user's words keep their own direction, and do not reorder ours.
const isolated = (text) => element("bdi", {}, text);
const figure = (text) => element("span", { className: "figure" }, text);
const faint = (...children) => element("span", { className: "faint" }, ...children);
const count = (number) => number.toLocaleString("en");
const signed = (weight) => (weight < 0 ? "−" : "+") + Math.abs(weight).toFixed(2);

function percent(share) {
  if (share < 0.005) return "<1%";
  return share > 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function about(info) {
  if (info.targets) return `It predicts ${Object.keys(info.targets).map((name) => `\u2068${name}\u2069`).join(", ")}.`;
  const categories = Object.keys(info.categories).length;
  const kinds = `${count(categories)} ${categories === 1 ? "category" : "categories"}`;
  const aim = info.policy?.precision;
  const aiming = aim ? ` It abstains when unsure, and aims for ${percent(aim)} right answers.` : "";
  return `${kinds}, learnt from ${count(info.documents)} documents.${aiming}`;
}

export function categories(info) {
  if (info.targets) {
    return Object.entries(info.targets).flatMap(([name, own]) => [element("li", { className: "target" }, isolated(name)), ...categories(own)]);
  }
  // Of a hierarchy, the top level says most.
  const isShown = (name) => Object.hasOwn(info.categories, name) && !info.categories[name].parent;
  const names = (info.order.length ? info.order : Object.keys(info.categories)).filter(isShown);
  const items = names.slice(0, SHOWN_CATEGORIES).map((name) => element("li", {}, isolated(name)));
  const more = Object.keys(info.categories).length - items.length;
  return more ? [...items, element("li", { className: "faint" }, `and ${count(more)} more`)] : items;
}

const joined = (parts, separator) => parts.flatMap((part) => [separator, part]).slice(1);

// A button for each target, which shows its answer and chooses whose reasons are shown.
export function verdicts(answers, shown, choose) {
  return Object.entries(answers).map(([name, answer]) => {
    const properties = { type: "button", className: "target", ariaPressed: name === shown, onclick: () => choose(name) };
    return element("button", properties, element("bdi", { className: "name" }, name), ...verdict(answer));
  });
}

function deepestPaths({ labels, path, paths }) {
  const all = paths ?? (path?.length ? [path] : labels.map((label) => [label]));
  const leadsTo = (start, other) => other.length > start.length && start.every((name, depth) => name === other[depth]);
  return all.filter((each) => !all.some((other) => leadsTo(each, other)));
}

export function verdict(answer) {
  const heading = (...children) => element("strong", {}, ...children);
  if (answer.no_known_terms) {
    return [heading("No known words"), faint("The model knows none of these, so it can only guess.")];
  }
  if (answer.abstained && !answer.labels.length) {
    const guess = isolated(answer.top[0].label);
    return [heading("No answer"), faint("The model is not sure enough. Its best guess is ", guess, ".")];
  }
  const names = joined(deepestPaths(answer).map((path) => joined(path.map(isolated), " › ")), ", ").flat();
  const sure = "confidence" in answer ? [faint(`${percent(answer.confidence)} sure`)] : [];
  return [names.length ? heading(...names) : heading("No category"), ...sure];
}

export function notes(answer, columns, { categories }) {
  const all = [];
  const hasChildren = (name) => Object.values(categories).some(({ parent }) => parent === name);
  const isGiven = (name) => answer.labels.includes(name);
  const isEnd = (name) => !Object.entries(categories).some(([child, { parent }]) => parent === name && isGiven(child));
  for (const name of "abstained" in answer ? answer.labels.filter(hasChildren).filter(isEnd) : []) {
    all.push(["The model stopped at “", isolated(name), "”, since it is not sure enough of any category under it."]);
  }
  for (const { column, value, weight } of columns) {
    if (value && weight === 0) {
      all.push(["“", isolated(value), "” in ", isolated(column), " counts for nothing. The model may never have seen it, so check its spelling."]);
    }
  }
  if (!answer.no_known_terms && answer.in_scope < UNLIKE_TRAINING) {
    all.push(["This text is unlike those that the model learnt from, so it may fit no category."]);
  }
  return all.map((parts) => element("p", { className: "warning" }, ...parts));
}

export function ranking(answer, choose) {
  return answer.top.map(({ label, probability }) => {
    const properties = { type: "button", value: label, onclick: () => choose(label) };
    const button = element("button", properties, isolated(label), figure(percent(probability)));
    button.style.setProperty("--share", `${100 * probability}%`);
    return element("li", {}, button);
  });
}

export function reasons(whole) {
  // Nearly every word moves the score a little, and marking them all would hide those that decided.
  const heaviest = Math.max(...[...whole.for, ...whole.against].map(({ weight }) => Math.abs(weight)));
  const matters = ({ weight }) => Math.abs(weight) >= Math.max(heaviest / 8, 0.005);
  const explanation = { ...whole, for: whole.for.filter(matters), against: whole.against.filter(matters) };
  const words = (list) => list.map(({ word, weight }) => [word, weight]);
  const columns = explanation.columns.map((x) => [`${x.column}: ${x.value || "(missing)"}`, x.weight]);
  const parts = [
    element("h2", {}, "Words for and against “", isolated(explanation.category), "”"),
    element("p", { id: "marked", className: "text", dir: "auto", tabIndex: 0 }, ...marked(explanation, heaviest)),
    ...chips("For", words(explanation.for)),
    ...chips("Against", words(explanation.against)),
    ...chips("Other columns", columns),
    ...examples(explanation.documents.slice(0, SHOWN_EXAMPLES)),
  ];
  if (!explanation.for.length && !explanation.against.length) {
    parts.splice(2, 0, element("p", { className: "faint" }, "No word moves this category's score."));
  }
  return parts;
}

function marked(explanation, heaviest) {
  // Spans count code points, while a JavaScript string counts an emoji as two.
  const letters = Array.from(explanation.text);
  const words = [...explanation.for, ...explanation.against];
  const places = words.flatMap(({ spans, weight }) => spans.map((span) => [...span, weight]));
  const parts = [];
  let done = 0;
  for (const [start, end, weight] of places.sort((a, b) => a[0] - b[0])) {
    if (start < done) continue;
    const mark = element("mark", { title: signed(weight) }, letters.slice(start, end).join(""));
    mark.classList.toggle("against", weight < 0);
    mark.classList.toggle("slight", Math.abs(weight) < heaviest / 3);
    parts.push(letters.slice(done, start).join(""), mark);
    done = end;
  }
  return [...parts, letters.slice(done).join("")];
}

function chips(title, entries) {
  const items = entries.map(([name, weight]) =>
    element("li", { className: weight < 0 ? "against" : "for" }, isolated(name), figure(signed(weight))),
  );
  return items.length ? [element("h3", {}, title), element("ul", { className: "chips" }, ...items)] : [];
}

function examples(documents) {
  const items = documents.map(({ id, text, labels, weight }) => {
    const source = faint(isolated(labels.join(", ") || "no category"), " ", figure(signed(weight)));
    return element("li", {}, element("div", { className: "text", dir: "auto" }, text || `Document ${id}`), source);
  });
  const title = element("h3", {}, "Training texts that weighed most");
  return items.length ? [title, element("ul", { className: "examples" }, ...items)] : [];
}
