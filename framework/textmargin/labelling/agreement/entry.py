"""`textmargin.agreement`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from textmargin.components.defaults import DEFAULTS
from textmargin.components.registry import Registry
from textmargin.components.settings import ReadSettings
from textmargin.data.corpus import Corpus
from textmargin.errors import DataError, setting
from textmargin.io.paths import Data
from textmargin.io.reading import Reading, checked_reading
from textmargin.io.targets import for_target
from textmargin.labelling.agreement.figures import agreement_figures
from textmargin.labelling.agreement.result import Agreement
from textmargin.labelling.agreement.sheet import write_disputes
from textmargin.labelling.sheets import sheet_writer
from textmargin.runtime.files import PathLike
from textmargin.training.loading import open_datasets
from textmargin.training.request import one_request, requests_for
from textmargin.training.settling import Settlement


def agreement(
    data: Corpus | Data,
    *,
    output: PathLike | None = None,
    targets: Sequence[str] | None = None,
    order: str | Sequence[str] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    registry: Registry | None = None,
    **reading: Unpack[ReadSettings],
) -> Agreement:
    """Measure how far the votes on some documents agree, and merge them as `train` would.

    The votes are in `vote_columns`, in rows with an `annotator_column`, in a labelling tool's
    export, or in several files of the same documents. `output` is a sheet with the merged labels,
    the most disputed first. With an `order`, near misses on that scale count as partial agreement.
    """
    settings = checked_reading(reading)
    asked = {"order": order, "seed": seed, "jobs": jobs}
    request = one_request(requests_for(None, asked | {"targets": targets}, registry), "agreement")
    registry = request.registry
    if output is not None:
        sheet_writer(output, registry)
    if isinstance(data, Corpus):
        corpus = data
    else:
        settings = for_target(settings, request.target)
        how: dict[str, Any] = {
            "labelled": True,
            "keep_fields": output is not None,
            "files_vote": True,
        }
        corpus = Reading(data, registry=registry, **how, **settings).corpus()
        settings = {}
    voted = [row for row, own in corpus.judgements.histories.items() if len(own) > 1]
    if not any(each.is_vote for row in voted for each in corpus.judgements.history(row)):
        raise DataError(
            f"no document in {corpus.name or 'the data'} has labels from two sources",
            cure=f"name who gave each row with {setting('annotator_column')}, or each source's "
            f"column with {setting('vote_columns')}, or give each person's file",
        )
    (request,) = requests_for(
        None, asked | settings | {"learner": DEFAULTS["quick_learner"]}, registry
    )
    judged = np.flatnonzero(corpus.labelled)
    with open_datasets(corpus.subset(judged.tolist()), [request]) as (dataset,):
        settlement = Settlement.of_dataset(dataset, registry)
        if settlement is None:
            raise DataError("every vote has been withdrawn")
        figures = agreement_figures(settlement, dataset)
    rows = judged[dataset.positions[settlement.votes.rows]]
    labels = list(corpus.labels)
    confidence = np.ones(len(corpus))
    confidence[rows] = settlement.merged.confidence
    for row, judgement in zip(rows.tolist(), settlement.merged.judgements, strict=True):
        labels[row] = list(judgement.labels)
    found = Agreement(figures, corpus.ids, corpus.texts, labels, confidence)
    found.access = corpus.access
    if output is not None:
        named = reading.get("annotator_column")
        write_disputes(output, registry, corpus, found, [] if named is None else [str(named)])
    return found
