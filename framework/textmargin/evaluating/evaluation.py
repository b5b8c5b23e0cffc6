"""Measuring a model on labelled documents."""

from __future__ import annotations

import collections
import copy
from collections.abc import Sequence
from typing import Any, Never, Unpack

import numpy as np

from textmargin.components.registry import Registry
from textmargin.components.settings import ReadSettings, column_name
from textmargin.contracts.config import Block
from textmargin.data.cells import cell_text
from textmargin.data.corpus import Corpus
from textmargin.data.families import families_of, with_groups
from textmargin.data.label_forms import respellings
from textmargin.data.layout import Layout
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import column_counts
from textmargin.data.uncertainty import usual_labels
from textmargin.errors import ConfigError, DataError, listed, setting, unknown_name, warn
from textmargin.evaluating import breakdowns
from textmargin.evaluating.against import against_older, recorded_outcome
from textmargin.evaluating.gate import Gate
from textmargin.evaluating.labelled import (
    corpus_for,
    group_column_of,
    groups_in,
    labelled_targets,
)
from textmargin.evaluating.measuring import (
    DEFAULT_EVALUATORS,
    SUMMARY_KEYS,
    Evaluation,
    build_evaluators,
    measure,
)
from textmargin.evaluating.outcomes import try_model
from textmargin.evaluating.renaming import Renamer
from textmargin.evaluating.structure import structure_figures
from textmargin.features.extraction import texts_of
from textmargin.io.label_maps import read_label_map
from textmargin.io.paths import Data
from textmargin.io.rows import column_key
from textmargin.io.targets import read_again
from textmargin.model.model import Model, check_model
from textmargin.training.entry import refuse_misplaced

_MAX_VALUES = 1000
_PURPOSE = "evaluate on"


def evaluate(
    model: Model,
    corpus: Corpus | Data,
    *misplaced: Never,
    evaluators: Any = None,
    min_confidence: float | None = None,
    by: str | int | None = None,
    against: Model | None = None,
    against_column: str | int | None = None,
    label_map: Any = None,
    out_of_scope: str | None = None,
    targets: Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
    keep_fields: bool = False,
    jobs: int | None = None,
    **reading: Unpack[ReadSettings],
) -> Evaluation:
    """Measure a model on a labelled `Corpus`, data frame or file.

    `evaluators` are specs or instances that run beside the usual ones, or in place of the usual
    one of the same name. `min_confidence` adds `answered`: the result of abstaining below it. `by`
    is a column, for the measures of each of its values. `against` is an older model to compare
    with, and `against_column` a column of answers that were recorded from elsewhere. `label_map` is
    as for `train`, and renames the categories of the data and of both models. `out_of_scope` is the
    label of documents that should get no answer; `targets` are those to measure, if not all.
    `require` has conditions such as "accuracy>=0.9" and "not-worse", which decide the result's
    `passed`. `keep_fields` keeps the user's rows in its `corpus`.

    A file is read as the model's training data was, unless the keywords of `read` say otherwise.
    """
    check_model(model)
    refuse_misplaced(misplaced)
    if against is not None:
        check_model(against)
    model = model.only(targets)
    recorded = _recorded_column(against_column, against, model)
    new_names = None if label_map is None else read_label_map(label_map, model.registry)
    renamer = Renamer(new_names)
    model = renamer.model(model)
    if against is not None:
        against = renamer.older(against, model)
    asked = {"evaluators": evaluators, "min_confidence": min_confidence, "by": by}
    asked |= {"against": against or recorded, "out_of_scope": out_of_scope}
    gate = Gate.of(require, model, asked)
    if model.targets:
        each = {}
        more = _further_columns(model, by, against)
        for name, corpus_of_target in labelled_targets(model, corpus, reading, **more).items():
            own = model.targets[name]
            older = _same_target(against, name)
            labelled = corpus_for(own, corpus_of_target, {}, _PURPOSE, renamer)
            each[name] = evaluate(
                own,
                labelled,
                evaluators=evaluators,
                min_confidence=min_confidence,
                by=by,
                against=older,
                out_of_scope=_among(out_of_scope, labelled),
                jobs=jobs,
            )
            each[name].label_map = new_names
        renamer.check()
        for key, value in (("against", against), ("scope", out_of_scope)):
            if value is not None and not any(key in own for own in each.values()):
                raise DataError(f"{value!r} suits none of the model's targets")
        return gate.judged(Evaluation._of_targets(each))
    if against is not None and against.targets:
        names = [model.target or next(iter(against.targets))]
        against = against.only(names)
    registry = model.registry
    measuring = build_evaluators(evaluators, registry)
    by = None if by is None else column_name(by, "by")
    more = _further_columns(model, by, against, recorded)
    corpus = corpus_for(model, corpus, reading, _PURPOSE, renamer, keep_fields=keep_fields, **more)
    answers = None if recorded is None else _answers_in(recorded, corpus, model, renamer)
    renamer.check()
    _warn_of_extra_text(corpus.layout, model.layout)
    measured = corpus
    corpus, outside = _less_out_of_scope(corpus, out_of_scope, model)
    unseen = sorted(set(corpus.categories) - set(model.categories))
    trial = try_model(
        model,
        corpus,
        [*model.categories, *unseen],
        jobs,
        min_confidence=min_confidence,
        with_scope=outside is not None,
    )
    outcome = trial.outcome
    usual = _baseline(model, trial.outcome)
    warn_of_unseen(unseen)
    extras: dict[str, Any] = {"no_known_term": trial.n_unknown}
    extras |= structure_figures(model.schema, outcome, trial.given_labels)
    families = with_groups(families_of(corpus), groups_in(corpus, model.config.group_column))
    if share := model.trained_share(corpus):
        extras["trained_on"] = share
    if model.config.precision is not None or model.config.recall:
        extras["aims"] = breakdowns.aims(trial, model.config, families)
    if min_confidence is not None or outcome.guesses is not None:
        extras["answered"] = breakdowns.answered(trial, min_confidence, families)
    if outside is not None:
        extras["scope"] = breakdowns.by_scope(trial, outside, str(out_of_scope))
    if by is not None:
        extras["by"] = _by_value(outcome, corpus.column(by), usual, families, registry)
    if against is not None:
        as_before = _as_trained(corpus, against).respelt(against.categories)
        if set(as_before.categories).isdisjoint(against.categories):
            raise DataError(
                f"the older model has none of these labels: {listed(corpus.categories)}"
            )
        names = list(dict.fromkeys([*against.categories, *as_before.categories]))
        older_trial = try_model(against, as_before, names, jobs)
        given = trial.given_labels, older_trial.given_labels
        trained_on = against.trained_share(as_before) or None
        extras["against"] = against_older(
            outcome, older_trial.outcome, given, corpus, families, trained_on
        )
    if answers is not None:
        answers, _ = _less_out_of_scope(answers, _among(out_of_scope, answers), model)
        before = recorded_outcome(answers, corpus, model.schema, outcome.categories)
        given = trial.given_labels, before.given_labels
        extras["against"] = against_older(outcome, before, given, corpus, families, None, recorded)
    evaluation = measure(outcome, measuring, extras, usual, families)
    evaluation.target = model.target
    evaluation.by_column = by
    evaluation.corpus = measured
    evaluation.label_map = new_names
    evaluation.older_name = None if against is None else against.name
    return gate.judged(evaluation)


def _same_target(older: Model | None, target: str) -> Model | None:
    """The part of an older model that predicts the same as a target, if it has one."""
    if older is None:
        return None
    if older.targets:
        return older.targets.get(target)
    return older if older.layout and target in older.layout.label_columns else None


def _baseline(model: Model, outcome: Outcome) -> np.ndarray:
    training = model.training
    if not model.single_label:
        return usual_labels(training.support, training.documents, single_label=False)
    tied = np.flatnonzero(training.support == training.support.max())  # it gets the luckiest
    return tied[[column_counts(outcome.true_labels)[tied].argmax()]]


def _further_columns(
    model: Model, by: str | int | None, against: Model | None, recorded: str | None = None
) -> dict[str, Any]:
    """Those that the evaluation needs, as keywords of `Reading`."""
    wanted = [] if against is None else [*against.columns, *_other_texts(against, model)]
    columns = [name for name in (by, recorded) if name is not None]
    return {"columns": columns, "wanted": wanted, "optional": group_column_of(model)}


def _recorded_column(column: str | int | None, against: Model | None, model: Model) -> str | None:
    if column is None:
        return None
    named = setting("against_column")
    if against is not None:
        raise ConfigError(f"give either {setting('against')} or {named}, not both")
    if model.targets:
        raise ConfigError(f"{named} is for one target", cure=f"name it with {setting('targets')}")
    return column_name(column, "against_column")


def _answers_in(column: str, corpus: Corpus, model: Model, renamer: Renamer) -> Corpus:
    """The documents, with a column's answers as their labels."""
    layout = corpus.layout or Layout()
    if column_key(column, dict.fromkeys(map(str, layout.label_columns))):
        raise DataError(
            f"the column {column!r} was also read as the labels, so it would always be right",
            cure=f"name the true labels with {setting('label_column')}",
        )
    how = {"label_separator": "none"} if layout.label_separator == "none" else {}
    answers = read_again(corpus, column, how, None, model.registry)
    answers = renamer.answers(model, answers, column)
    answers = answers.respelt([*model.categories, *corpus.categories])
    if set(answers.categories).isdisjoint(corpus.categories):
        raise DataError(
            f"the column {column!r} has none of the labels {listed(corpus.categories)}",
            cure=f"if it has other names for them, give those in {setting('label_map')}",
        )
    return answers


def _among(label: str | None, corpus: Corpus) -> str | None:
    return label if _spelt_as(label, corpus) in corpus.categories else None


def _other_texts(old: Model, new: Model) -> list[str]:
    if old.layout and new.layout and old.layout.text_columns != new.layout.text_columns:
        return list(map(str, old.layout.text_columns))
    return []


def _as_trained(corpus: Corpus, model: Model) -> Corpus:
    """With the text that this model was trained on, if that came from other columns."""
    names = list(map(str, model.layout.text_columns)) if model.layout else []
    if not names or not all(name in corpus.columns for name in names):
        _warn_of_extra_text(corpus.layout, model.layout)
        return corpus
    own = copy.copy(corpus)
    cells = zip(*(texts_of(Block(column=name), corpus) for name in names), strict=True)
    own.texts = ["\n".join(filter(None, row)) for row in cells]
    return own


def _spelt_as(label: str | None, corpus: Corpus) -> str | None:
    if label is None:
        return None
    return respellings({str(label): 1}, corpus.categories).get(str(label), str(label))


def _less_out_of_scope(
    corpus: Corpus, label: str | None, model: Model
) -> tuple[Corpus, np.ndarray | None]:
    """The right answer for those documents is no label, unless the model knows that very one."""
    label = _spelt_as(label, corpus)
    if label is None:
        return corpus, None
    if label not in corpus.categories:
        raise unknown_name("label", label, corpus.categories)
    outside = np.array([label in labels for labels in corpus.labels])
    if label not in model.categories:
        corpus = copy.copy(corpus)
        corpus.labels = [[name for name in labels if name != label] for labels in corpus.labels]
    return corpus, outside


def _by_value(
    outcome: Outcome,
    cells: Sequence[Any],
    usual: np.ndarray,
    families: np.ndarray,
    registry: Registry,
) -> dict[str, Any]:
    rows_of = collections.defaultdict(list)
    for row, cell in enumerate(cells):
        rows_of[cell_text(cell)].append(row)
    if len(rows_of) > _MAX_VALUES:
        raise DataError(
            f"that column has {len(rows_of):,} different values, and {setting('by')} takes up to "
            f"{_MAX_VALUES:,}"
        )
    measuring = [registry.build("evaluator", name) for name in DEFAULT_EVALUATORS[:3]]
    found = {}
    for value, rows in sorted(rows_of.items(), key=lambda item: (-len(item[1]), item[0])):
        figures = measure(outcome.subset(np.array(rows)), measuring, {}, usual, families[rows])
        found[value] = {key: figures[key] for key in SUMMARY_KEYS}
    return found


def warn_of_unseen(unseen: Sequence[str]) -> None:
    if unseen:
        warn(f"labels never seen in training count as missed: {listed(unseen)}")


def _warn_of_extra_text(given: Layout | None, trained: Layout | None) -> None:
    if given and trained and set(given.text_columns) > set(trained.text_columns):
        now, before = (" + ".join(map(repr, each.text_columns)) for each in (given, trained))
        warn(f"the texts are {now}, but the model was trained on {before} alone")
