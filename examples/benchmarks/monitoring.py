"""Watching a model without labels: the alarm, the accuracy, the shares and the new topics."""

import functools
import random
from collections import Counter
from collections.abc import Iterator
from unittest import mock

import numpy as np
from harness import JOBS, Row, corpus, data_path

import textmargin as tm
from textmargin.monitoring.topics import Found

SAMPLES = 100
DRAWS = 5
LEFT_OUT = 10


@functools.cache
def default_model(name: str) -> tm.Model:
    return tm.train(corpus(name, "train"), jobs=JOBS)


def quickly(model: tm.Model, documents: object, **settings: object) -> tm.Monitoring:
    """Without the search for new topics, which takes most of the time."""
    with mock.patch("textmargin.monitoring.entry.find_topics", return_value=Found()):
        return tm.monitor(model, documents, jobs=JOBS, **settings)


def false_alarms() -> Iterator[Row]:
    """A model of some of the training texts, on random samples of the others."""
    for name, kept in (("banking77", 6000), ("waimai", 5000), ("goemotions", 8000)):
        whole = corpus(name, "train")
        rng = random.Random(0)
        order = rng.sample(range(len(whole)), len(whole))
        model = tm.train(whole.subset(order[:kept]), jobs=JOBS)
        others = [whole.texts[row] for row in order[kept:]]
        for size, periods, samples in ((30, 1, SAMPLES), (1000, 1, SAMPLES), (1200, 12, 40)):
            alarms = 0
            for _ in range(samples):
                days = {"day": [row % periods for row in range(size)]}
                sample = tm.Corpus(rng.sample(others, size), columns=days)
                alarms += quickly(model, sample, time_column="day" if periods > 1 else None).drifted
            row = {"corpus": name, "texts": size, "periods": periods}
            yield row | {"samples": samples, "alarms": alarms}
        row = {"corpus": name, "texts": len(others), "periods": 1}
        yield row | {"samples": 1, "alarms": int(quickly(model, tm.Corpus(others)).drifted)}


def new_intents() -> Iterator[Row]:
    """An intent counts as found if at least half of some group's texts are in it."""
    train = corpus("banking77", "train")
    test = corpus("banking77", "test")
    for draw in range(DRAWS):
        rng = random.Random(draw)
        new = set(rng.sample(train.categories, LEFT_OUT))
        known = train.subset(row for row, (label,) in enumerate(train.labels) if label not in new)
        model = tm.train(known, jobs=JOBS)
        samples = [rng.sample(range(len(test)), 1000) for _ in range(20)]
        alarms = sum(quickly(model, tm.Corpus(test.subset(x).texts)).drifted for x in samples)
        row: Row = {"draw": draw, "samples": len(samples), "alarms": alarms}
        for rows in (samples[0], range(len(test))):
            some = test.subset(rows)
            topics = tm.monitor(model, tm.Corpus(some.texts), jobs=JOBS).new_topics
            found = []
            for group in topics:
                labels = Counter(some.labels[int(name) - 1][0] for name in group["ids"])
                found += [
                    x for x, count in labels.items() if x in new and 2 * count >= group["size"]
                ]
            row |= {f"found_in_{len(some)}": len(set(found)), f"groups_{len(some)}": len(topics)}
        yield row


def accuracy() -> Iterator[Row]:
    for name in ("banking77", "newsgroups", "waimai"):
        model = default_model(name)
        test = corpus(name, "test")
        found = quickly(model, tm.Corpus(test.texts))
        true = tm.evaluate(model, test).accuracy
        figures = {"true": true, "held_out": found["accuracy_before"]}
        figures["estimated"] = found.estimated_accuracy
        yield {"corpus": name, **{x: 100 * y for x, y in figures.items()}, "alarm": found.drifted}


def share_errors(model: tm.Model, sample: tm.Corpus) -> tuple[float, float, float]:
    """In points, how much of the shares is misplaced, corrected and counted; and the coverage."""
    shares = quickly(model, tm.Corpus(sample.texts)).shares
    counts = Counter(label for (label,) in sample.labels)
    true = np.array([counts[name] / len(sample) for name in shares])
    share, counted, low, high = (
        np.array([own[key] for own in shares.values()])
        for key in ("share", "counted", "low", "high")
    )
    covered = np.mean((low <= true) & (true <= high))
    return 50 * np.abs(share - true).sum(), 50 * np.abs(counted - true).sum(), covered


def shares() -> Iterator[Row]:
    def summed_up(title: str, model: tm.Model, samples: list[tm.Corpus]) -> Row:
        ours, counted, covered = np.array([share_errors(model, x) for x in samples]).T
        errors = {"error": ours.mean(), "worst": ours.max(), "counting": counted.mean()}
        return {"traffic": title, **errors, "covered": covered.mean()}

    test = corpus("waimai", "test")
    rng = random.Random(0)
    rarer, _ = Counter(label for (label,) in test.labels).most_common()[-1]
    inside = [row for row, labels in enumerate(test.labels) if labels == [rarer]]
    outside = [row for row, labels in enumerate(test.labels) if labels != [rarer]]
    for share in (0.05, 0.8):
        size = int(min(len(inside) / share, len(outside) / (1 - share)))
        count = round(share * size)
        draws = (rng.sample(inside, count) + rng.sample(outside, size - count) for _ in range(20))
        samples = list(map(test.subset, draws))
        yield summed_up(f"waimai at {share:.0%}", default_model("waimai"), samples)

    test = corpus("banking77", "test")
    for title, change in (
        ("half of the words lost", lambda x: " ".join(w for w in x.split() if rng.random() < 0.5)),
        ("a signature added", lambda x: f"{x} Sent from the card app on my phone"),
    ):
        changed = tm.Corpus(list(map(change, test.texts)), test.labels)
        yield summed_up(f"banking77, {title}", default_model("banking77"), [changed])

    for column in ("Priority", "Resolution"):
        path = data_path("raw/hadoop-bugs.csv.gz")
        bugs = tm.read(path, label_column=column, columns="Issue id").only_labelled()
        order = np.argsort(list(map(int, bugs.columns["Issue id"]))).tolist()
        half = len(order) // 2
        model = tm.train(bugs.subset(order[:half]), jobs=JOBS)
        yield summed_up(f"hadoop, later {column}", model, [bugs.subset(order[half:])])
