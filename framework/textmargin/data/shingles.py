"""Shingles: the hashes of a text's runs of five words, and of its lines.

Two texts that share a passage share its shingles, however the passage is wrapped or marked as a
quotation. The lines stand in for the runs in a passage that is shorter, such as a signature. So
does a name at the end of a line.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from textmargin.data.spans import Spans
from textmargin.data.words import WORD_WEIGHT, HashedWords, scrambled

RUN_WORDS = 5
# Arrays of this many characters stay in the processor's cache.
_BATCH_CHARACTERS = 2**17
# A longer text is taken in slices, which bounds the memory and loses only the runs across a cut.
_SLICE_CHARACTERS = 2**21
# The window widens by a run for each so many characters, up to the widest.
_CHARACTERS_FOR_EACH_RUN = 40_000_000
_WIDEST_WINDOW = 8
# "Error 404" and "Error 500" are no copies, since little is left without their numbers.
_LEAST_OUTLINE_WORDS = 2


def window_for(characters: int) -> int:
    """The window for data of this size. Of so many consecutive runs, only one is kept.

    It is the one with the lowest hash, so two texts keep the same one (winnowing: Schleimer and
    others, 2003). At the widest, a shared line or a passage of twelve words is still found.
    """
    return min(characters // _CHARACTERS_FOR_EACH_RUN + 1, _WIDEST_WINDOW)


@attrs.frozen(eq=False)
class Shingles:
    """The shingles of some texts, in order: each one's runs, then its lines, and then its names."""

    hashes: np.ndarray
    is_linking: np.ndarray
    """Whether it can show that two texts are related. A name cannot. Nor can a run across lines,
    which may join a text's own words to those of a form."""
    is_quoted: np.ndarray
    is_passage: np.ndarray
    """Whether it stands for a whole line or window, and not for a single run."""
    starts: np.ndarray
    ends: np.ndarray
    """These two are the characters of its text that a shingle stands for."""
    counts: np.ndarray
    """For each text, its shingles."""
    lengths: np.ndarray
    """For each text, the weight of its words."""
    outlines: np.ndarray
    """For each text, a hash of its words without its numbers; 0 if it has too few."""
    identifiers: Spans
    """The long numbers and e-mail addresses."""

    @classmethod
    def of(cls, texts: Iterable[str], window: int = 1) -> Shingles:
        parts = []
        for batch in _batches(texts):
            if len(batch) == 1 and len(batch[0]) > _SLICE_CHARACTERS:
                parts.append(_of_long_text(batch[0], window))
            else:
                parts.append(_of_words(HashedWords.of(batch), len(batch), window))
        return cls.stacked(parts)

    @classmethod
    def stacked(cls, parts: Sequence[Shingles]) -> Shingles:
        if len(parts) == 1:
            return parts[0]
        first_rows = list(itertools.accumulate((len(x.counts) for x in parts[:-1]), initial=0))
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in attrs.fields_dict(cls)
            if name != "identifiers"
        }
        identifiers = Spans.stacked([part.identifiers for part in parts], first_rows)
        return cls(**arrays, identifiers=identifiers)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """The texts in batches. There is at least one batch, which may be empty."""
    batch: list[str] = []
    characters = 0
    for text in texts:
        characters += len(text) + 1
        if batch and characters > _BATCH_CHARACTERS:
            yield batch
            batch = []
            characters = len(text) + 1
        batch.append(text)
    yield batch


def _of_long_text(text: str, window: int) -> Shingles:
    origins = np.arange(0, len(text), _SLICE_CHARACTERS, dtype=np.int32)
    slices = Shingles.of((text[at : at + _SLICE_CHARACTERS] for at in origins.tolist()), window)
    moves = np.repeat(origins, slices.counts)
    found = slices.identifiers
    return attrs.evolve(
        slices,
        starts=slices.starts + moves,
        ends=slices.ends + moves,
        counts=slices.counts.sum(keepdims=True),
        lengths=slices.lengths.sum(keepdims=True),
        outlines=slices.outlines.sum(keepdims=True),
        identifiers=Spans.covering(
            np.zeros_like(found.rows),
            found.starts + origins[found.rows],
            found.ends + origins[found.rows],
        ),
    )


def _of_words(words: HashedWords, n_texts: int, window: int) -> Shingles:
    # A signature stays the same passage if its phone number or its reference changes.
    passages = _PassageHasher(np.where(words.is_identifier, np.uint64(1), words.hashes))
    run_firsts, run_lasts = _runs(words)
    run_hashes = passages.hashes(run_firsts, run_lasts)
    if window > 1:
        is_kept = _winnowed(run_hashes, words.rows[run_firsts], window)
        run_hashes = run_hashes[is_kept]
        run_firsts = run_firsts[is_kept]
        run_lasts = run_lasts[is_kept]
    line_firsts, line_lasts = _stretches(words.lines)
    # Any number or address would pass for any other, on a line that has nothing else.
    has_words = np.add.reduceat(~words.is_identifier, line_firsts, dtype=np.int32) > 0
    line_firsts = line_firsts[has_words]
    line_lasts = line_lasts[has_words]

    name_firsts = _closing_names(words)

    firsts = np.concatenate([run_firsts, line_firsts, name_firsts])
    order = np.argsort(words.rows[firsts], kind="stable")
    firsts = firsts[order]
    lasts = np.concatenate([run_lasts, line_lasts, name_firsts + 1])[order]
    # A line of five words must not count twice as the same shingle.
    line_hashes = ~passages.hashes(line_firsts, line_lasts)
    name_hashes = passages.hashes(name_firsts, name_firsts + 1)
    hashes = np.concatenate([run_hashes, line_hashes, name_hashes])[order]
    is_name = order >= len(run_firsts) + len(line_firsts)
    is_linking = (words.lines[firsts] == words.lines[lasts]) & ~is_name
    is_quoted = words.is_quoted[firsts]
    rows = words.rows[firsts]
    is_line = order >= len(run_firsts)
    if window > 1:  # the runs that were left out may be part of the same passage
        text_starts = np.searchsorted(words.rows, np.arange(n_texts + 1))
        margins = np.where(is_line, 0, window - 1)
        firsts = np.maximum(firsts - margins, text_starts[rows])
        lasts = np.minimum(lasts + margins, text_starts[rows + 1] - 1)

    return Shingles(
        hashes=hashes,
        is_linking=is_linking,
        is_quoted=is_quoted,
        is_passage=is_line | (window > 1),
        starts=words.starts[firsts],
        ends=words.ends[lasts],
        counts=np.bincount(rows, minlength=n_texts),
        lengths=np.bincount(words.rows, words.weights, n_texts).astype(np.int64),
        outlines=_outlines(words, n_texts),
        identifiers=_identifiers(words),
    )


def _closing_names(words: HashedWords) -> np.ndarray:
    """The first of two capitalised words that end a line, or come before a number or an address."""
    firsts = np.flatnonzero(words.is_capitalised[:-1] & words.is_capitalised[1:])
    firsts = firsts[words.lines[firsts] == words.lines[firsts + 1]]
    following = np.minimum(firsts + 2, len(words) - 1)
    ends_line = (firsts + 2 == len(words)) | (words.lines[following] != words.lines[firsts])
    return firsts[ends_line | words.is_identifier[following]]


def _identifiers(words: HashedWords) -> Spans:
    """The spans of the long numbers and addresses, each with the marks between its parts."""
    places = np.flatnonzero(words.is_identifier)
    # Neighbours in one text have the same number of other words and of texts before them.
    firsts, lasts = _stretches(places - np.arange(len(places)) + words.rows[places])
    firsts = places[firsts]
    return Spans.covering(words.rows[firsts], words.starts[firsts], words.ends[places[lasts]])


class _PassageHasher:
    """Hashes any stretch of some words, as the sum of the hashes of its neighbouring pairs."""

    def __init__(self, words: np.ndarray) -> None:
        self._words = words
        self._totals = np.zeros(len(words), np.uint64)
        np.cumsum(scrambled(words[:-1] << np.uint64(32) | words[1:]), out=self._totals[1:])

    def hashes(self, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        alone = self._words[firsts] * np.uint64(0x9E3779B97F4A7C15)
        return self._totals[lasts] - self._totals[firsts] + alone


def _runs(words: HashedWords) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last word of each run."""
    if (words.weights == WORD_WEIGHT).all():
        lasts = np.arange(len(words)) + (RUN_WORDS - 1)
    else:
        totals = np.cumsum(words.weights)
        lasts = np.searchsorted(totals, totals - words.weights + RUN_WORDS * WORD_WEIGHT)
    lasts = lasts[: np.searchsorted(lasts, len(words))]
    is_in_one_text = words.rows[: len(lasts)] == words.rows[lasts]
    identifiers = np.cumsum(words.is_identifier)
    # These all have one hash, so a run that is mostly made of them says too little.
    is_telling = identifiers[lasts] - identifiers[: len(lasts)] < RUN_WORDS - 2
    firsts = np.flatnonzero(is_in_one_text & is_telling)
    return firsts, lasts[firsts]


def _stretches(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last place of each value, among ascending ones that are not negative."""
    return np.flatnonzero(np.diff(values, prepend=-1)), np.flatnonzero(np.diff(values, append=-1))


def _winnowed(hashes: np.ndarray, rows: np.ndarray, window: int) -> np.ndarray:
    """Whether each run is the lowest in some window that lies within its text."""
    is_kept = np.zeros(len(hashes), bool)
    n_windows = max(len(hashes) - window + 1, 0)
    views = [slice(offset, offset + n_windows) for offset in range(window)]
    lowest = np.minimum.reduce([hashes[view] for view in views])
    is_within = rows[views[0]] == rows[views[-1]]
    for view in views:
        is_kept[view] |= is_within & (hashes[view] == lowest)
    return is_kept


def _outlines(words: HashedWords, n_texts: int) -> np.ndarray:
    kept = np.flatnonzero(~(words.is_number | words.is_identifier))
    rows = words.rows[kept]
    firsts, lasts = _stretches(rows)
    outlines = np.zeros(n_texts, np.uint64)
    outlines[rows[firsts]] = _PassageHasher(words.hashes[kept]).hashes(firsts, lasts)
    weights = np.bincount(rows, words.weights[kept], n_texts)
    outlines[weights < _LEAST_OUTLINE_WORDS * WORD_WEIGHT] = 0
    return outlines
