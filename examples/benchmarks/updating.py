"""`update` against retraining on everything. Each model is trained with no options."""

import pickle
import time
from collections.abc import Iterator, Sequence

import numpy as np
from harness import JOBS, Row, corpus

import textmargin as tm

NAMES = ("banking77", "clinc150", "newsgroups")
ORDERS = 3


def stepwise(train: tm.Corpus, steps: Sequence[np.ndarray]) -> tm.Model:
    model = tm.train(train.subset(steps[0]), jobs=JOBS)
    for rows in steps[1:]:
        model = tm.update(model, train.subset(rows), jobs=JOBS)
    return model


def plans(train: tm.Corpus) -> Iterator[tuple[str, list[np.ndarray]]]:
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(train))
    labels = np.array([label for (label,) in train.labels])

    def of(categories: np.ndarray) -> np.ndarray:
        return rows[np.isin(labels[rows], categories)]

    yield "ten batches", np.array_split(rows, 10)
    later, first = np.split(rng.permutation(train.categories), [round(len(train.categories) / 8)])
    yield "an eighth of the categories", [of(first), of(later)]
    orders = [
        np.array(train.categories),
        *(rng.permutation(train.categories) for _ in range(ORDERS)),
    ]
    for number, order in enumerate(orders):
        name = f"seven steps, shuffle {number}" if number else "seven steps, by name"
        yield name, list(map(of, np.array_split(order, 7)))
    half, rest = np.array_split(rows, 2)
    yield "a hundred small updates", [half, *np.array_split(rest, 100)]


def figures(model: tm.Model, test: tm.Corpus) -> Row:
    found = tm.evaluate(model, test, jobs=JOBS)
    return {
        "accuracy": 100 * found.accuracy,
        "calibration_error": 100 * found["calibration_error"],
        "megabytes": len(pickle.dumps(model)) / 1e6,
    }


def quality() -> Iterator[Row]:
    for name in NAMES:
        train = corpus(name, "train")
        test = corpus(name, "test")
        yield {"corpus": name, "how": "retrained", **figures(tm.train(train, jobs=JOBS), test)}
        for how, steps in plans(train):
            yield {"corpus": name, "how": how, **figures(stepwise(train, steps), test)}


def speed() -> Iterator[Row]:
    """Adding 100 documents to a model of all the others, which is loaded already."""
    for name in NAMES:
        train = corpus(name, "train")
        new, old = np.split(np.random.default_rng(0).permutation(len(train)), [100])
        model = tm.train(train.subset(old), jobs=JOBS)
        seconds: dict[str, list[float]] = {"update": [], "retraining": []}
        for _ in range(3):
            started = time.perf_counter()
            tm.update(model, train.subset(new), jobs=JOBS)
            seconds["update"].append(time.perf_counter() - started)
            started = time.perf_counter()
            tm.train(train, jobs=JOBS)
            seconds["retraining"].append(time.perf_counter() - started)
        best = {how: min(times) for how, times in seconds.items()}
        yield {"corpus": name, **best, "ratio": best["retraining"] / best["update"]}
