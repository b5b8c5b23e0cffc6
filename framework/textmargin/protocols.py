"""What each kind of component must do.

A component is a frozen attrs class whose fields are its options. Those that learn return a
separate fitted object, whose `state()` goes into the model file and comes back to `restore`.
Optional members are described in each docstring.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from textmargin.contracts.problem import Counts, Problem, TermStatistics
from textmargin.data.outcome import Outcome
from textmargin.runtime.context import Context, Held, progress

if TYPE_CHECKING:
    from textmargin.components.config import Config
    from textmargin.data.corpus import Document
    from textmargin.inputs.source import ReadOptions, Source
    from textmargin.training.trainer import Trainer

__all__ = [
    "BlockKernel",
    "Context",
    "Counts",
    "Decision",
    "DotKernel",
    "Embedder",
    "Evaluator",
    "Executor",
    "Held",
    "Kernel",
    "Learner",
    "Outcome",
    "Pool",
    "Problem",
    "Reader",
    "Rule",
    "Scorer",
    "Selector",
    "State",
    "Stored",
    "TermStatistics",
    "Tokenizer",
    "Tuner",
    "Weigher",
    "Weighting",
    "progress",
]

T_co = TypeVar("T_co", covariant=True)

State: TypeAlias = Mapping[str, Any]
"""JSON values, numeric arrays, CSR matrices and registered components, in lists and dicts."""


class Reader(Protocol):
    """Turns a file into documents."""

    def sniff(self, source: Source, /) -> float:
        """From 0 to 1, how surely the source is in this format. The surest reader reads it."""

    def read(self, source: Source, options: ReadOptions, /) -> Iterator[Document]:
        """Every document in order, or a `DataError` that names the place."""


class Tokenizer(Protocol):
    """Splits a text into terms.

    Optional: `min_df`, the fewest training documents that a term must be in;
    `count(texts) -> Counts`, a faster way to the same terms; `why_empty(texts) -> str`, the
    filter that left these texts without a term.
    """

    def tokens(self, text: str, /) -> Iterable[str]:
        """The terms of a text, repeats included."""


class Embedder(Protocol):
    """Turns texts into dense vectors, with nothing learnt from the training data.

    Optional: `pinned()`, a copy whose options identify its weights, for the model file.
    """

    def embed(self, texts: Sequence[str], context: Context, /) -> np.ndarray:
        """A row for each text."""


class Selector(Protocol):
    """Chooses the terms to keep."""

    def select(
        self, counts: sparse.csr_array, targets: sparse.csc_array, context: Context, /
    ) -> np.ndarray | list[np.ndarray]:
        """The columns to keep; or a list of them for each category, which then trains apart."""


class Weigher(Protocol):
    """A fitted weighting."""

    def transform(self, counts: sparse.csr_array, /) -> sparse.csr_array:
        """Vectors of the same shape. `counts` must not be changed."""

    def state(self) -> State: ...


class Weighting(Protocol):
    """Turns term counts into vectors."""

    def fit(self, statistics: TermStatistics, /) -> Weigher: ...

    def restore(self, state: State, /) -> Weigher: ...


class DotKernel(Protocol):
    """A kernel that is a function of dot products.

    Optional, for any kernel: `dimension(n_features)`, of its feature space, for the VC bound.
    """

    def from_dots(
        self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray, /
    ) -> np.ndarray:
        """Kernel values. The squared lengths broadcast against `dots`; change none of them."""


class BlockKernel(Protocol):
    """Any other kernel."""

    def block(self, left: sparse.csr_array, right: sparse.csr_array, /) -> np.ndarray:
        """The kernel value of each left row with each right row."""


Kernel: TypeAlias = DotKernel | BlockKernel


class Scorer(Protocol):
    """A fitted learner.

    Optional: `details(terms) -> list[dict]`, facts about each category for `info`;
    `term_weights(category) -> array`, how much each feature speaks for a category;
    `training_rows`, the training documents that it refers to, and
    `influences(vector, category) -> array`, what each of those adds to a score;
    `alphas(n_documents)`, the dual weights, sparse, training documents by categories;
    `compress(ratio, context) -> Scorer`, a faster approximation.
    """

    def scores(self, vectors: sparse.csr_array, /) -> np.ndarray:
        """Documents by categories; positive means in. Several threads may call it at once."""

    def state(self) -> State: ...


class Learner(Protocol):
    """Learns to score vectors.

    Optional: `defaults`, a class-level mapping of the `weighting` and `kernel` specs to use when
    the user names none (only a learner that names a kernel there is given any);
    `cross_scores(problem, folds, context) -> array`, a faster way to score each document whose
    fold is not -1 by a model trained without that fold.
    """

    def fit(self, problem: Problem, context: Context, /) -> Scorer: ...

    def restore(self, state: State, /) -> Scorer:
        """Raises ValueError for a state whose parts do not fit together."""


class Tuner(Protocol):
    """A learner that chooses the other components, by trying them on the training data."""

    def plan(self, trainer: Trainer, config: Config, /) -> Config:
        """`config` with an ordinary learner, and whatever else the user left open, filled in."""


class Rule(Protocol):
    """A fitted decision."""

    def adjust(self, scores: np.ndarray, /) -> np.ndarray:
        """Scores moved so that the positive ones are the labels. Rows must not affect others."""

    def state(self) -> State: ...


class Decision(Protocol):
    """Decides where each category begins.

    Optional: `needs_scores = True`, to have training make out-of-fold scores.
    """

    def fit(self, scores: np.ndarray, truth: np.ndarray, single_label: bool, /) -> Rule:
        """From out-of-fold scores and the true labels; they have no rows if none were made."""

    def restore(self, state: State, /) -> Rule: ...


class Evaluator(Protocol):
    """Measures quality."""

    def measure(self, outcome: Outcome, /) -> Mapping[str, Any]:
        """Part of the report; the parts of all evaluators are merged key by key."""


class Stored(Protocol[T_co]):
    """A result that may be on another machine."""

    def get(self) -> T_co: ...


class Pool(Protocol):
    """A running executor.

    Optional: `keep`, with the arguments of `map`, yielding a `Stored` for each task. A pool that
    has it must make those work inside the `shared` and `tasks` of later calls, and should send an
    object whose class has `reusable = True` to each process only once.
    """

    def map(
        self,
        function: Callable[[Any, Any, Context], Any],
        shared: Any,
        tasks: Sequence[Any],
        context: Context,
        /,
    ) -> Iterator[Any]:
        """`function(shared, task, worker_context)` for each task, in order."""


class Executor(Protocol):
    """A place to run work.

    Optional: a class method `adopt(value)`, which gives an executor if the user passed another
    library's object that it knows, such as a cluster's client, and otherwise None.
    """

    def start(
        self, context: Context, plugins: Mapping[str, str], /
    ) -> AbstractContextManager[Pool]:
        """`plugins` has the version of each distribution that the work needs."""
