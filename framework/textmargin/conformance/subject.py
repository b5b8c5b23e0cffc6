"""The component under test, the data that it is tried on, and checks that several kinds share."""

from __future__ import annotations

import copy
import inspect
import io
import random
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.registry import Registry
from textmargin.data.corpus import Corpus
from textmargin.data.vectors import as_vectors
from textmargin.features.extraction import count_terms, move_columns
from textmargin.model.container import read_archive, write_archive
from textmargin.runtime.files import PathLike

_TOPICS = {
    "farming": "wheat harvest barley tractor acres grain cattle rainfall",
    "money": "interest dollar bank inflation bonds credit lending currency",
    "sport": "goal league match striker coach stadium referee season",
}
_NEVER_SAVED = (
    "reader",
    "writer",
    "evaluator",
    "executor",
    "exporter",
    "sampler",
    "clusterer",
    "teacher",
)
_COMMON = "report week people large early again several country today figures"
ODD_TEXTS = [
    "",
    " \n",
    "Café, naïve; 2 + 2 = 4!",
    "किताब पानी",
    "今天天气很好",
    "a\nb\tc",
    "y" * 300,
]


class Fault(Exception):
    """What a check found."""


@attrs.frozen
class Subject:
    kind: str
    component: Any
    registry: Registry
    folder: Path
    example: PathLike | None

    def reloaded(self, value: Any) -> Any:
        """A state or component after a trip through a model file."""
        file = io.BytesIO()
        write_archive(file, {"value": value}, self.registry)
        return read_archive(file, "the saved state", self.registry)["value"]


Check = Callable[[Subject], None]


def expect(holds: object, fault: str) -> None:
    if not holds:
        raise Fault(fault)


def dense(values: Any) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def same(first: Any, second: Any) -> bool:
    """Equal, but for float32 rounding."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    first = dense(first)
    second = dense(second)
    if first.shape != second.shape:
        return False
    if first.dtype.kind == "f" and second.dtype.kind in "iuf":
        scale = float(np.abs(first).max(initial=1))
        return bool(np.allclose(first, second, rtol=0, atol=1e-4 * scale))
    return bool((first == second).all())


def expect_finite(values: Any, shape: tuple[int, ...], method: str) -> None:
    values = dense(values)
    expect(values.shape == shape, f"{method} gave the shape {values.shape}, not {shape}")
    expect(np.isfinite(values).all(), f"{method} gave NaN or infinity")


def expect_unchanged(use: Callable[..., Any], *arguments: Any) -> None:
    before = copy.deepcopy(arguments)
    use(*arguments)
    expect(same(before, arguments), "it changed its input")


def take(rows: Any, places: Any) -> Any:
    return [rows[place] for place in places] if isinstance(rows, list) else rows[np.array(places)]


def expect_rows_independent(use: Callable[[Any], Any], rows: Any) -> None:
    """`use` must give each row the same result, whichever rows are around it."""
    size = len(rows) if isinstance(rows, list) else rows.shape[0]
    whole = use(take(rows, range(size)))
    for places in (range(size)[::-1], [size - 1], [1], range(0, size, 3)):
        expect(
            same(take(whole, places), use(take(rows, places))),
            "a row's result depends on the other rows in its batch, or on their order",
        )


def options(subject: Subject) -> None:
    component = subject.component
    setter = inspect.getattr_static(type(component), "__setattr__")
    expect("frozen" in getattr(setter, "__name__", ""), "the class must be @attrs.frozen")
    if subject.kind in _NEVER_SAVED:
        return
    again = subject.reloaded(component)
    expect(
        attrs.astuple(again) == attrs.astuple(component),
        f"its options come back from a model file as {again!r}",
    )


def sample_corpus(multi_label: bool = False) -> Corpus:
    """Words drawn at random from three topics, so that any learner can tell them apart."""
    rng = random.Random(0)
    texts = []
    labels = []
    for row in range(72):
        topics = [list(_TOPICS)[row % 3]]
        if multi_label:
            topics = rng.sample(list(_TOPICS), rng.choice([0, 1, 1, 2]))
        words = rng.choices(_COMMON.split(), k=rng.randint(2, 5))
        for topic in topics:
            words += rng.choices(_TOPICS[topic].split(), k=rng.randint(5, 9))
        rng.shuffle(words)
        texts.append(" ".join(words))
        labels.append(topics)
    return Corpus(texts, labels)


class _Splitter:
    def tokens(self, text: str) -> list[str]:
        return text.split()


def sample_counts(multi_label: bool = False) -> tuple[sparse.csr_array, sparse.csc_array]:
    """The sample's term counts and targets."""
    corpus = sample_corpus(multi_label)
    counts = count_terms(_Splitter(), corpus.texts)
    matrix = move_columns(counts.matrix, np.argsort(np.argsort(counts.terms)), len(counts.terms))
    return matrix, corpus.targets(corpus.categories)


def sample_vectors(multi_label: bool = False) -> tuple[sparse.csr_array, sparse.csc_array]:
    """The sample's counts at unit length, and its targets."""
    counts, targets = sample_counts(multi_label)
    rows = counts.toarray()
    return as_vectors(rows / np.linalg.norm(rows, axis=1, keepdims=True)), targets


def blank(rows: int, like: sparse.csr_array) -> sparse.csr_array:
    """Documents with no known term."""
    return sparse.csr_array((rows, like.shape[1]), dtype=np.float32)
