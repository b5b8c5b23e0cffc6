"""Refitting the rates of `auto`'s cost model, and checking its budget on a large corpus."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np
from harness import JOBS, Row, corpus, recombined, timed
from scipy.optimize import nnls
from sklearn.feature_extraction.text import TfidfVectorizer

import textmargin as tm
from textmargin_plugins.auto.costs import Costs, Work, seconds
from textmargin_plugins.auto.rates import RATES
from textmargin_plugins.auto.recipe import CONTRAST, Recipe

# Rates are for a machine on which TfidfVectorizer takes this many seconds over newsgroups.
YARDSTICK = 2.3
CORPORA = ("waimai", "banking77", "ohsumed", "reuters", "newsgroups", "goemotions", "cooking")
# A rate that the timings say little about stays near its present value.
INERTIA = 0.1


@functools.cache
def slowness() -> float:
    texts = corpus("newsgroups", "train").texts
    return timed(lambda: TfidfVectorizer().fit_transform(texts))[0] / YARDSTICK


def clocked(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def timings(data: tm.Corpus) -> Iterator[tuple[Work, float]]:
    """The kinds of work that `auto` does, each with the seconds that it took here."""
    with tm.open_trainer(data, jobs=JOBS) as (trainer, asked):
        costs = Costs(trainer)
        size = trainer.n_documents
        decision = "threshold" if trainer.single_label else "tuned"
        asked = attrs.evolve(asked, folds=3, decision=trainer.registry.build("decision", decision))
        usual = Recipe(min_df=(3, 3), chars=float(costs.has_short_texts), tolerance=1.0)
        trials = [
            (attrs.evolve(usual, contrast=CONTRAST), False),
            (attrs.evolve(usual, weighting="bm25"), True),
            (attrs.evolve(usual, pairs=0.0, chars=0.0, contrast=CONTRAST, tolerance=0.1), True),
            (usual.with_kernel(), False),
        ]
        config = usual.config(asked, trainer.registry, True)
        trainer.n_held_out(config)
        for block in config.features:
            yield costs.counting((block,), size), clocked(trainer.entries, block)
        for recipe, first_fold in trials:
            config = recipe.config(asked, trainer.registry, True)
            work = costs.trial(config, size, 3, first_fold)
            if not config.kernels or seconds(work) < 4:  # `auto` would not afford more
                yield work, clocked(trainer.estimate, config, first_fold)


def rates() -> Iterator[Row]:
    """By least squares on the relative errors. Label trees and text kernels are not timed."""
    list(timings(corpus("reuters", "train").subset(range(2000))))  # which loads the compiled code
    corpora = [*(corpus(name, "train") for name in CORPORA), tm.read(recombined(100_000))]
    measured = [(work, taken / slowness()) for data in corpora for work, taken in timings(data)]
    shares = np.array(
        [[seconds({x: work.get(x, 0)}) / taken for x in RATES] for work, taken in measured]
    )
    system = np.vstack([shares, INERTIA * np.eye(len(RATES))])
    factors = nnls(system, np.append(np.ones(len(shares)), [INERTIA] * len(RATES)))[0]
    for (name, rate), factor in zip(RATES.items(), factors, strict=True):
        yield {"line": f'"{name}": {float(f"{rate * factor:.2g}")},', "was": rate}
    for title, ratios in (("present", shares.sum(axis=1)), ("new", shares @ factors)):
        low, middle, high = np.percentile(ratios, [10, 50, 90])
        line = f"{title} rates give {low:.2f}, {middle:.2f} and {high:.2f} of the time"
        yield {"line": f"# {line}, at the 10th, 50th and 90th percentiles"}
    yield {"line": f"# this machine takes {slowness():.2f} times as long as the rates' does"}


def budget() -> Iterator[Row]:
    """Training with no options, after reading, against the default budget of 40 s."""
    data = tm.read(recombined(300_000))
    taken = clocked(lambda: tm.train(data, jobs=JOBS))
    yield {"documents": len(data), "seconds": taken, "on the rates' machine": taken / slowness()}
