"""Everything that trains a model. It runs in workers, on a copy of the labels."""

import functools
import itertools
import math
import pickle
import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

import attrs
import numpy as np

import textmargin as tm
from textmargin.sources import Annotator
from textmargin_plugins.web.labelling.hints import Hint, hint_for
from textmargin_plugins.web.labelling.standing import Labels
from textmargin_plugins.web.labelling.structure import Structure

_QUICK_LEARNER = "auto:seconds=2,kernels=false"
_PICKS = 24
_CURVE_POINTS = 6
_MIN_CHECKS = 5
# With fewer random picks, a flat curve is mostly chance.
_ENOUGH_CHECKS = 30
_SMALL_GAIN = 0.02
_MAX_CANDIDATES = 10_000
_MAX_CHARACTERS = 2_000_000
_MAX_EMBEDDED = 2000
_FEW_LABELS = 50
_MAX_DRAFTS = 10_000
_PERSON = Annotator()
_DRAFT = Annotator(kind="draft")
_JOBS = -2  # all the cores that this process may use but one, which is left for the page


@attrs.frozen
class Snapshot:
    """The labels at one moment."""

    labels: Mapping[int, Labels]
    checks: Mapping[int, Labels]
    categories: Mapping[str, str]
    """Those with none under them."""
    structure: Structure = attrs.Factory(Structure)
    drafts: Collection[int] = ()
    """The rows whose labels nobody has checked."""

    def category_rows(self) -> list[dict[str, str | None]]:
        """As a table for `categories`."""
        parents = self.structure.hierarchy.parents
        leaves = self.categories
        names = self.structure.hierarchy.in_order(leaves) if parents else leaves
        return [{"name": x, "description": leaves.get(x), "parent": parents.get(x)} for x in names]


@attrs.frozen(slots=False)
class Round:
    """A quick model, if one could be trained, and what it wants labelled."""

    pickled_model: bytes | None = None
    """Opening it would hold up the page, and most rounds end before it is needed."""
    picks: Sequence[int] = ()
    hints: Mapping[int, Hint | None] = attrs.Factory(dict)
    estimate: tm.Estimate | None = None

    @functools.cached_property
    def model(self) -> tm.Model | None:
        return None if self.pickled_model is None else pickle.loads(self.pickled_model)


Trend = Literal["too_early", "rising", "unclear", "flat", "draft"]


class Point(TypedDict):
    labels: int
    score: float


class Curve(TypedDict):
    points: list[Point]
    checks: int
    measure: str
    interval: tuple[float, float]
    """At 95 %, for the last point. For F1 it is rough, being that of a share of documents."""
    trend: Trend


@attrs.define
class ActiveLearner:
    texts: Sequence[str]
    layout: tm.Layout | None
    preset: str | None
    preset_settings: Mapping[str, Any]
    names_are_given: bool
    threads: Mapping[int, Sequence[str]] = attrs.Factory(dict)
    _model: tm.Model | None = None

    def round(
        self, snapshot: Snapshot, pool: np.ndarray, others: Sequence[int], seed: int
    ) -> Round:
        """Train, pick from `pool`, and give hints for the picks and for `others`."""
        training = self._training_labels(snapshot)
        self._model = model = self._quick_model(training, snapshot.categories, self._quick())
        rows = self._candidates(pool, seed)
        checked = {row: names for row, names in training.items() if row not in snapshot.drafts}
        texts = [self.texts[row] for row in (*rows, *checked)]
        labels = [*itertools.repeat(None, len(rows)), *map(list, checked.values())]
        corpus = tm.Corpus(texts, labels, blank_labels="unlabelled")
        picks = []
        if rows:
            # Without labels the model knows only names, and typical texts teach more than doubts.
            found = tm.suggest(corpus, model if training else None, _PICKS, seed=seed, jobs=_JOBS)
            picks = [rows[position] for position in found]
        # Only the first few are seen before the next round, and a batch ends with its rare kinds.
        random.Random(seed).shuffle(picks)
        hints = {row: hint_for(model, self.texts[row]) for row in (*picks, *others)}
        if model is None:
            return Round(None, picks, hints)
        estimate = None if snapshot.drafts else model.info()["estimate"]
        return Round(pickle.dumps(model), picks, hints, estimate)

    def curve(self, snapshot: Snapshot) -> Curve | None:
        """The last round's method on ever more of the labels, all judged on the random picks."""
        training = list(self._training_labels(snapshot).items())
        if self._model is None or not training or len(snapshot.checks) < _MIN_CHECKS:
            return None
        several = any(len(names) > 1 for names in snapshot.labels.values())
        texts = [self.texts[row] for row in snapshot.checks]
        truth = list(snapshot.checks.values())
        points = []
        method = {"config": self._model.config}
        right: list[list[bool]] = []
        # More of a draft is not more labelling, so only the last point would say anything.
        is_draft = 2 * sum(row in snapshot.drafts for row, _ in training) > len(training)
        steps = range(_CURVE_POINTS if is_draft else 1, _CURVE_POINTS + 1)
        for size in sorted({math.ceil(len(training) * step / _CURVE_POINTS) for step in steps}):
            model: tm.Model | None = self._model
            if size < len(training):
                some = dict(training[:size])
                model = self._quick_model(some, snapshot.categories, method)
                # So few texts may have no pair of words in common, which that method needs.
                model = model or self._quick_model(some, snapshot.categories, self._quick())
            if model is not None:
                predicted = model.predict(texts, _JOBS)
                right.append([set(x) == set(y) for x, y in zip(predicted, truth, strict=True)])
                score = _f1(predicted, truth) if several else sum(right[-1]) / len(truth)
                points.append(Point(labels=size, score=score))
        return Curve(
            points=points,
            checks=len(truth),
            measure="micro_f1" if several else "accuracy",
            interval=_wilson(points[-1]["score"], len(set(self._families(snapshot.checks)))),
            trend="draft" if is_draft else trend_of([point["score"] for point in points], right),
        )

    def audit(self, snapshot: Snapshot) -> list[tuple[int, list[str]]]:
        """The likely mistakes, each with the labels that the other documents suggest."""
        rows = list(snapshot.labels)
        corpus = self._corpus(snapshot.labels)
        suspects = tm.audit(corpus, top=len(rows), jobs=_JOBS, **self._quick())
        return [(rows[each["row"]], each["suggested"]) for each in suspects]

    def train(self, snapshot: Snapshot, path: Path) -> tm.Estimate | None:
        """As `textmargin train` would on the output, the random picks included."""
        documents = (
            tm.Document(
                str(row + 1),
                text,
                snapshot.labels.get(row, ()),
                labelled=row in snapshot.labels,
                annotator=_DRAFT if row in snapshot.drafts else _PERSON,
            )
            for row, text in enumerate(self.texts)
        )
        corpus = tm.Corpus.from_documents(documents, blank_labels="unlabelled")
        corpus.layout = self.layout
        corpus.threads = dict(self.threads)
        named = snapshot.category_rows() if self.names_are_given else None
        order = snapshot.structure.order or None
        model = tm.train(corpus, preset=self.preset, categories=named, order=order, jobs=_JOBS)
        model.save(path)
        return model.info()["estimate"]

    def split(self, rows: Sequence[int]) -> dict[str, list[int]]:
        """The rows of each of two groups, under its name."""
        embedder = self.preset_settings.get("embedder")
        found = tm.discover([self.texts[row] for row in rows], 2, embedder=embedder, jobs=_JOBS)
        return {x["name"]: [rows[int(n) - 1] for n in x["ids"]] for x in found.groups}

    def _candidates(self, pool: np.ndarray, seed: int) -> list[int]:
        """Few enough that a round takes seconds; the next round looks at others."""
        if "embedder" in self.preset_settings:  # the same each time, since embeddings are cached
            return pool[:_MAX_EMBEDDED].tolist()
        rows = np.random.default_rng(seed).permutation(pool)[:_MAX_CANDIDATES].tolist()
        ends = np.cumsum([len(self.texts[row]) for row in rows])
        return rows[: max(int(np.searchsorted(ends, _MAX_CHARACTERS)), 2 * _PICKS)]

    def _quick(self) -> dict[str, Any]:
        has_own = self.preset_settings.get("learner", "auto") != "auto"
        has_own = has_own or "kernel" in self.preset_settings
        # Fine-tuning takes minutes, so only the Train button does it.
        method = {
            k: x
            for k, x in self.preset_settings.items()
            if k not in ("summary", "learners", "finetuner")
        }
        return {"config": method, "learner": None if has_own else _QUICK_LEARNER}

    def _training_labels(self, snapshot: Snapshot) -> dict[int, Labels]:
        """All but the random picks and their families. A large draft is sampled."""
        spare = set([row for row in snapshot.labels if row in snapshot.drafts][_MAX_DRAFTS:])
        labels = {row: names for row, names in snapshot.labels.items() if row not in spare}
        if not snapshot.checks:
            return labels
        family_of = dict(zip(labels, self._families(labels), strict=True))
        held_out = {family_of[row] for row in snapshot.checks}
        return {row: names for row, names in labels.items() if family_of[row] not in held_out}

    def _families(self, labels: Mapping[int, Labels]) -> list[int]:
        return tm.families(self._corpus(labels))

    def _corpus(self, labels: Mapping[int, Labels]) -> tm.Corpus:
        corpus = tm.Corpus([self.texts[row] for row in labels], list(labels.values()))
        corpus.threads = {
            n: self.threads[row] for n, row in enumerate(labels) if row in self.threads
        }
        return corpus

    def _quick_model(
        self, labels: Mapping[int, Labels], named: Mapping[str, str], method: Mapping[str, Any]
    ) -> tm.Model | None:
        if not _differ([*labels.values(), *((name,) for name in named)]):
            return None
        corpus = self._corpus(labels)
        if not corpus.categories:  # the words of the names are a start
            corpus = tm.Corpus([*corpus.texts, *named], [*corpus.labels, *named])
        try:
            return tm.train(corpus, categories=named or None, exemplars=0, jobs=_JOBS, **method)
        except tm.DataError:  # as when no word is frequent enough yet for the preset
            if len(labels) > _FEW_LABELS:
                raise
            return None


def _differ(labels: Iterable[Labels]) -> bool:
    return len(set(map(frozenset, labels))) > 1


def trend_of(scores: Sequence[float], right: Sequence[Sequence[bool]]) -> Trend:
    """Of a curve's points, given which of the random picks each one's model got right."""
    if len(right[-1]) < _ENOUGH_CHECKS or len(scores) < _CURVE_POINTS // 2:
        return "too_early"
    halfway = (len(scores) - 1) // 2
    if scores[-1] - scores[halfway] <= _SMALL_GAIN:
        return "flat"
    has_gained_lately = scores[-1] - scores[-3] > _SMALL_GAIN / 2
    is_beyond_chance = tm.sign_test(right[-1], right[halfway])["p_value"] < 0.1
    return "rising" if has_gained_lately and is_beyond_chance else "unclear"


def _f1(predicted: list[list[str]], truth: list[Labels]) -> float:
    hits = sum(len(set(x) & set(y)) for x, y in zip(predicted, truth, strict=True))
    total = sum(map(len, (*predicted, *truth)))
    return 2 * hits / total if total else 1.0


def _wilson(share: float, size: int) -> tuple[float, float]:
    from scipy.stats import binomtest  # slow to load, and the server's process never needs it

    low, high = binomtest(round(share * size), size).proportion_ci(method="wilson")
    return float(low), float(high)
