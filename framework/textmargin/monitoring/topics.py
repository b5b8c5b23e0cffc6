"""Groups of documents that fit none of a model's categories.

Some texts of every category are hard, and they too form groups. So the doubtful texts are cut into
small groups, and a group is a new topic only if it has grown. If some periods raised no alarm, it
must be much commoner in those that did. Otherwise one of its words must have spread since training.
Groups that share a word which is mostly new are one topic.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from scipy.special import bdtrc

from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.families import first_members
from textmargin.data.layout import Layout
from textmargin.data.shortlist import row_counts
from textmargin.errors import note
from textmargin.io.sheets.groups import write_groups
from textmargin.labelling.discovery.describing import Describer
from textmargin.labelling.discovery.entry import discover
from textmargin.labelling.discovery.naming import Description, names_for
from textmargin.labelling.sheets import sheet_writer
from textmargin.model.model import Model
from textmargin.model.reference import DOUBT_SHARES
from textmargin.model.word_counts import count_words
from textmargin.monitoring.drift import Tally
from textmargin.monitoring.result import Topic
from textmargin.monitoring.watching import IN_SCOPE, Part
from textmargin.runtime.files import PathLike

_TEXTS_IN_A_GROUP = 6
_MOST_GROUPS = 100
_SMALLEST = 3
# Of a group's mean doubt, plus the standard errors by which its word has spread.
_LEAST_EVIDENCE = 3.5
_LEAST_SPREAD = 2.0
_LEAST_GROWTH = 1.5
_HARD_DOUBT = 2.5
# A word speaks for a group if this share of its texts have it.
_COMMON = 1 / 3
# A word or a group is mostly new if its share has grown this many times.
_MOSTLY_NEW = 3
# For each document of the periods with an alarm, up to so many of the others are compared.
_QUIET_FOR_EACH = 3
_BY_CHANCE = 0.01


@attrs.frozen(eq=False)
class Found:
    """The rows of each group, the plainest first."""

    new: Sequence[np.ndarray] = ()
    hard: Sequence[np.ndarray] = ()


def find_topics(part: Part, corpus: Corpus, is_quiet: np.ndarray, jobs: int | None) -> Found:
    """`corpus` has the part's documents. `is_quiet` marks those of periods with no alarm."""
    answers = part.answers
    reference = part.model.reference
    is_open = (answers.in_scope < IN_SCOPE) | (row_counts(answers.guesses) == 0)
    changed = part.of_rows(np.flatnonzero(~is_quiet))
    if reference is None or changed.words is None:
        return Found(_groups(corpus, is_open, False, part.model, jobs))
    doubt = reference.doubt(answers.signs)
    is_compared = _compared(is_quiet)
    # With fewer quiet documents than others, a group that has none of them shows too little.
    has_quiet = np.count_nonzero(is_quiet) >= np.count_nonzero(~is_quiet)
    usual_share = float(np.mean(~is_quiet[is_compared]))
    spread = _spread(changed.words)
    growth = _growth(changed.words)
    grown: list[tuple[float, str, np.ndarray]] = []
    hard = []
    for rows in _groups(corpus, is_compared & (is_open | (doubt > 0)), True, part.model, jobs):
        recent = rows[~is_quiet[rows]]
        if len(recent) < _SMALLEST:
            continue
        counts = count_words(corpus.texts[row] for row in recent)
        word = _most_spread(counts, max(_COMMON * len(recent), 2), spread)
        evidence = doubt[recent].mean() + spread.get(word, 0)
        has_spread = spread.get(word, 0) >= _LEAST_SPREAD
        has_spread = has_spread and bool(has_quiet or growth.get(word, 0) >= _LEAST_GROWTH)
        has_grown = has_spread and float(evidence) >= _LEAST_EVIDENCE
        # Of the held-out documents, fewer than this were so doubtful in all.
        if np.count_nonzero(doubt[recent] > 2) > DOUBT_SHARES[1] * len(changed.texts):
            has_grown = True
        if has_quiet:
            is_recent = ~is_quiet[rows[np.unique(first_members(part.families[rows]))]]
            is_plain = has_grown or _chance(is_recent, usual_share) < _BY_CHANCE
            has_grown = is_plain and _is_commoner(is_recent, usual_share)
        if has_grown:
            is_new_word = growth.get(word, 0) >= _MOSTLY_NEW
            grown.append((evidence, word if is_new_word else str(len(grown)), rows))
        elif doubt[recent].mean() >= _HARD_DOUBT:
            hard.append(rows)
    by_word: dict[str, list[np.ndarray]] = {}
    for _, word, rows in sorted(grown, key=lambda each: -each[0]):
        by_word.setdefault(word, []).append(rows)
    return Found([np.sort(np.concatenate(own)) for own in by_word.values()], hard)


def _compared(is_quiet: np.ndarray) -> np.ndarray:
    """All the documents since the change, and a random sample of the others."""
    quiet = np.random.default_rng(0).permutation(np.flatnonzero(is_quiet))
    is_compared = ~is_quiet
    is_compared[quiet[: _QUIET_FOR_EACH * np.count_nonzero(~is_quiet)]] = True
    return is_compared


def _is_commoner(is_recent: np.ndarray, usual_share: float) -> bool:
    """Whether a group's share of the families has grown several times."""
    share = is_recent.mean()
    return bool(share / usual_share >= _MOSTLY_NEW * (1 - share) / (1 - usual_share))


def _chance(is_recent: np.ndarray, usual_share: float) -> float:
    """That so many of a group's families would be recent if it had not grown."""
    return float(bdtrc(np.count_nonzero(is_recent) - 1, len(is_recent), usual_share))


def _groups(
    corpus: Corpus, is_wanted: np.ndarray, are_small: bool, model: Model, jobs: int | None
) -> list[np.ndarray]:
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
    groups = [rows[names == group["name"]] for group in found.groups]
    return [own for own in groups if len(own) >= _SMALLEST]


def _growth(words: Tally) -> dict[str, float]:
    """How many times as common each word is as it was."""
    growth = words.now / words.size * words.size_before / words.most_before
    return {word: x for word, x in zip(words.names, growth.tolist(), strict=True) if word}


def _spread(words: Tally) -> dict[str, float]:
    """In standard errors, which the square root makes the same for any rare word."""
    rise = np.sqrt(words.now / words.size) - np.sqrt(words.most_before / words.size_before)
    errors = 2 * rise / math.sqrt(1 / words.size + 1 / words.size_before)
    return {word: x for word, x in zip(words.names, errors.tolist(), strict=True) if word and x > 0}


def _most_spread(counts: Counter[str], least: float, spread: dict[str, float]) -> str:
    common = sorted(word for word, count in counts.items() if count >= least and word in spread)
    return max(common, key=spread.__getitem__, default="")


def described(
    groups: Sequence[np.ndarray], corpus: Corpus, periods: Mapping[str, np.ndarray], model: Model
) -> list[Topic]:
    """`periods` has the rows of each."""
    if not groups:
        return []
    members = {str(number): rows.tolist() for number, rows in enumerate(groups)}
    # So that a topic is named by what sets it apart from the usual texts, even if it is alone.
    members["the rest"] = np.setdiff1d(np.arange(len(corpus)), np.concatenate(groups)).tolist()
    *found, _ = Describer(corpus, model.registry).describe(members)
    names = names_for([Description(each["terms"], each["mixed"]) for each in found], model.layout)
    topics = []
    for group, name, rows in zip(found, names, groups, strict=True):
        counts = {period: int(np.isin(rows, own).sum()) for period, own in periods.items()}
        group["name"] = name
        topics.append(Topic(**group, periods={x: count for x, count in counts.items() if count}))
    return topics


def write_topics(
    path: PathLike, topics: Mapping[str, np.ndarray], corpus: Corpus, model: Model
) -> None:
    """`topics` has the rows of each."""
    grouped = [
        (document, name)
        for name, rows in topics.items()
        for document in corpus.subset(rows.tolist()).documents()
    ]
    writer = sheet_writer(path, model.registry)
    trained = model.layout or Layout()
    inputs = [corpus.detected or {}]
    column = write_groups(path, writer, grouped, list(topics), trained, inputs)
    if not grouped:
        note(f"{path} has no rows, since no new topic is listed")
        return
    note(
        f"wrote {len(grouped):,} rows to {path}, with their topics in {column!r}. Replace each "
        "name with a category, new or old, and clear the cells of any rows to leave out. Then give "
        "it to label, or to train beside the model's training data"
    )
