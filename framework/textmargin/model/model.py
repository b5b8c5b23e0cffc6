"""A trained model, as users see it."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.registry import Registry
from textmargin.contracts.config import Config
from textmargin.contracts.learning import DualScorer
from textmargin.data.cells import cell_text
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.data.labels import Schema
from textmargin.data.layout import Layout
from textmargin.data.shortlist import Shortlist, as_shortlist
from textmargin.errors import ConfigError, PluginError, listed, unknown_name, warn
from textmargin.features.extraction import Shared, cells_of
from textmargin.features.values import encode_values
from textmargin.io.batching import BATCH_CHARACTERS
from textmargin.io.rows import are_rows, column_key
from textmargin.model.attribution import WordWeight, word_weights
from textmargin.model.description import ModelInfo, describe_model, describe_stored
from textmargin.model.old_pickles import up_to_date
from textmargin.model.persistence import load_pipelines, read_pipelines, write_pipelines
from textmargin.model.pipeline import Pipeline
from textmargin.model.predictions import Predictions, join_predictions
from textmargin.model.summary import model_html
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import progress
from textmargin.runtime.files import PathLike, atomic_write, check_kind
from textmargin.runtime.machine import parse_size, resolve_jobs

_BATCH_CELLS = 8_000_000
_BATCH_DOCUMENTS = 10_000
_RATIO = 10.0


@attrs.frozen(eq=False, repr=False)
class Model:
    """Made by `train` or `load`. It never changes, and several threads may use it at once.

    Methods take a `Corpus`, texts, one text, a data frame, a list of dictionaries from column to
    value, or a matrix if the model was trained on vectors.
    """

    pipeline: Pipeline = attrs.field(converter=up_to_date)
    """The fitted parts, for textmargin's own use; they may change in any release."""
    _others: Sequence[Pipeline] = ()

    @property
    def targets(self) -> dict[str, Model]:
        """A model for each target, if it has several. Its other members describe the first."""
        pipelines = self._pipelines if self._others else []
        return {str(pipeline.target): Model(pipeline) for pipeline in pipelines}

    @property
    def _pipelines(self) -> list[Pipeline]:
        return [self.pipeline, *self._others]

    @property
    def _first(self) -> Model:
        return Model(self.pipeline) if self._others else self

    @property
    def target(self) -> str | None:
        """The column that it predicts, if that was named as a target."""
        return self.pipeline.target

    @property
    def schema(self) -> Schema:
        """The categories, any tree or order, and how many labels a document gets."""
        return self.pipeline.schema

    @property
    def name(self) -> str | None:
        """The file that it was loaded from."""
        return self.pipeline.name

    @property
    def registry(self) -> Registry:
        """Where its components came from."""
        return self.pipeline.registry

    @property
    def has_text_pass(self) -> bool:
        """Whether every target goes from texts to scores in one compiled pass."""
        return all(each.text_pass is not None for each in self._pipelines)

    def warm_up(self) -> None:
        """Load any compiled pass now, and not once enough texts have been asked about."""
        for each in self._pipelines:
            if each.text_pass is not None:
                each.text_pass.start()

    def word_weights(
        self, document: Corpus, categories: Sequence[str], top: int
    ) -> list[list[WordWeight]]:
        """For each category, how far its score for one document falls without each word."""
        features = self.pipeline.featurizer.extract(document, 1)
        columns = [self.schema.column(name) for name in categories]
        return word_weights(self.pipeline, features, columns, top)

    def only(self, targets: str | Sequence[str] | None) -> Model:
        """With the targets that are named, in that order. With none named, it is unchanged."""
        if not targets:
            return self
        known = {each.target: each for each in self._pipelines if each.target is not None}
        pipelines = []
        for name in [targets] if isinstance(targets, str) else targets:
            key = column_key(str(name), known)
            if key is None:
                raise unknown_name("target", str(name), known)
            pipelines.append(known[key])
        return model_of(pipelines)

    def path(self, category: str) -> list[str]:
        """The names from the root of the hierarchy down to a category."""
        schema = self.pipeline.schema
        return schema.path(schema.column(category))

    @property
    def config(self) -> Config:
        """The method that it was trained with."""
        return self.pipeline.config

    @property
    def categories(self) -> list[str]:
        """The names, in the order of every matrix's columns."""
        return self.pipeline.schema.names

    @property
    def single_label(self) -> bool:
        """Whether every prediction is exactly one label."""
        return self.pipeline.schema.single

    @property
    def calibrated(self) -> bool:
        """Whether probabilities were fitted on out-of-fold scores."""
        return self.pipeline.answerer.calibration is not None

    @property
    def layout(self) -> Layout | None:
        """The columns that it was trained on, to give to `read` as `remembered`."""
        return self.pipeline.facts.layout

    @property
    def columns(self) -> list[str]:
        """The columns that it reads beside the text, to give to `read` as `columns`."""
        return list(dict.fromkeys(x for each in self._pipelines for x in each.featurizer.columns))

    @property
    def batch_size(self) -> int:
        """How many documents to pass at a time to keep memory small."""
        dense = (each for each in self._pipelines if not each.scoring.gives_shortlists)
        width = sum(len(each.schema.names) for each in dense)
        return max(min(_BATCH_CELLS // max(width, 1), _BATCH_DOCUMENTS), 1)

    def predict(self, documents: Any, jobs: int | None = None, **columns: Any) -> list[list[str]]:
        """The labels of each document."""
        texts = [documents] if type(documents) is str else documents
        if (
            type(texts) is list
            and not columns
            and (len(texts) == 1 or len(texts) <= self.batch_size)
        ):
            if jobs is not None:
                resolve_jobs(jobs)  # a wrong one is refused on either path
            if labels := self.pipeline.best_labels(texts):
                return labels
        batches = self._first.batches(self.corpus(documents, **columns), jobs)
        return [labels for batch in batches for labels in batch.labels]

    def scores(self, documents: Any, jobs: int | None = None, **columns: Any) -> np.ndarray:
        """Documents by categories; a positive score means in the category."""
        empty = np.zeros((0, len(self.categories)), np.float32)
        batches = self._first.batches(self.corpus(documents, **columns), jobs)
        return np.vstack([empty, *(batch.scores for batch in batches)])

    def top(
        self, documents: Any, count: int = 5, jobs: int | None = None, **columns: Any
    ) -> list[list[tuple[str, float]]]:
        """For each document, its `count` best categories with their scores, the best first."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise ConfigError(f"count must be a whole number, 1 or more, not {count!r}")
        batches = self._first.batches(self.corpus(documents, **columns), jobs)
        return [pairs for batch in batches for pairs in batch.top(count)]

    def probabilities(self, documents: Any, jobs: int | None = None, **columns: Any) -> np.ndarray:
        """Documents by categories."""
        batches = self._first.batches(self.corpus(documents, **columns), jobs)
        return np.vstack([np.zeros((0, len(self.categories))), *(x.probabilities for x in batches)])

    def classify(self, documents: Any, jobs: int | None = None, **columns: Any) -> Predictions:
        """Labels, scores, probabilities and flags, from one pass."""
        corpus = self.corpus(documents, **columns)
        batches = self.batches(corpus, jobs)
        if not len(corpus):
            predictions = self.decide(np.zeros((0, len(self.categories)), np.float32))
            targets = {name: model.classify([]) for name, model in self.targets.items()}
            predictions = attrs.evolve(predictions, ids=[], targets=targets)
        elif len(list(_spans(corpus, self.batch_size))) == 1:
            (predictions,) = batches
        else:
            predictions = join_predictions(batches, corpus.ids)
        if hasattr(documents, "iloc"):  # with pandas' own index, they line up with the user's rows
            return predictions._with(index=documents.index)
        return predictions

    def batches(self, documents: Any, jobs: int | None = None) -> Iterator[Predictions]:
        """Like `classify`, for a few documents at a time and in their order, in little memory."""
        corpus = self.corpus(documents)
        jobs = resolve_jobs(jobs)
        self._warn_of_absent_columns(corpus)
        if len(corpus) == 1 or len(spans := list(_spans(corpus, self.batch_size))) == 1:
            yield self._classify_batch(corpus, jobs)
            return
        with progress("predicting" if spans else "", len(corpus)) as advance:
            for rows in spans:
                yield self._classify_batch(corpus.subset(rows), jobs)
                advance(len(rows))

    def _classify_batch(self, corpus: Corpus, jobs: int) -> Predictions:
        if not self._others:
            return self.pipeline.classify(self.pipeline.features(corpus, jobs), corpus.ids, jobs)
        shared: Shared = []
        targets = {
            str(each.target): each.classify(each.features(corpus, jobs, shared), corpus.ids, jobs)
            for each in self._pipelines
        }
        return attrs.evolve(next(iter(targets.values())), targets=targets)

    def corpus(self, documents: Any, **columns: Any) -> Corpus:
        """The documents as it will see them.

        Rows are read by the columns that it was trained on, unless `text_column` names others.
        """
        if unknown := columns.keys() - {"text_column"}:
            raise unknown_name("setting", min(unknown), ["text_column", "jobs"])
        if isinstance(documents, Corpus) or not are_rows(documents):
            if columns:
                raise ConfigError("text_column is for a data frame, or a list of dictionaries")
            return as_corpus(documents)
        from textmargin.io.reading import Reading  # slow to load, and plain texts do without it

        how: dict[str, Any] = {"remembered": self.layout, "wanted": self.columns, "labelled": False}
        return Reading(documents, registry=self.pipeline.registry, **how, **columns).corpus()

    def unknown_values(self, documents: Any) -> dict[str, list[str]]:
        """For each feature column, the values that it never saw, which count for nothing."""
        corpus = self.corpus(documents)
        found = dict[str, set[str]]()
        for own in (x for each in self._pipelines for x in each.featurizer.extractors):
            if own.block.holds_values:
                cells = cells_of(own.block, corpus)
                sizes = np.diff(encode_values(cells, own.index, own.knots, own.width).indptr)
                unknown = {cell_text(cells[row]) for row in np.flatnonzero(sizes == 0)}
                found[str(own.block.column)] = unknown & found.get(str(own.block.column), unknown)
        return {column: sorted(values) for column, values in found.items() if values}

    def _warn_of_absent_columns(self, corpus: Corpus) -> None:
        names = (x.column for own in self._pipelines for x in own.method.features if x.holds_values)
        if absent := [repr(name) for name in dict.fromkeys(names) if name not in corpus.columns]:
            warn(
                f"the model also reads the column {listed(absent)}, which these documents lack, "
                "so it counts as missing"
            )

    def decide(self, raw_scores: np.ndarray | Shortlist) -> Predictions:
        """The answers for a learner's own scores, such as those of `Trainer.held_out`."""
        answerer = self.pipeline.answerer
        return Predictions(answerer, answerer.adjust(as_shortlist(raw_scores)))

    def vectors(self, documents: Any) -> sparse.csr_array:
        """The features of each document, as the learner saw them."""
        featurizer = self.pipeline.featurizer
        heads = self.pipeline.scoring.heads
        extractors = featurizer.extractors
        if len(heads) != 1 or not extractors:
            cause = "selects terms per category" if extractors else "has a kernel on raw text"
            raise ConfigError(f"this model {cause}, so it has no one vector")
        vectors = heads[0].inputs(featurizer.extract(self.corpus(documents), resolve_jobs(None)))
        used = extractors[0].used_columns
        if used is None or len(extractors) > 1 or heads[0].views[0].columns is not None:
            return vectors
        kept = vectors[:, :-1]  # users know these columns by the numbers that they gave them
        shape = kept.shape[0], extractors[0].given_width
        return sparse.csr_array((kept.data, used[kept.indices], kept.indptr), shape)

    def alphas(self) -> np.ndarray:
        """Each training document's greatest dual weight; zeros if the learner has none."""
        greatest = np.zeros(size := self.pipeline.scoring.documents)
        for head in self.pipeline.scoring.heads:
            if supports(head.scorer, DualScorer):
                alphas = sparse.csr_array(head.scorer.alphas(size))
                greatest = np.maximum(greatest, alphas.max(axis=1).toarray().ravel())
        return greatest

    def components(self) -> list[Any]:
        """Every component that it was trained with."""
        return [part for each in self._pipelines for part in each.method.components()]

    def compress(
        self,
        ratio: float = _RATIO,
        jobs: int | None = None,
        *,
        size: int | str | None = None,
        drop_aim: bool = False,
    ) -> Model:
        """A smaller model that predicts nearly the same.

        A kernel model gets `ratio` times fewer vectors, and a linear one a file that much smaller.
        Or `size`, such as "2MB", is the most that the file may take. A precision or a recall would
        no longer hold, so a model that has one needs `drop_aim`, and then `calibrate`.
        """
        from textmargin.model.compression import compress

        if not ratio > 1:
            raise ConfigError(f"ratio must be above 1, not {ratio}")
        if size is not None and ratio != _RATIO:
            raise ConfigError("give either a ratio or a size, not both")
        limit = None if size is None else parse_size(size, "the limit")
        share = None if limit is None else limit // len(self._pipelines)
        small = [compress(each, ratio, share, drop_aim, jobs) for each in self._pipelines]
        return self if small == self._pipelines else model_of(small)

    def info(self) -> ModelInfo:
        """What `textmargin info --json` prints."""
        return describe_model(self._pipelines)

    def save(self, path: PathLike, registry: Registry | None = None) -> None:
        """Write the model file; a failure leaves any earlier file whole."""
        check_kind(path, "model")
        with atomic_write(path) as file:
            write_pipelines(self._pipelines, file, registry or self.pipeline.registry)
        if stored := list(filter(None, map(describe_stored, self._pipelines))):
            warn(f"{path} holds {' and '.join(stored)}, so keep it as private as they are")

    def export(self, path: PathLike) -> None:
        """Write it in the format that the path's ending names, such as "model.onnx"."""
        registry = self.pipeline.registry
        ending = os.path.splitext(path)[1].lower()
        names = {f".{entry.name.lower()}": entry.name for entry in registry.entries("exporter")}
        if ending not in names:
            known = " or ".join(names) or "an exporter's name"
            raise ConfigError(f"{path} names no format to export to; end it with {known}")
        targets = [
            {**each.state(), "sums": each.scoring.coding and each.scoring.coding.terms}
            for each in self._pipelines
        ]
        content = registry.build("exporter", names[ending]).export(targets, registry)
        with atomic_write(path) as file:
            file.write(content)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model file, which every later release opens."""
        content = io.BytesIO()
        registry = self.pipeline.registry
        try:
            write_pipelines(self._pipelines, content, registry)
        except PluginError:  # it has a component that a model file cannot hold
            return Model, (self.pipeline, self._others)
        return unpickle, (content.getvalue(), registry)

    def __repr__(self) -> str:
        pipeline = self.pipeline
        if self._others:
            return f"<Model of the targets {listed(list(self.targets))}>"
        return (
            f"<Model: {pipeline.registry.spec(self.config.learner)}, {len(self.categories):,} "
            f"categories, trained on {pipeline.facts.documents:,} documents>"
        )

    def _repr_html_(self) -> str:
        return model_html(self.info())


def load(path: PathLike, registry: Registry | None = None) -> Model:
    """Open a model file. Nothing in it is run."""
    if not isinstance(path, str | os.PathLike):
        raise ConfigError(f"load takes the path of a model file, not a {type(path).__name__}")
    pipelines = load_pipelines(path, registry or Registry.discover())
    return model_of([attrs.evolve(pipeline, name=os.fspath(path)) for pipeline in pipelines])


def model_of(pipelines: Sequence[Pipeline]) -> Model:
    return Model(pipelines[0], pipelines[1:])


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        cure = "; open it with textmargin.load" if isinstance(model, str | os.PathLike) else ""
        raise ConfigError(f"model must be a Model, not a {type(model).__name__}{cure}")


def unpickle(content: bytes, registry: Registry) -> Model:
    """Users' pickles name this function, so it must keep its name and module."""
    return model_of(read_pipelines(io.BytesIO(content), "the pickled model", registry))


def _spans(corpus: Corpus, size: int) -> Iterator[range]:
    """Batches of at most `size` documents; fewer if they are long."""
    if len(corpus) == 1:
        yield range(1)
        return
    ends = np.cumsum([0, *map(len, corpus.texts)])
    start = 0
    while start < len(corpus):
        fitting = int(np.searchsorted(ends, ends[start] + BATCH_CHARACTERS, side="right")) - 1
        end = min(max(fitting, start + 1), start + size)
        yield range(start, end)
        start = end
