// Finding categories by what has been typed, in any case and with or without accents.

const plain = (text) =>
  text.replace(/(?<=\p{Ll})(?=\p{Lu}\p{Ll})/gu, " ").normalize("NFKD").toLowerCase()
    .replace(/[\u0300-\u036f]/g, "").replace(/[\s_./-]+/g, " ").trim();

export const tidy = (typed) => typed.trim().replace(/\s+/g, " ");

export const sameName = (first, second) => first.toLowerCase() === second.toLowerCase();

const plainPath = (parts) => parts.map((part) => tidy(part).toLowerCase()).join(">");

// Whether this is its name, or the end of its path: its own name, perhaps after its ancestors'.
export function isCalled({ name, path = [name] }, typed) {
  const parts = typed.split(/[>›]/);
  return sameName(name, typed) || plainPath(path.slice(-parts.length)) === plainPath(parts);
}

// Whether what was typed can be taken for an unfinished `name`: its start, or that of its words.
export function completes(name, typed) {
  const words = (text) => plain(text).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const own = words(name), given = words(typed);
  if (own.join(" ").startsWith(given.join(" "))) return true;
  return !own.includes(given.at(-1)) && given.every((word) => own.some((each) => each.startsWith(word)));
}

// The best matches first; equally good ones keep their order.
export function matching(categories, typed) {
  if (!typed) return categories;
  const words = (plain(typed) || typed).split(" ");
  const rank = ({ name, description, path = [] }) => {
    const own = ` ${plain(name)}`, all = `${own} ${name.toLowerCase()} ${plain(description)} ${plain(path.join(" "))}`;
    return [
      sameName(name, typed),
      isCalled({ name, path }, typed),
      own === ` ${plain(typed)}`,
      own.startsWith(` ${plain(typed)}`),
      completes(name, typed) && words.every((word) => own.includes(word)),
      words.every((word) => own.includes(` ${word}`)),
      words.every((word) => own.includes(word)),
      words.every((word) => all.includes(word)),
    ].indexOf(true);
  };
  return categories
    .map((category) => [rank(category), category])
    .filter(([place]) => place >= 0)
    .sort(([first], [second]) => first - second)
    .map(([, category]) => category);
}
