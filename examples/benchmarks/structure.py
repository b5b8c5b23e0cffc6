"""Hierarchies, ordered categories and several targets, each beside a model without them."""

import csv
import time
import warnings
from collections.abc import Iterator

import numpy as np
from harness import COMMAND, JOBS, OUTPUT, Row, corpus, data_path, run_measured
from hiclass import LocalClassifierPerParentNode
from hiclass.metrics import f1 as hierarchical_f1
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

import textmargin as tm


def with_paths(name: str, part: str) -> tm.Corpus:
    own = corpus(name, part)
    if name == "newsgroups":
        return own
    with open(data_path(f"benchmarks/{name}/categories.csv")) as file:
        domains = {row["name"]: row["parent"] for row in csv.DictReader(file)}
    return tm.Corpus(own.texts, [f"{domains[label]}.{label}" for (label,) in own.labels])


def levels(labels: list[list[str]], depth: int) -> np.ndarray:
    """As HiClass takes them: a row for each document, filled up with empty names."""
    paths = [own[0].split(".") if own else [] for own in labels]
    named = [[".".join(path[: n + 1]) for n in range(len(path))] for path in paths]
    return np.array([path + [""] * (depth - len(path)) for path in named])


def figures(truth: np.ndarray, given: np.ndarray, real: set[tuple[str, ...]]) -> Row:
    row = {}
    for level, (true, found) in enumerate(zip(truth.T, given.T, strict=True), 1):
        row[f"level_{level}"] = f"{100 * np.mean((true == found)[true != '']):.2f}"
    impossible = sum(tuple(path) not in real for path in given)
    return row | {
        "hierarchical_f1": f"{100 * hierarchical_f1(truth, given):.2f}",
        "impossible": impossible,
    }


def hierarchies() -> Iterator[Row]:
    for name in ("clinc150", "newsgroups"):
        train = with_paths(name, "train")
        test = with_paths(name, "test")
        depth = max(label.count(".") for label in train.categories) + 1
        known = levels(train.labels, depth)
        truth = levels(test.labels, depth)
        real = set(map(tuple, known))
        for who, separator in (("flat", None), ("tree", ".")):
            started = time.perf_counter()
            sure = tm.train(train, path_separator=separator, precision=0.97, jobs=JOBS)
            seconds = time.perf_counter() - started
            answers = sure.classify(test)
            row = figures(truth, levels(answers.guessed_labels, depth), real)
            given = levels(answers.labels, depth)
            answered = given[:, 0] != ""
            right = ((given == truth) | (given == "")).all(axis=1)
            row["right_at_0.97"] = f"{100 * np.mean(answered & right):.1f}"
            row["precision_at_0.97"] = f"{100 * right[answered].mean():.1f}"
            if separator:
                assert np.isclose(
                    tm.evaluate(sure, test)["hierarchical_f1"], hierarchical_f1(truth, given)
                )
            yield {"corpus": name, "who": who, **row, "seconds": seconds}
        started = time.perf_counter()
        vectorizer = TfidfVectorizer(sublinear_tf=True)
        peer = LocalClassifierPerParentNode(LogisticRegression(C=10, max_iter=1000))
        peer.fit(vectorizer.fit_transform(train.texts), known)
        seconds = time.perf_counter() - started
        given = peer.predict(vectorizer.transform(test.texts))
        yield {"corpus": name, "who": "HiClass", **figures(truth, given, real), "seconds": seconds}


def order() -> Iterator[Row]:
    train = corpus("sst5", "train")
    test = corpus("sst5", "test")
    scale = ["very negative", "negative", "neutral", "positive", "very positive"]
    truth = [scale.index(label) for (label,) in test.labels]
    for who, asked in (("flat", None), ("ordered", scale)):
        given = [scale.index(x) for (x,) in tm.train(train, order=asked, jobs=JOBS).predict(test)]
        yield {
            "who": who,
            "accuracy": 100 * np.mean(np.equal(truth, given)),
            "mean_absolute_error": mean_absolute_error(truth, given),
            "quadratic_kappa": cohen_kappa_score(truth, given, weights="quadratic"),
        }


def targets() -> Iterator[Row]:
    data = data_path("raw/hadoop-bugs.csv.gz")
    path = OUTPUT / "targets.tm"
    names = ["Priority", "Resolution", "Status"]
    command = [*COMMAND, "train", data, "-o", path, "--jobs", JOBS]
    for chosen in (*([name] for name in names), names):
        seconds, _ = run_measured([*command, *(f"--target={name}" for name in chosen)])
        model = tm.load(path)
        with warnings.catch_warnings(action="ignore"):
            tickets = tm.read(data, remembered=model.layout, labelled=False)
        parts = list(model.targets.values()) or [model]
        yield {
            "targets": " + ".join(chosen),
            "seconds": seconds,
            "estimates": " ".join(f"{x.info()['estimate']['accuracy']:.1%}" for x in parts),
            "one_label_each": all(len(own) == 1 for x in parts for own in x.predict(tickets)),
        }
