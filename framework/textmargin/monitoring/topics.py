"""Groups of documents that fit none of a model's categories.

Some texts of every category are hard, and they too form groups. So the doubtful texts are cut into
small groups, and a group counts as new by two signs together: how doubtful its texts are, and how
much one of its words has spread. Groups that share a word which is mostly new are one topic.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.layout import Layout
from textmargin.data.shortlist import row_counts
from textmargin.errors import note
from textmargin.io.sheets.groups import write_groups
from textmargin.labelling.discovery.entry import discover
from textmargin.labelling.discovery.naming import names_for, own_terms
from textmargin.labelling.discovery.result import Group
from textmargin.labelling.sheets import sheet_writer
from textmargin.model.model import Model
from textmargin.model.word_counts import count_words
from textmargin.monitoring.drift import Tally
from textmargin.monitoring.watching import IN_SCOPE, Part
from textmargin.runtime.files import PathLike

_TEXTS_IN_A_GROUP = 6
_MOST_GROUPS = 60
_SMALLEST = 3
# Of a group's mean doubt, plus the standard errors by which its word has spread.
_LEAST_EVIDENCE = 3.5
# A word speaks for a group if this share of its texts have it.
_COMMON = 1 / 3
# A word is mostly new if its share has grown this many times.
_MOSTLY_NEW = 3

Topic = tuple[Group, np.ndarray]
"""A group, and its rows."""


def new_topics(part: Part, corpus: Corpus, jobs: int | None) -> list[Topic]:
    """`corpus` has the part's documents."""
    answers = part.answers
    reference = part.model.reference
    is_open = (answers.in_scope < IN_SCOPE) | (row_counts(answers.guesses) == 0)
    if reference is None or part.words is None:
        return _groups(corpus, is_open, False, part.model, jobs)
    doubt = reference.doubt(answers.signs)
    spread = _spread(part.words)
    growth = part.words.now / part.words.size * part.words.size_before / part.words.most_before
    new_words = set(itertools.compress(part.words.names, growth >= _MOSTLY_NEW))
    ranked = []
    for group, rows in _groups(corpus, is_open | (doubt > 0), True, part.model, jobs):
        counts = count_words(corpus.texts[row] for row in rows)
        word = _most_spread(counts, max(_COMMON * len(rows), 2), spread)
        evidence = doubt[rows].mean() + spread.get(word, 0)
        if evidence >= _LEAST_EVIDENCE:
            ranked.append((evidence, word if word in new_words else group["name"], (group, rows)))
    by_word: dict[str, list[Topic]] = {}
    for _, word, topic in sorted(ranked, key=lambda each: -each[0]):
        by_word.setdefault(word, []).append(topic)
    return _joined(list(by_word.values()), corpus, part.model)


def _groups(
    corpus: Corpus, is_wanted: np.ndarray, are_small: bool, model: Model, jobs: int | None
) -> list[Topic]:
    rows = np.flatnonzero(is_wanted)
    some = corpus.subset(rows.tolist())
    prints = fingerprints(some)
    different = np.count_nonzero(np.unique(prints))
    if len(rows) < _SMALLEST or not different:
        return []
    n = min(math.ceil(different / _TEXTS_IN_A_GROUP), _MOST_GROUPS) if are_small else None
    found = discover(some, n, embedder=model.embedder, jobs=jobs, registry=model.registry)
    names = np.array(found.labels, object)
    names[prints == 0] = None  # an empty text is no topic
    topics = [(group, rows[names == group["name"]]) for group in found.groups]
    return [(group, own) for group, own in topics if len(own) >= _SMALLEST]


def _spread(words: Tally) -> dict[str, float]:
    """In standard errors, which the square root makes the same for any rare word."""
    rise = np.sqrt(words.now / words.size) - np.sqrt(words.most_before / words.size_before)
    errors = 2 * rise / math.sqrt(1 / words.size + 1 / words.size_before)
    return {word: x for word, x in zip(words.names, errors.tolist(), strict=True) if word and x > 0}


def _most_spread(counts: Counter[str], least: float, spread: dict[str, float]) -> str:
    common = sorted(word for word, count in counts.items() if count >= least and word in spread)
    return max(common, key=spread.__getitem__, default="")


def _joined(families: Sequence[Sequence[Topic]], corpus: Corpus, model: Model) -> list[Topic]:
    members = [np.sort(np.concatenate([rows for _, rows in family])) for family in families]
    texts = [list(dict.fromkeys(corpus.texts[row] for row in rows)) for rows in members]
    terms = own_terms(texts, model.registry)
    topics = []
    for family, rows, own, name in zip(families, members, terms, names_for(terms), strict=True):
        examples = family[0][0]["examples"]
        ids = [corpus.ids[row] for row in rows]
        topics.append(
            (Group(name=name, size=len(ids), terms=own, examples=examples, ids=ids), rows)
        )
    return topics


def write_topics(path: PathLike, topics: Sequence[Topic], corpus: Corpus, model: Model) -> None:
    grouped = [
        (document, group["name"])
        for group, rows in topics
        for document in corpus.subset(rows.tolist()).documents()
    ]
    names = [group["name"] for group, _ in topics]
    writer = sheet_writer(path, model.registry)
    trained = model.layout or Layout()
    inputs = [corpus.detected or {}]
    column = write_groups(path, writer, grouped, names, trained, inputs)
    if not grouped:
        note(f"there are no new topics, so {path} has no rows")
        return
    note(
        f"wrote {len(grouped):,} rows to {path}, with their topics in {column!r}. Replace each "
        "name with a category, new or old, and clear the cells of any rows to leave out. Then give "
        "it to label, or to train beside the model's training data"
    )
