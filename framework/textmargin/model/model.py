"""A trained model, as users see it."""

from __future__ import annotations

import functools
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.registry import Registry
from textmargin.contracts.config import Config
from textmargin.contracts.features import Embedder
from textmargin.contracts.learning import DualScorer
from textmargin.data.access import Access, Lock
from textmargin.data.cells import cell_text
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.data.label_map import LabelMap
from textmargin.data.labels import Schema
from textmargin.data.layout import Layout
from textmargin.data.predictions import Predictions
from textmargin.data.shortlist import Shortlist, as_shortlist
from textmargin.errors import ConfigError, PluginError, listed, unknown_name, warn
from textmargin.features.extraction import cells_of
from textmargin.features.sharing import Shared
from textmargin.features.values import encode_values
from textmargin.io.batching import BATCH_CHARACTERS
from textmargin.io.rows import are_rows, column_key
from textmargin.model.attribution import WordWeight, word_weights
from textmargin.model.description import ModelInfo, describe_model, describe_stored
from textmargin.model.explaining import Explanation, explain_target, heaviest_terms
from textmargin.model.facts import TrainingSummary
from textmargin.model.old_pickles import up_to_date
from textmargin.model.persistence import load_pipelines, read_pipelines, version_of, write_pipelines
from textmargin.model.pipeline import Pipeline
from textmargin.model.predictions import ModelPredictions, join_predictions
from textmargin.model.recalibration import Aims, recalibrated, without_aims
from textmargin.model.reference import Reference, Signs
from textmargin.runtime.abilities import supports
from textmargin.runtime.access import access_of
from textmargin.runtime.context import progress
from textmargin.runtime.files import PathLike, atomic_write, check_kind
from textmargin.runtime.machine import parse_size, resolve_jobs

_BATCH_CELLS = 8_000_000
_BATCH_DOCUMENTS = 10_000
_RATIO = 10.0


@attrs.frozen(eq=False, repr=False, init=False)
class Model:
    """Made by `train` or `load`. It never changes, and several threads may use it at once.

    Methods take a `Corpus`, texts, one text, a data frame, a list of dictionaries from column to
    value, or a matrix if the model was trained on vectors. If it has several targets, a member
    that is about one describes the first.
    """

    _pipelines: Mapping[str | None, Pipeline]
    _first: Pipeline
    _reads_only_text: bool
    _version: Callable[[], str]

    def __init__(self, *pipelines: Pipeline, version: Callable[[], str] | None = None) -> None:
        current = up_to_date(pipelines)
        self.__attrs_init__(
            pipelines={each.target: each for each in current},
            first=current[0],
            reads_only_text=not any(each.featurizer.columns for each in current),
            version=version or functools.cache(lambda: version_of(_as_file(current))),
        )

    @staticmethod
    def of_targets(models: Mapping[Any, Model]) -> Model:
        """One model that answers for each of these, under its name as a target."""
        if not models:
            raise ConfigError("a model needs at least one target")
        layouts = [model.layout for model in models.values() if model.layout is not None]
        if len({layout.text_columns for layout in layouts}) > 1:
            raise ConfigError("the targets of one model must read their text from the same columns")
        pipelines = []
        for name, model in models.items():
            if model.targets:
                raise ConfigError(f"the model for {name!r} has several targets of its own")
            own = model._first
            pipelines.append(own if own.target == name else attrs.evolve(own, target=name))
        return Model(*pipelines)

    @property
    def by_target(self) -> dict[str | None, Model]:
        """A model for each target, even if there is just one. That one may have no name."""
        if len(self._pipelines) == 1:
            return {self.target: self}
        return {name: Model(x, version=self._version) for name, x in self._pipelines.items()}

    @property
    def targets(self) -> dict[str, Model]:
        """A model for each target, if it has several."""
        if len(self._pipelines) == 1:
            return {}
        return {str(name): model for name, model in self.by_target.items()}

    @property
    def target(self) -> str | None:
        """The column that it predicts, if that was named as a target."""
        return self._first.target

    @property
    def schema(self) -> Schema:
        """The categories, any tree or order, and how many labels a document gets."""
        return self._first.schema

    @property
    def name(self) -> str | None:
        """The file that it was loaded from."""
        return self._first.name

    @property
    def version(self) -> str:
        """The start of the SHA-256 of its file. Some of a model's targets have that model's."""
        return self._version()

    @property
    def registry(self) -> Registry:
        """Where its components came from."""
        return self._first.registry

    @property
    def access(self) -> Access:
        """Who may read the files that it came from. What is written from it is no more readable."""
        return access_of(self._parts)

    @property
    def training(self) -> TrainingSummary:
        """What it was trained on."""
        first = self._first
        return TrainingSummary(
            documents=first.facts.documents,
            support=first.facts.support,
            learnt_documents=first.scoring.documents,
            learnt_support=first.scoring.label_support,
            descriptions=first.facts.descriptions,
            is_recognisable=first.facts.sketch is not None,
            has_exemplars=first.answerer.scope.likeness is not None,
        )

    def trained_share(self, documents: Any) -> float:
        """About what share of the documents it was trained on; 0 unless clearly over a tenth."""
        return self._first.facts.trained_share(fingerprints(self.corpus(documents)))

    @property
    def embedder(self) -> Embedder | None:
        """The one that it embeds texts with, after any fine-tuning."""
        embedders = (block.embedder for block in self._first.featurizer.blocks)
        return next((each for each in embedders if each is not None), None)

    @property
    def reference(self) -> Reference | None:
        """Its summaries of held-out documents, with which `monitor` compares new ones."""
        return self._first.facts.reference

    def signs(self, predictions: Predictions) -> Signs:
        """Some of its own predictions, in the terms of its `reference`."""
        scores = self._first.answerer.without_aim(predictions.shortlist)
        usual_scores = None if self.reference is None else self.reference.usual_scores
        return Signs.of(scores, self.schema, usual_scores)

    def readable_words(self) -> list[str]:
        """The single words that its file shows."""
        extractors = self._first.featurizer.extractors
        spellings = [word for each in extractors for word in each.spellings.values()]
        return spellings + [term for each in extractors for term in each.terms if " " not in term]

    @property
    def has_text_pass(self) -> bool:
        """Whether every target goes from texts to scores in one compiled pass."""
        return all(each.text_pass is not None for each in self._parts)

    def warm_up(self) -> None:
        """Load any compiled pass now, and not once enough texts have been asked about."""
        for each in self._parts:
            text_pass = (each.by_terms or each).text_pass
            if text_pass is not None:
                text_pass.start()

    def word_weights(
        self, document: Corpus, categories: Sequence[str], top: int
    ) -> list[list[WordWeight]]:
        """For each category, how far its score for one document falls without each word."""
        if (renaming := self._first.renaming) is not None:
            before = Model(renaming.source)
            (scores,) = before.scores(document)
            is_part = (renaming.columns == self.schema.column(name) for name in categories)
            best = [before.categories[np.where(x, scores, -np.inf).argmax()] for x in is_part]
            return before.word_weights(document, best, top)
        pipeline = self._first.answering(document)
        features = pipeline.featurizer.extract(document, 1)
        columns = [self.schema.column(name) for name in categories]
        return word_weights(pipeline, features, columns, top)

    def explanation(self, document: Corpus, category: str | None, top: int) -> Explanation:
        """As `textmargin.explain`, for one document and one target."""
        return explain_target(self._first.answering(document), document, category, top)

    def heaviest_terms(self, category: str, top: int) -> list[tuple[str, float]]:
        """As `textmargin.top_terms`, for one target."""
        return heaviest_terms(self._first, category, top)

    @property
    def label_maps(self) -> list[LabelMap]:
        """The renamings of its categories that it remembers, the oldest first."""
        return [LabelMap(each) for each in self._first.facts.label_maps]

    def renamed(self, label_map: LabelMap) -> Model:
        """For `evaluate`: one that answers under the new names. It cannot be saved or explained."""
        from textmargin.model.renaming import renamed_pipeline

        return Model(*(renamed_pipeline(each, label_map) for each in self._parts))

    def recalibrated(
        self, corpus: Corpus, aims: Aims, groups: np.ndarray | None, jobs: int | None
    ) -> Model:
        """As `textmargin.calibrate`, for one target and documents that are all labelled."""
        plain = without_aims(self._first)
        batches = Model(plain)._batches(corpus, jobs)
        return Model(recalibrated(plain, corpus, batches, groups, aims))

    def only(self, targets: str | Sequence[str] | None) -> Model:
        """With the targets that are named, in that order. With none named, it is unchanged."""
        if not targets:
            return self
        known = {name: each for name, each in self._pipelines.items() if name is not None}
        pipelines = []
        for name in [targets] if isinstance(targets, str) else targets:
            key = column_key(str(name), known)
            if key is None:
                raise unknown_name("target", str(name), known)
            pipelines.append(known[key])
        return Model(*pipelines, version=self._version)

    def path(self, category: str) -> list[str]:
        """The names from the root of the hierarchy down to a category."""
        schema = self._first.schema
        return schema.path(schema.column(category))

    @property
    def config(self) -> Config:
        """The method that it was trained with."""
        return self._first.config

    @property
    def categories(self) -> list[str]:
        """The names, in the order of every matrix's columns."""
        return self._first.schema.names

    @property
    def single_label(self) -> bool:
        """Whether every prediction is exactly one label."""
        return self._first.schema.single

    @property
    def calibrated(self) -> bool:
        """Whether probabilities were fitted on out-of-fold scores."""
        return self._first.answerer.calibration is not None

    @property
    def layout(self) -> Layout | None:
        """The columns that it was trained on, to give to `read` as `remembered`."""
        return self._first.facts.layout

    @property
    def columns(self) -> list[str]:
        """The columns that it reads beside the text, to give to `read` as `columns`."""
        return list(dict.fromkeys(x for each in self._parts for x in each.featurizer.columns))

    @property
    def reads_vectors(self) -> bool:
        """Whether it was trained on ready-made vectors, and not on texts."""
        blocks = self._first.featurizer.blocks
        return bool(blocks) and not any(x.tokenizer or x.embedder for x in blocks)

    @property
    def batch_size(self) -> int:
        """How many documents to pass at a time to keep memory small."""
        dense = (each for each in self._parts if not each.scoring.gives_shortlists)
        width = sum(len(each.schema.names) for each in dense)
        return max(min(_BATCH_CELLS // max(width, 1), _BATCH_DOCUMENTS), 1)

    def predict(self, documents: Any, jobs: int | None = None, **columns: Any) -> list[list[str]]:
        """The labels of each document."""
        if type(documents) is str:
            documents = [documents]
        if not columns and self._are_few_texts(documents):
            return self._first.classify(documents, jobs).labels
        labels = []
        for batch in self._first_batches(documents, jobs, columns):
            labels += batch.labels
        return labels

    def scores(self, documents: Any, jobs: int | None = None, **columns: Any) -> np.ndarray:
        """Documents by categories; a positive score means in the category."""
        empty = np.zeros((0, len(self.categories)), np.float32)
        batches = self._first_batches(documents, jobs, columns)
        return np.vstack([empty, *(batch.scores for batch in batches)])

    def top(
        self, documents: Any, count: int = 5, jobs: int | None = None, **columns: Any
    ) -> list[list[tuple[str, float]]]:
        """For each document, its `count` best categories with their scores, the best first."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise ConfigError(f"count must be a whole number, 1 or more, not {count!r}")
        batches = self._first_batches(documents, jobs, columns)
        return [pairs for batch in batches for pairs in batch.top(count)]

    def probabilities(self, documents: Any, jobs: int | None = None, **columns: Any) -> np.ndarray:
        """Documents by categories."""
        batches = self._first_batches(documents, jobs, columns)
        return np.vstack([np.zeros((0, len(self.categories))), *(x.probabilities for x in batches)])

    def classify(self, documents: Any, jobs: int | None = None, **columns: Any) -> Predictions:
        """Labels, scores, probabilities and flags, from one pass."""
        if not columns and self._are_few_texts(documents):
            return self._classify_batch(documents, jobs)
        corpus = self.corpus(documents, **columns)
        batches = self._batches(corpus, jobs)
        predictions: Predictions
        if not len(corpus):
            predictions = self._no_predictions()
        elif len(list(_spans(corpus, self.batch_size))) == 1:
            (predictions,) = batches
        else:
            predictions = join_predictions(batches, corpus.ids)
        if hasattr(documents, "iloc"):  # with pandas' own index, they line up with the user's rows
            return predictions.with_index(documents.index)
        return predictions

    def batches(self, documents: Any, jobs: int | None = None) -> Iterator[Predictions]:
        """Like `classify`, for a few documents at a time and in their order, in little memory."""
        return self._batches(documents, jobs)

    def _batches(self, documents: Any, jobs: int | None) -> Iterator[ModelPredictions]:
        corpus = self.corpus(documents)
        jobs = resolve_jobs(jobs)
        self._warn_of_absent_columns(corpus)
        spans = list(_spans(corpus, self.batch_size))
        if len(spans) == 1:
            yield self._classify_batch(corpus, jobs)
            return
        with progress("predicting" if spans else "", len(corpus)) as advance:
            for rows in spans:
                yield self._classify_batch(corpus.subset(rows), jobs)
                advance(len(rows))

    def _first_batches(
        self, documents: Any, jobs: int | None, columns: Mapping[str, Any]
    ) -> Iterable[Predictions]:
        """Those of the first target alone."""
        if not columns and self._are_few_texts(documents):
            return [self._first.classify(documents, jobs)]
        return self.by_target[self.target].batches(self.corpus(documents, **columns), jobs)

    def _are_few_texts(self, documents: Any) -> bool:
        """Such a list is a batch as it is. Making a corpus would take longer than a text's pass."""
        if type(documents) is not list or not self._reads_only_text:
            return False
        if len(documents) == 1:
            return type(documents[0]) is str
        if len(documents) > self.batch_size or set(map(type, documents)) != {str}:
            return False
        return sum(map(len, documents)) <= BATCH_CHARACTERS

    def _classify_batch(self, documents: Corpus | list[str], jobs: int | None) -> ModelPredictions:
        if len(self._pipelines) == 1:
            return self._first.classify(documents, jobs)
        corpus = as_corpus(documents)
        shared = Shared()
        targets = {
            str(name): each.classify(corpus, jobs, shared) for name, each in self._pipelines.items()
        }
        return attrs.evolve(targets[str(self.target)], targets=targets)

    def _no_predictions(self) -> Predictions:
        each = {
            str(name): own.decide(np.zeros((0, len(own.categories)), np.float32))
            for name, own in self.by_target.items()
        }
        return Predictions.of_targets(each) if self.targets else each[str(self.target)]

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
        return Reading(documents, registry=self.registry, **how, **columns).corpus()

    def unknown_values(self, documents: Any) -> dict[str, list[str]]:
        """For each feature column, the values that it never saw, which count for nothing."""
        corpus = self.corpus(documents)
        found = dict[str, set[str]]()
        for own in (x for each in self._parts for x in each.featurizer.extractors):
            if own.block.holds_values:
                cells = cells_of(own.block, corpus)
                sizes = np.diff(encode_values(cells, own.index, own.knots, own.width).indptr)
                unknown = {cell_text(cells[row]) for row in np.flatnonzero(sizes == 0)}
                found[str(own.block.column)] = unknown & found.get(str(own.block.column), unknown)
        return {column: sorted(values) for column, values in found.items() if values}

    def _warn_of_absent_columns(self, corpus: Corpus) -> None:
        names = (x.column for own in self._parts for x in own.method.features if x.holds_values)
        if absent := [repr(name) for name in dict.fromkeys(names) if name not in corpus.columns]:
            warn(
                f"the model also reads the column {listed(absent)}, which these documents lack, "
                "so it counts as missing"
            )

    def decide(self, raw_scores: np.ndarray | Shortlist) -> Predictions:
        """The answers for a learner's own scores, such as those of `Trainer.held_out`."""
        return self._first.decide(as_shortlist(raw_scores))

    def vectors(self, documents: Any) -> sparse.csr_array:
        """The features of each document, as the learner saw them."""
        featurizer = self._first.featurizer
        heads = self._first.scoring.heads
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
        greatest = np.zeros(size := self._first.scoring.documents)
        for head in self._first.scoring.heads:
            if supports(head.scorer, DualScorer):
                alphas = sparse.csr_array(head.scorer.alphas(size))
                greatest = np.maximum(greatest, alphas.max(axis=1).toarray().ravel())
        return greatest

    def components(self) -> list[Any]:
        """Every component that it was trained with."""
        return [part for each in self._parts for part in each.method.components()]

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
        whole = self._parts
        small = [compress(each, ratio, share, drop_aim, jobs) for each in whole]
        return self if small == whole else Model(*small)

    @property
    def _parts(self) -> list[Pipeline]:
        return list(self._pipelines.values())

    def info(self) -> ModelInfo:
        """What `textmargin info --json` prints."""
        return describe_model(self._parts)

    def save(self, path: PathLike, registry: Registry | None = None) -> None:
        """Write the model file; a failure leaves any earlier file whole."""
        check_kind(path, "model")
        with atomic_write(path, [self]) as file:
            write_pipelines(self._parts, file, registry or self.registry)
        if stored := list(filter(None, map(describe_stored, self._parts))):
            warn(f"{path} holds {' and '.join(stored)}, so keep it as private as they are")

    def export(self, path: PathLike) -> None:
        """Write it in the format that the path's ending names, such as "model.onnx"."""
        registry = self.registry
        ending = os.path.splitext(path)[1].lower()
        names = {f".{entry.name.lower()}": entry.name for entry in registry.entries("exporter")}
        if ending not in names:
            known = " or ".join(names) or "an exporter's name"
            raise ConfigError(f"{path} names no format to export to; end it with {known}")
        targets = [each.state_to_export() for each in self._parts]
        content = registry.build("exporter", names[ending]).export(targets, registry)
        with atomic_write(path, [self]) as file:
            file.write(content)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model file, which every later release opens."""
        try:
            content = _as_file(self._parts)
        except PluginError:  # it has a component that a model file cannot hold
            return Model, tuple(self._parts)
        locks = sorted(map(tuple, self.access.locks), key=repr)
        return unpickle, (content.getvalue(), self.registry, locks)

    def __repr__(self) -> str:
        pipeline = self._first
        if self.targets:
            return f"<Model of the targets {listed(list(self.targets))}>"
        return (
            f"<Model: {pipeline.registry.spec(self.config.learner)}, {len(self.categories):,} "
            f"categories, trained on {pipeline.facts.documents:,} documents>"
        )

    def _repr_html_(self) -> str:
        from textmargin.model.summary import model_html

        return model_html(self.info())


def load(path: PathLike, registry: Registry | None = None) -> Model:
    """Open a model file. Nothing in it is run."""
    if not isinstance(path, str | os.PathLike):
        raise ConfigError(f"load takes the path of a model file, not a {type(path).__name__}")
    pipelines, version = load_pipelines(path, registry or Registry.discover())
    access = access_of([path])
    named = (attrs.evolve(x, name=os.fspath(path), access=access) for x in pipelines)
    return Model(*named, version=lambda: version)


def pipelines_of(model: Model) -> list[Pipeline]:
    """For training, which alone may see them."""
    return model._parts


def _as_file(pipelines: Sequence[Pipeline]) -> io.BytesIO:
    content = io.BytesIO()
    write_pipelines(pipelines, content, pipelines[0].registry)
    return content


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        cure = "; open it with textmargin.load" if isinstance(model, str | os.PathLike) else ""
        raise ConfigError(f"model must be a Model, not a {type(model).__name__}{cure}")


def unpickle(content: bytes, registry: Registry, locks: Sequence[Any] = ()) -> Model:
    """Users' pickles name this function, so it must keep its name and module."""
    pipelines = read_pipelines(io.BytesIO(content), "the pickled model", registry)
    access = Access(frozenset(Lock(*fields) for fields in locks))
    return Model(*(attrs.evolve(each, access=access) for each in pipelines))


def _spans(corpus: Corpus, size: int) -> Iterator[range]:
    """Batches of at most `size` documents; fewer if they are long."""
    if len(corpus) <= size and 0 < sum(map(len, corpus.texts)) <= BATCH_CHARACTERS:
        yield range(len(corpus))
        return
    ends = np.cumsum([0, *map(len, corpus.texts)])
    start = 0
    while start < len(corpus):
        fitting = int(np.searchsorted(ends, ends[start] + BATCH_CHARACTERS, side="right")) - 1
        end = min(max(fitting, start + 1), start + size)
        yield range(start, end)
        start = end
