"""How much each word of a text adds to a category's score.

A word's weight is how far the score falls when the word is taken out. A short text is simply scored
again without each word. For a long one that would cost words times length, so its terms are counted
once, a shortlist of words is drawn from the learner's term weights, and each one's terms are taken
off those counts.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import TypedDict

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.learning import WeightedScorer
from textmargin.data.corpus import Corpus
from textmargin.data.vectors import as_vectors
from textmargin.data.word_spans import Span, count_words, find_word, word_spans
from textmargin.features.extraction import Extractor, texts_of
from textmargin.features.featurizer import Features
from textmargin.model.pipeline import Pipeline
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context
from textmargin.runtime.machine import resolve_jobs

# A text is scored again for each word if that comes to no more than this many characters.
_EXACT_CHARACTERS = 200_000
# The shortlist has more words than were asked for while their vectors stay within this size.
_SHORTLIST_ENTRIES = 300_000
_MAX_SHORTLIST = 60
# A word's terms are counted in this many characters around some of its places, and scaled up.
_AROUND = 48
_SAMPLED_PLACES = 24
# Embedders and text kernels read only the start of a long text.
_OPENING = 4000
_OPENING_WORDS = 100
MAX_SPANS = 1000


class WordWeight(TypedDict):
    word: str
    """As it is first written in the text."""
    weight: float
    spans: list[Span]
    """Its first 1,000 places."""


def word_weights(
    pipeline: Pipeline, features: Features, columns: Sequence[int], top: int
) -> list[list[WordWeight]]:
    """For each of these categories, the words of the one text in `features`, heaviest first."""
    (text,) = features.texts
    jobs = resolve_jobs(None)
    extractors = pipeline.featurizer.extractors
    counts = count_words(text)
    spellings = collections.defaultdict(list)
    for spelling in counts:
        spellings[spelling.casefold()].append(spelling)
    is_short = len(text) * len(spellings) <= _EXACT_CHARACTERS
    if is_short or not extractors:
        places = _all_places(text if is_short else text[:_OPENING])
        places = places if is_short else places[:_OPENING_WORDS]
        trials = pipeline.featurizer.extract(
            Corpus([_without(text, spans) for spans in places]), jobs
        )
        blocks = [
            _less_in_column(each, whole, text, places) if each.block.column else trial
            for each, whole, trial in zip(extractors, features.blocks, trials.blocks, strict=True)
        ]
        trials = Features(blocks, trials.texts)
    else:
        groups = list(spellings.values())
        totals = np.array([sum(counts[spelling] for spelling in group) for group in groups])
        chosen = _shortlist(pipeline, features, [g[0] for g in groups], totals, columns, top)
        found = {word: _places(text, groups[word], counts) for word in chosen}
        places = [spans for spans in found.values() if spans]
        occurrences = totals[[word for word, spans in found.items() if spans]]
        blocks = [
            _less_in_column(extractor, whole, text, places)
            if extractor.block.column
            else _less_each_word(extractor, whole, text, places, occurrences)
            for extractor, whole in zip(extractors, features.blocks, strict=True)
        ]
        trials = Features(blocks, [""] * len(places))
    if not places:
        return [[] for _ in columns]
    for number, extractor in enumerate(extractors):
        if extractor.block.boilerplate is not None:
            blocks[number] = _less_in_own_words(extractor, text, places)
    whole_text, without = (pipeline.category_scores(x, columns, jobs) for x in (features, trials))
    return [_ranked(text, places, falls) for falls in (whole_text - without).T]


def _ranked(text: str, places: Sequence[list[Span]], falls: np.ndarray) -> list[WordWeight]:
    return [
        {
            "word": text[slice(*places[n][0])],
            "weight": float(falls[n]),
            "spans": places[n][:MAX_SPANS],
        }
        for n in np.argsort(-falls, kind="stable")
        if abs(falls[n]) > 1e-5
    ]


def _all_places(text: str) -> list[list[Span]]:
    by_word = collections.defaultdict(list)
    for start, end in word_spans(text):
        by_word[text[start:end].casefold()].append((start, end))
    return list(by_word.values())


def _places(text: str, spellings: Sequence[str], counts: Mapping[str, int]) -> list[Span]:
    """Knowing the counts ends each search at the last place, and not at the end of the text."""
    each = (itertools.islice(find_word(text, x), min(counts[x], MAX_SPANS)) for x in spellings[:8])
    return sorted(itertools.chain(*each))


def _without(text: str, spans: Sequence[Span]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _shortlist(
    pipeline: Pipeline,
    features: Features,
    words: list[str],
    totals: np.ndarray,
    columns: Sequence[int],
    top: int,
) -> list[int]:
    """The words whose share of the text's terms speaks most for and against each category."""
    entries = sum(block.nnz for block in features.blocks)
    size = max(top + 2, min(_SHORTLIST_ENTRIES // (2 * entries + 1), _MAX_SHORTLIST))
    # The first block has the words, where a model mixes several kinds of term.
    block = next(
        (n for n, each in enumerate(pipeline.featurizer.extractors) if each.block.tokenizer), None
    )
    if block is None:
        return list(range(min(len(words), _OPENING_WORDS)))
    terms = pipeline.featurizer.extractors[block].extract(Corpus(words), Context(jobs=1))
    in_text = np.maximum(features.blocks[block].toarray()[0], 1)
    shares = sparse.csr_array(terms.multiply(totals[:, None]).multiply(1 / in_text))
    chosen: set[int] = set()
    for head, place, _ in itertools.chain(*map(pipeline.scoring.parts_of, columns)):
        view = head.views[block]
        span = slice(*pipeline.feature_names(head).starts[block:][:2])
        effects = view.apply(features.blocks[block]).toarray()[0]
        if supports(head.scorer, WeightedScorer):
            effects = effects * np.asarray(head.scorer.term_weights(place))[span]
        order = np.argsort((shares if view.columns is None else shares[:, view.columns]) @ effects)
        signed = supports(head.scorer, WeightedScorer)
        chosen.update([*order[:size], *order[-size:]] if signed else order[-2 * size :])
    return sorted(map(int, chosen))


def _less_in_own_words(
    extractor: Extractor, text: str, places: Sequence[list[Span]]
) -> sparse.csr_array:
    """Without one of its words a signature would not be known, so the own words are found first."""
    (own,) = texts_of(extractor.block, Corpus([text]))
    in_own = {own[slice(*spans[0])].casefold(): spans for spans in _all_places(own)}
    words = (text[slice(*spans[0])].casefold() for spans in places)
    texts = [_without(own, in_own.get(word, [])) for word in words]
    plain = attrs.evolve(extractor, block=attrs.evolve(extractor.block, boilerplate=None))
    return plain.extract(Corpus(texts), Context())


def _less_in_column(
    extractor: Extractor, whole: sparse.csr_array, text: str, places: Sequence[list[Span]]
) -> sparse.csr_array:
    """For each word, a block of one column without that word's terms. Values stay as they are."""
    repeated = whole[np.zeros(len(places), int)]
    if extractor.block.tokenizer is None or not places:
        return repeated
    words = [text[slice(*spans[0])] for spans in places]
    alone = Corpus(words, columns={str(extractor.block.column): words})
    left = as_vectors(repeated - repeated.multiply(extractor.extract(alone, Context(jobs=1)) > 0))
    left.eliminate_zeros()
    return left


def _less_each_word(
    extractor: Extractor,
    whole: sparse.csr_array,
    text: str,
    places: Sequence[list[Span]],
    occurrences: np.ndarray,
) -> sparse.csr_array:
    """For each word, the whole text's raw columns less what that word adds to them."""
    repeated = whole[np.zeros(len(places), int)]
    if not places:
        return repeated
    if extractor.block.tokenizer is None:
        early = [[span for span in spans if span[1] <= _OPENING] for spans in places]
        texts = [text[:_OPENING], *(_without(text[:_OPENING], spans) for spans in early)]
        vectors = extractor.extract(Corpus(texts), Context()).toarray()
        return as_vectors(repeated.toarray() + vectors[1:] - vectors[0])
    samples = [_surroundings(text, spans[:_SAMPLED_PLACES]) for spans in places]
    counted = extractor.extract(Corpus(list(itertools.chain(*samples))), Context(jobs=1))
    scale = occurrences / [min(len(spans), _SAMPLED_PLACES) for spans in places]
    added = sparse.csr_array((counted[::2] - counted[1::2]).multiply(scale[:, None]))
    left = as_vectors(repeated - added.rint())
    np.maximum(left.data, 0, out=left.data)
    left.eliminate_zeros()
    return left


def _surroundings(text: str, spans: Sequence[Span]) -> tuple[str, str]:
    """The text around some places, with and without what stands in them."""
    pieces = [(text[max(a - _AROUND, 0) : a], text[a:b], text[b : b + _AROUND]) for a, b in spans]
    whole = " ".join("".join(piece) for piece in pieces)
    return whole, " ".join(f"{before} {after}" for before, _, after in pieces)
