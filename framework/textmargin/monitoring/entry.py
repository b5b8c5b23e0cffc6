"""From a model and its traffic to the answers of `monitor`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from textmargin.components.settings import ReadSettings, column_name
from textmargin.data.corpus import Corpus
from textmargin.data.families import Relations, first_members, with_small_groups
from textmargin.errors import DataError, setting, worded
from textmargin.evaluating.labelled import groups_in
from textmargin.io.paths import Data, as_inputs
from textmargin.io.reading import checked_reading
from textmargin.labelling.sheets import sheet_writer
from textmargin.model.model import Model, check_model
from textmargin.monitoring.accuracy import look_random, measure_accuracy
from textmargin.monitoring.drift import FALSE_ALARMS
from textmargin.monitoring.gate import conditions_for, judged
from textmargin.monitoring.periods import periods_of
from textmargin.monitoring.result import Monitoring
from textmargin.monitoring.topics import Found, described, find_topics, write_topics
from textmargin.monitoring.traffic import Traffic, UnusableLabels, read_traffic
from textmargin.monitoring.watching import Answers, Part
from textmargin.runtime.access import access_of
from textmargin.runtime.files import PathLike, check_output

_MOSTLY = 0.5
_FEW_DOCUMENTS = 200


def monitor(
    model: Model,
    texts: Corpus | Data,
    *,
    time_column: str | int | None = None,
    targets: Sequence[str] | None = None,
    output: PathLike | None = None,
    require: str | Sequence[str] | None = None,
    jobs: int | None = None,
    **reading: Unpack[ReadSettings],
) -> Monitoring:
    """Whether new documents have changed, the accuracy on them, their shares, and what is new.

    It takes texts, or anything that `read` does. Any labelled rows must be a random sample.
    `time_column` gives the periods, and is by default the one that the model was trained with.
    `targets` are those to watch, if not all; the first decides what is new. `output` is a sheet to
    write, which has the rows of the new topics. `require` has conditions, which set `passed`.
    """
    check_model(model)
    model = model.only(targets)
    conditions = conditions_for(require, model)
    time_column = None if time_column is None else column_name(time_column, "time_column")
    if output is not None:
        check_output(output, [*as_inputs(texts), model])
        sheet_writer(output, model.registry)
    settings = checked_reading(reading)
    traffic = read_traffic(model, texts, time_column, settings, output is not None, jobs)
    corpus = traffic.corpus
    periods = {}
    if output is not None and corpus.vectors is not None:
        raise DataError(f"{output} would have no text to read, since the documents are vectors")
    if time_column is None and model.config.time_column in corpus.columns:
        time_column = model.config.time_column
    if time_column is not None:
        periods = periods_of(corpus.column(time_column), corpus.ids, time_column)

    models = list(model.by_target.values())
    sources = Relations.of_corpus(corpus).sources
    families = with_small_groups(sources, groups_in(corpus, model.config.group_column))
    watched = [
        _watch(own, answers, traffic, families, periods, FALSE_ALARMS / len(models))
        for own, answers in zip(models, _answers(model, corpus, jobs), strict=True)
    ]
    alarms = [figures["drifted"] for figures, _ in watched]
    drifted = any(alarms) or (None if None in alarms else False)
    sample = corpus.subset(traffic.sampled.tolist())
    # With no alarm, the groups would only be the texts that the model has always found hard.
    figures, whole = watched[0]
    in_sample = {x: np.flatnonzero(np.isin(traffic.sampled, rows)) for x, rows in periods.items()}
    found = Found()
    if drifted is not False:
        is_quiet = _in_quiet_periods([own for own, _ in watched], in_sample, len(sample))
        found = find_topics(whole, sample, is_quiet, jobs)
    topics = described([*found.new, *found.hard], sample, in_sample, whole.model)
    figures["new_topics"] = topics[: len(found.new)]
    figures["hard_cases"] = topics[len(found.new) :]
    if output is not None:
        rows = {topic["name"]: own for topic, own in zip(topics, found.new, strict=False)}
        write_topics(output, rows, sample, model)

    each = [Monitoring(figures) for figures, _ in watched]
    result = each[0]
    if model.targets:
        result = Monitoring._of_targets(dict(zip(model.targets, each, strict=True)))
        result.drifted = result._figures["drifted"] = drifted
    if conditions is not None:
        result._add_requirements(list(judged(result, conditions)))
    result.model_name = model.name
    result.data_name = corpus.name
    for own in (result, *each):
        own.access = access_of([corpus, model])
    return result


def _in_quiet_periods(
    targets: Sequence[Mapping[str, Any]], periods: Mapping[str, np.ndarray], size: int
) -> np.ndarray:
    """For each sampled document, whether its period raised no alarm, though another did."""
    alarming = {x["period"] for figures in targets for x in figures["periods"] if x["drifted"]}
    is_quiet = np.full(size, bool(alarming))
    for name in alarming:
        is_quiet[periods[name]] = False
    return is_quiet


def _answers(model: Model, corpus: Corpus, jobs: int | None) -> list[Answers]:
    """For each target."""
    models = model.by_target.values()
    parts = [
        list(map(Answers.of, batch.targets.values() or [batch], models))
        for batch in model.batches(corpus, jobs)
    ]
    return [Answers.stacked(list(own)) for own in zip(*parts, strict=True)]


def _watch(
    model: Model,
    answers: Answers,
    traffic: Traffic,
    families: np.ndarray,
    periods: Mapping[str, np.ndarray],
    false_alarms: float,
) -> tuple[dict[str, Any], Part]:
    """One target's figures, and the whole sample as it sees it."""
    corpus = traffic.corpus
    reference = model.reference
    notes = []
    try:
        labelled, is_right = _judged(model, answers, traffic, families)
    except UnusableLabels as reason:
        labelled = np.zeros(0, int)
        is_right = np.zeros(0, bool)
        notes.append(f"The labels are not used, since {reason}.")

    def part(rows: np.ndarray) -> Part:
        own = np.intersect1d(rows, traffic.sampled)
        texts = [corpus.texts[row] for row in own]
        is_own = np.isin(labelled, rows)
        measured = measure_accuracy(is_right[is_own], families[labelled[is_own]])
        return Part(model, answers[own], texts, families[own], measured)

    whole = part(np.arange(len(corpus)))
    by_period = []
    # Half of the false alarms go to the whole, and the periods share the rest.
    false_alarms /= 2 if len(periods) > 1 else 1
    figures = whole.figures(false_alarms)
    for name, rows in periods.items():
        if (own := part(rows)).texts:
            size = len(own.texts)
            counts = {"documents": round(size * traffic.total / len(whole.texts)), "sampled": size}
            by_period.append({"period": name, **counts, **own.figures(false_alarms / len(periods))})
    if any(period["drifted"] for period in by_period):
        figures["drifted"] = True
    notes += _notes(model, figures, traffic)
    counts = {"documents": traffic.total, "sampled": len(whole.texts)}
    more = {
        "accuracy_before": None
        if reference is None or reference.is_of_draft
        else reference.accuracy,
        "notes": list(map(worded, notes)),
        "new_topics": [],
        "hard_cases": [],
        "periods": by_period,
    }
    return counts | figures | more, whole


def _judged(
    model: Model, answers: Answers, traffic: Traffic, families: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The labelled rows, and whether the model gets each right."""
    rows, truth = traffic.labels_for(model)
    margins = answers.signs.margin

    def one_of_each_family(some: np.ndarray) -> np.ndarray:
        return margins[some[np.unique(first_members(families[some]))]]

    others = np.setdiff1d(traffic.sampled, rows)
    if not look_random(one_of_each_family(rows), one_of_each_family(others)):
        raise UnusableLabels(
            "the labelled rows are not a random sample: the model is surer of them than of the "
            "others, or less sure. textmargin evaluate measures on those rows alone"
        )
    return rows, answers[rows].are_right(truth)


def _notes(model: Model, figures: Mapping[str, Any], traffic: Traffic) -> Iterator[str]:
    if model.reference is None:
        yield (
            "This model has no summaries of held-out documents, as it is from an earlier release, "
            "is compressed, or had too few or no folds. So it cannot tell change or estimate its "
            "accuracy, and the shares only count its answers. Train it again, with "
            f"{setting('folds', 5)}, or calibrate it on labelled documents."
        )
    elif figures["correction"] < _MOSTLY:
        yield (
            "The shares may have moved further than is shown, since the texts have changed too "
            "much, or the model is too weak, for a safe correction."
        )
    if model.reference is not None and model.reference.is_of_draft:
        yield (
            "The model learnt from a draft that nobody has checked, so only labelled rows can show "
            "its accuracy. Label some rows that were picked at random."
        )
    if figures["drifted"] is False and traffic.total < _FEW_DOCUMENTS:
        yield "So few documents can show only a large change."
    is_estimated = figures["estimated_accuracy"] is not None and figures["labelled"] is None
    if figures["drifted"] and is_estimated:
        yield "After a change the accuracy is only a rough guide, and more often too high than low."
    if is_estimated:
        yield (
            "A change in what the labels mean cannot be seen without labels. Label some rows that "
            "were picked at random, to get an interval that holds."
        )
    if figures["abstained"]:
        yield (
            f"The model abstains on {figures['abstained']:.1%} of the documents. The accuracy and "
            "the shares include its best guesses for those."
        )
    if share := model.trained_share(traffic.corpus):
        yield (
            f"The model was trained on about {share:.0%} of these documents, which makes its "
            "accuracy too high and hides change."
        )
    if len(traffic.sampled) < traffic.total:
        yield f"The figures are from a random sample of {len(traffic.sampled):,} documents."
