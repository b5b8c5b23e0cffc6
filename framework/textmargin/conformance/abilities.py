"""A check for each optional ability. It passes for a component that does not have the ability."""

from __future__ import annotations

import functools
import numbers
import os
import pickle
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.defaults import DEFAULTS
from textmargin.components.running import running
from textmargin.conformance.kernels import documents, kernel_matrix
from textmargin.conformance.learning import fitted, held_out, problem_for
from textmargin.conformance.subject import (
    Check,
    Subject,
    blank,
    dense,
    expect,
    expect_finite,
    same,
    sample_corpus,
    sample_counts,
    sample_vectors,
)
from textmargin.contracts import executors, features, files, kernels, learning
from textmargin.contracts.problem import Problem, VectorStore
from textmargin.contracts.state import VersionedState
from textmargin.contracts.text_pass import TermBlock, TextPassScorer
from textmargin.data.counts import TermStatistics
from textmargin.data.shortlist import Shortlist
from textmargin.data.vectors import as_vectors
from textmargin.features.extraction import count_terms
from textmargin.features.terms import HiddenTerms
from textmargin.inputs.source import ReadOptions, Source
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context, GroupingPool, RemotePool, Stored

CHECKS: dict[str, dict[str, Check]] = {}
_AbilityCheck = Callable[[Subject, Any], None]


def _checks(
    ability: Any, *kinds: str, of_scorer: bool = False
) -> Callable[[_AbilityCheck], _AbilityCheck]:
    """File a check under its function's name. It gets the component, or its fitted scorer.

    The ability is a protocol, or the name of an attribute.
    """

    def file(check: _AbilityCheck) -> _AbilityCheck:
        @functools.wraps(check)
        def if_supported(subject: Subject) -> None:
            able = fitted(subject, *sample_vectors(True)) if of_scorer else subject.component
            if isinstance(ability, str):
                has_ability = getattr(able, ability, None) is not None
            else:
                has_ability = supports(able, ability)
            if has_ability:
                check(subject, able)

        for kind in kinds:
            CHECKS.setdefault(kind, {})[check.__name__.lstrip("_")] = if_supported
        return check

    return file


@_checks(features.CountingTokenizer, "tokenizer")
def _count(_: Subject, tokenizer: Any) -> None:
    counts = tokenizer.count(sample_corpus().texts[:8])
    expect(counts.matrix.format == "csr", "count must give a CSR matrix")
    words = [*counts.spellings, *counts.spellings.values()]
    expect(all(isinstance(word, str) for word in words), "spellings must map strings to strings")


@_checks(features.IndexingTokenizer, "tokenizer")
def _column_finder(_: Subject, tokenizer: Any) -> None:
    texts = sample_corpus().texts
    terms = sorted({term for text in texts[:8] for term in tokenizer.tokens(text)})
    find = tokenizer.column_finder(terms)
    place_of = {x: n for n, x in enumerate(terms)}
    for text in ("", "Ωμέγα", *texts[:16]) if find else ():
        places = sorted(place_of.get(term, -1) for term in tokenizer.tokens(text))
        expect(sorted(find(text)) == places, "it finds other columns than those of its tokens")


@_checks("min_df", "tokenizer")
def _min_df(_: Subject, tokenizer: Any) -> None:
    expect(isinstance(tokenizer.min_df, numbers.Real), "min_df must be a number of documents")


@_checks(features.DiagnosingTokenizer, "tokenizer")
def _why_empty(_: Subject, tokenizer: Any) -> None:
    reason = tokenizer.why_empty(["?"])
    expect(isinstance(reason, str) and reason, "why_empty must give a reason")


@_checks(features.SubwordTokenizer, "tokenizer")
def _recognises(_: Subject, tokenizer: Any) -> None:
    text = sample_corpus().texts[0]
    expect(tokenizer.recognises(text, set(tokenizer.tokens(text))), "it rejects a text it knows")
    expect(not tokenizer.recognises(text, set()), "it recognises a text with no known term")


@_checks(features.StemmingTokenizer, "tokenizer")
def _changed_stems(_: Subject, tokenizer: Any) -> None:
    spellings = count_terms(tokenizer, sample_corpus().texts).spellings
    expect(not tokenizer.changed_stems(spellings), "it finds a change in its own stems")


@_checks(features.PinnableEmbedder, "embedder")
def _pinned(_: Subject, embedder: Any) -> None:
    pinned = embedder.pinned()
    expect(pinned.pinned() == pinned, "pinning it again changes it")


@_checks(features.TallyingSelector, "selector")
def _select_from_tally(_: Subject, selector: Any) -> None:
    def columns(chosen: Any) -> list[list[int]]:
        apart = isinstance(chosen, list) and len(chosen) > 0 and np.ndim(chosen[0]) > 0
        return [np.unique(each).tolist() for each in (chosen if apart else [chosen])]

    for counts, targets in map(sample_counts, (False, True)):
        tallied = selector.select_from_tally(features.Tally.of(counts, targets), Context(jobs=1))
        direct = selector.select(counts, targets, Context(jobs=1))
        expect(columns(tallied) == columns(direct), "it keeps other terms than select does")


@_checks(kernels.FiniteKernel, "kernel")
def _dimension(subject: Subject, kernel: Any) -> None:
    two_features = documents(subject)[:, :2] + sparse.csr_array(
        np.linspace(0, 1, 48).reshape(-1, 2)
    )
    values = kernel_matrix(subject, *[two_features.astype(np.float32)] * 2).astype(np.float64)
    rank = np.linalg.matrix_rank(values, 1e-4 * np.abs(values).max())
    expect(rank <= kernel.dimension(2), f"on two features its matrix has the higher rank {rank}")


@_checks("is_linear", "kernel")
def _is_linear(subject: Subject, kernel: Any) -> None:
    if kernel.is_linear:
        dots = dense(documents(subject) @ documents(subject).T)
        expect(same(dots, kernel_matrix(subject)), "its values are not the dot products")


@_checks(object, "weighting", "learner", "decision")
def _migrate(_: Subject, component: Any) -> None:
    """Without `migrate` the version would not be saved, and the author would not find out."""
    if (version := getattr(component, "state_version", None)) is None:
        return
    expect(supports(component, VersionedState), "state_version needs migrate(state, version)")
    expect(type(version) is int and version >= 1, "state_version must be a whole number from 1")


@_checks("defaults", "learner")
def _defaults(subject: Subject, learner: Any) -> None:
    if not isinstance(learner.defaults, Mapping):
        return  # an option of that name
    for kind, spec in learner.defaults.items():
        usable = kind in ("tokenizer", "weighting", "kernel", "decision")
        expect(usable, f"a default {kind} would never be used")
        subject.registry.build(kind, spec)


@_checks(learning.CrossValidatingLearner, "learner")
def _cross_scores(subject: Subject, learner: Any) -> None:
    vectors, targets = sample_vectors(True)
    folds = np.where(np.arange(vectors.shape[0]) % 4, -1, 0)
    fast = learner.cross_scores(problem_for(subject, vectors, targets), folds, Context(jobs=1))
    slow = fitted(subject, vectors[folds < 0], targets[folds < 0]).scores(vectors[folds == 0])
    expect_finite(fast, slow.shape, "cross_scores")
    expect(
        np.abs(fast - slow).max() <= 0.05 * np.abs(slow).max(),
        "its scores are not those of a model fitted without the fold",
    )


@attrs.frozen
class _SharedWords:
    def text_block(self, left: Any, right: Any) -> np.ndarray:
        shared = [[len({*a.split()} & {*b.split()}) for b in right] for a in left]
        return np.array(shared, np.float32).reshape(len(left), len(right)) / 8


@_checks("takes_text_kernels", "learner")
def _text_kernels(_: Subject, learner: Any) -> None:
    if learner.takes_text_kernels:
        corpus = sample_corpus()
        targets = corpus.targets(corpus.categories)
        scorer = learner.fit(Problem(corpus.texts, targets, (_SharedWords(),), True), Context(1))
        expect(supports(scorer, learning.TextScorer), "on texts, fit must give a TextScorer")
        best = scorer.text_scores(corpus.texts).argmax(axis=1)
        expect(np.mean(best == targets.tocsr().indices) > 0.7, "it does not learn from easy texts")


@_checks(learning.UpdatingLearner, "learner")
def _update(subject: Subject, learner: Any) -> None:
    vectors, targets = sample_vectors(True)
    scorer = fitted(subject, vectors, targets)
    known = learner.coefficients(scorer)
    scores = scorer.scores(vectors)
    sums = dense(vectors @ known.weights) + known.biases
    expect(np.allclose(sums, scores, atol=1e-4), "its coefficients do not give its scores")
    is_new = np.zeros(targets.shape[1], bool)
    problem = problem_for(subject, vectors, targets)
    rehearsed = learner.update(problem, learning.Start(known, is_new, len(scores)), Context(jobs=1))
    expect(np.allclose(rehearsed.scores(vectors), scores, atol=1e-4), "rehearsing alone changes it")
    opposite = problem_for(subject, vectors, ~dense(targets).astype(bool))
    changed = learner.update(opposite, learning.Start(known, is_new, 0), Context(jobs=1))
    expect((changed.scores(vectors) * scores).sum() < 0, "it does not learn the new rows")


@_checks(learning.ShortlistScorer, "learner", of_scorer=True)
def _shortlist(_: Subject, scorer: Any) -> None:
    vectors = sample_vectors(True)[0]
    found = scorer.shortlist(vectors)
    scores = scorer.scores(vectors)
    expect((found.columns >= 0).any(axis=1).all(), "each document needs at least one category")
    listed = found.dense(found.columns >= 0)
    expect(same(found.dense()[listed], scores[listed]), "its scores differ from those of scores")
    own = scorer.category_scores(vectors, 0)
    expect_finite(own, (len(found),), "category_scores")
    expect(np.corrcoef(own, scores[:, 0])[0, 1] > 0.8, "category_scores does not follow scores")


@_checks(learning.ShortlistLearner, "learner")
def _cross_shortlists(subject: Subject, learner: Any) -> None:
    vectors, targets = sample_vectors(True)
    folds = np.arange(vectors.shape[0]) % 3 - 1
    # Held-out documents get wrong labels, which a model that had seen them would follow.
    wrong = np.where((folds == 0)[:, None], ~targets.toarray(), targets.toarray())
    found, changed = (
        learner.cross_shortlists(problem_for(subject, vectors, each), folds, Context(jobs=1))
        for each in (targets, wrong)
    )
    expect(len(found) == np.count_nonzero(folds >= 0), "it must list each held-out document")
    own = folds[folds >= 0] == 0
    expect(same(found[own].dense(), changed[own].dense()), "a fold's own labels move its scores")


@_checks(learning.DescribedScorer, "learner", of_scorer=True)
def _details(_: Subject, scorer: Any) -> None:
    vectors, targets = sample_vectors(True)
    details = scorer.details([f"term{column}" for column in range(vectors.shape[1])])
    valid = len(details) == targets.shape[1] and all(isinstance(x, Mapping) for x in details)
    expect(valid, "details must give a mapping for each category")


@_checks(learning.WeightedScorer, "learner", of_scorer=True)
def _term_weights(_: Subject, scorer: Any) -> None:
    vectors, targets = sample_vectors(True)
    weights = scorer.term_weights(0)
    expect_finite(weights, (vectors.shape[1],), "term_weights")
    sums = vectors @ np.asarray(weights)
    inside = targets.toarray()[:, 0]
    expect(sums[inside].mean() > sums[~inside].mean(), "the weights speak against the category")


@_checks(TextPassScorer, "learner", of_scorer=True)
def _text_pass(subject: Subject, _: Any) -> None:
    corpus = sample_corpus()
    tokenizer = subject.registry.build("tokenizer", DEFAULTS["tokenizer"])
    counted = count_terms(tokenizer, corpus.texts)
    counts = as_vectors(counted.matrix)
    weighting = subject.registry.build("weighting", DEFAULTS["weighting"])
    weigher = weighting.fit(TermStatistics.of(counts))
    vectors = as_vectors(weigher.transform(counts))
    scorer = fitted(subject, vectors, corpus.targets(corpus.categories))
    block = TermBlock(tokenizer, counted.terms, HiddenTerms(), counts.shape[1], weigher, 1.0)
    text_pass = scorer.text_pass([block])
    if text_pass is None:
        return
    text_pass = pickle.loads(pickle.dumps(text_pass))
    text_pass.start()
    scores = text_pass.scores(corpus.texts)
    if scores is None:
        return
    expect(same(scores, scorer.scores(vectors)), "it gives other scores than the scorer does")
    found, lengths = text_pass.counts(corpus.texts, 0)
    expect(same(dense(found), dense(counts)), "it counts other terms than the tokenizer gives")
    expect(same(lengths, counts.sum(axis=1)), "it gives a text the wrong number of terms")


@_checks(learning.CitingScorer, "learner", of_scorer=True)
def _training_rows(_: Subject, scorer: Any) -> None:
    valid = np.isin(scorer.training_rows, range(len(sample_corpus()))).all()
    expect(valid, "training_rows must be rows of the training data")


@_checks(learning.InfluenceScorer, "learner", of_scorer=True)
def _influences(_: Subject, scorer: Any) -> None:
    vectors = sample_vectors(True)[0]
    for vector in (vectors[[0]], blank(1, vectors)):
        expect_finite(scorer.influences(vector, 0), np.shape(scorer.training_rows), "influences")


@_checks(learning.DualScorer, "learner", of_scorer=True)
def _alphas(_: Subject, scorer: Any) -> None:
    shape = sample_vectors(True)[1].shape
    alphas = scorer.alphas(shape[0])
    expect_finite(alphas, shape, "alphas")
    expect(dense(alphas).min() >= 0, "alphas must not be negative")


@_checks(learning.CompressibleScorer, "learner", of_scorer=True)
def _compress(_: Subject, scorer: Any) -> None:
    vectors = sample_vectors(True)[0]
    before, after = (x.scores(vectors) for x in (scorer, scorer.compress(2.0, Context(jobs=1))))
    expect(np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.8, "its scores are lost")


@_checks(learning.PrunableScorer, "learner", of_scorer=True)
def _prune(subject: Subject, scorer: Any) -> None:
    vectors = sample_vectors(True)[0]
    usage = (vectors * vectors).mean(axis=0)
    costs = 10 * (np.arange(vectors.shape[1]) % 3)
    kept, small = scorer.prune(usage, costs, 0)
    expect(np.isin(np.flatnonzero(costs == 0), kept).all(), "it must keep the features that take 0")
    kept, small = scorer.prune(usage, costs, 1e9)
    after = subject.component.restore(small.state()).scores(vectors[:, kept])
    lost = np.corrcoef(scorer.scores(vectors).ravel(), after.ravel())[0, 1] < 0.95
    expect(not lost, "with room for everything, its scores are still lost")


@_checks(object, "weighting")
def _narrow(_: Subject, weighting: Any) -> None:
    counts = sample_counts(True)[0]
    weigher = weighting.fit(TermStatistics.of(counts))
    width = counts.shape[1]
    if supports(weigher, features.NarrowingWeigher):
        usage = weigher.usage(width)
        expect_finite(usage, (width,), "usage")
        columns = np.delete(np.arange(width), usage.argmin())
        narrow = weighting.restore(weigher.narrow(columns, width).state())
        whole: Any = weigher
        values = whole.transform(counts)[:, columns], narrow.transform(counts[:, columns])
        gap = abs(values[0] - values[1]).sum() / abs(values[0]).sum()
        expect(gap < 0.1, "without one term, the others get quite other values")


@_checks(object, "weighting")
def _grown(_: Subject, weighting: Any) -> None:
    counts = sample_counts(True)[0]
    half = counts.shape[0] // 2
    used = np.unique(counts[:half].indices)
    weigher = weighting.fit(TermStatistics.of(counts[:half][:, used]))
    if supports(weigher, features.GrowingWeigher):
        grown = weighting.restore(
            weigher.grown(used, half, TermStatistics.of(counts[half:])).state()
        )
        whole = weighting.fit(TermStatistics.of(counts))
        is_alike = np.allclose(
            dense(grown.transform(counts)), dense(whole.transform(counts)), atol=1e-3
        )
        expect(is_alike, "grown must weigh as if fitted to all the documents")


@_checks("takes_weights", "learner")
def _takes_weights(subject: Subject, learner: Any) -> None:
    vectors, targets = sample_vectors(True)
    weights = 1 + 5 * (np.arange(vectors.shape[0]) % 4 == 0)
    rows = np.repeat(np.arange(len(weights)), weights)
    targets = np.roll(targets.toarray(), 1, axis=0)  # wrong labels, so that every cost binds
    plain = problem_for(subject, vectors, targets)
    context = Context(jobs=1)
    weighted = learner.fit(attrs.evolve(plain, weights=weights.astype(float)), context)
    repeated = learner.fit(problem_for(subject, vectors[rows], targets[rows]), context)
    gap = np.abs(weighted.scores(vectors) - repeated.scores(vectors)).max()
    expect(not learner.takes_weights or gap < 0.05, "a weight is not as so many repeated rows")


@_checks(files.RecordReader, "reader")
def _read_records(subject: Subject, reader: Any) -> None:
    with Source(os.devnull) as source:
        records = [{"text": "Where is my parcel?", "label": "shipping"}] * 2
        texts = [each.text for each in reader.read_records(records, source, ReadOptions())]
    expect(texts == ["Where is my parcel?"] * 2, "read_records must give a document for each")


@_checks(files.SplittingReader, "reader")
def _read_piece(subject: Subject, reader: Any) -> None:
    assert subject.example is not None
    with Source(subject.example) as source:
        whole = [(x.id, x.text, list(x.labels)) for x in reader.read(source, ReadOptions())]
        options = ReadOptions(
            label_separator=source.layout.label_separator if source.layout else None
        )
    for size in (1, 100, 2**24):
        with Source(subject.example) as source:
            pieces = pickle.loads(pickle.dumps(list(reader.split(source, size))))
            found = []
        for piece in pieces:
            with Source(subject.example) as source:
                own = reader.read_piece(source, options, piece)
                found += [(x.id, x.text, list(x.labels)) for x in own]
        expect(not pieces or found == whole, "the pieces differ from the whole file's documents")


@_checks(learning.ShortlistDecision, "decision")
def _fit_shortlists(_: Subject, decision: Any) -> None:
    scores, truth = held_out(False)
    reordered = Shortlist.whole(scores).best(scores.shape[1])
    rules = (
        decision.fit_shortlists(reordered, sparse.csr_array(truth), False),
        decision.fit(scores, truth, False),
    )
    expect(same(*(rule.adjust(scores) for rule in rules)), "it learns another rule than fit does")


@_checks(object, "decision")
def _thresholds(_: Subject, decision: Any) -> None:
    scores, truth = held_out(False)
    adjusted = (rule := decision.fit(scores, truth, False)).adjust(scores)
    if supports(rule, learning.ThresholdRule):
        expect(same(scores - rule.thresholds, adjusted), "adjust must only subtract the thresholds")
    if supports(rule, learning.MovableRule):
        moved = decision.restore(rule.with_thresholds(np.ones(2, np.float32)).state())
        expect(same(moved.adjust(scores[:, :2]), scores[:, :2] - 1), "with_thresholds is not kept")


@_checks("needs_scores", "decision")
def _needs_scores(_: Subject, decision: Any) -> None:
    expect(decision.needs_scores in (True, False), "needs_scores must be true or false")


@_checks(executors.AdoptingExecutor, "executor")
def _adopt(_: Subject, executor: Any) -> None:
    expect(executor.adopt(object()) is None, "it adopts an object that it cannot know")


def _pair(_: None, number: int, __: Context) -> list[str]:
    return [str(number)] * 2


def _text_at(store: VectorStore, row: int, _: Context) -> str:
    return store.texts()[row]


@_checks(object, "executor")
def _keep(subject: Subject, executor: Any) -> None:
    with running(subject.registry, executor=executor, jobs=2) as context:
        if supports(context.pool, RemotePool):
            store = VectorStore(context.keep(_pair, None, [7, 8]), 0)  # which is reusable
            found = [list(context.map(_text_at, store, rows)) for rows in ([0, 3], [2])]
            expect(found == [["7", "8"], ["8"]], "kept results must work inside a shared object")


def _joined(mark: str, parts: list[Stored[list[str]]], _: Context) -> list[str]:
    return [part.get()[0] + mark for part in parts]


@_checks(object, "executor")
def _map_groups(subject: Subject, executor: Any) -> None:
    with running(subject.registry, executor=executor, jobs=2) as context:
        if supports(context.pool, GroupingPool):
            groups = context.map_groups(_joined, "!", context.keep(_pair, None, range(5)))
            found = sorted(each for group in groups for each in group)
            expect(found == [f"{n}!" for n in range(5)], "each task must be in exactly one group")
            memory = context.worker_memory
            expect(memory is None or memory > 0, "worker_memory must be some bytes, or None")
