"""With no options: us, scikit-learn and fastText on each corpus's test set."""

import contextlib
import importlib.util
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import COMMAND, JOBS, OUTPUT, Row, corpus, corpus_path, run_measured
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import textmargin as tm

CORPORA = ("reuters", "ohsumed", "goemotions", "cooking", "newsgroups", "banking77", "waimai")


def measures(name: str, predicted: list[list[str]]) -> Row:
    """In per cent. With one label per document, micro-F1 is the accuracy."""
    names = corpus(name, "train").categories
    test = corpus(name, "test")
    truth = test.targets(names)
    given = tm.Corpus(test.texts, predicted).targets(names)
    return {
        f"{average}_f1": round(100 * f1_score(truth, given, average=average, zero_division=0), 1)
        for average in ("micro", "macro")
    }


def is_single(train: tm.Corpus) -> bool:
    return all(len(labels) == 1 for labels in train.labels)


def scikit_learn(train: tm.Corpus, texts: list[str]) -> list[list[str]]:
    vectorizer = TfidfVectorizer()
    names = np.array(train.categories)
    X = vectorizer.fit_transform(train.texts)
    T = vectorizer.transform(texts)
    if is_single(train):
        return [[label] for label in LinearSVC().fit(X, np.ravel(train.labels)).predict(T)]
    model = OneVsRestClassifier(LinearSVC()).fit(X, train.targets(train.categories).toarray())
    return [names[row > 0].tolist() for row in model.predict(T)]


def fast_text_words(text: str) -> str:
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def fast_text_model(train: tm.Corpus) -> Any:
    """25 epochs at the learning rate of its tutorial, on lower-cased words."""
    import fasttext

    path = OUTPUT / "fasttext.txt"
    with open(path, "w") as file:
        for row in np.random.default_rng(0).permutation(len(train)):
            labels = (f"__label__{name}" for name in train.labels[row])
            print(*labels, fast_text_words(train.texts[row]), file=file)
    loss = "softmax" if is_single(train) else "ova"
    # With fewer threads, fastText leaves part of its matrix unset and can stop with NaN.
    settings = {"epoch": 25, "lr": 0.5, "loss": loss, "thread": 12, "verbose": 0}
    for _ in range(3):  # its threads race, and now and then it stops with NaN all the same
        with contextlib.suppress(RuntimeError):
            return fasttext.train_supervised(str(path), **settings)
    return fasttext.train_supervised(str(path), **settings)


def fast_text(train: tm.Corpus, texts: list[str]) -> list[list[str]]:
    choice = {"k": 1} if is_single(train) else {"k": -1, "threshold": 0.5}
    answers = fast_text_model(train).predict(list(map(fast_text_words, texts)), **choice)[0]
    return [[label.removeprefix("__label__") for label in labels] for labels in answers]


def ours(name: str, who: str, *flags: str) -> Row:
    path = OUTPUT / f"{name}-{who}.tm"
    command = [*COMMAND, "train", corpus_path(name, "train"), "-o", path, "--jobs", JOBS, *flags]
    seconds, peak = run_measured(command)
    model = tm.load(path)
    test = corpus(name, "test")
    row = {"corpus": name, "who": who, **measures(name, model.predict(test)), "seconds": seconds}
    error = tm.evaluate(model, test)["calibration_error"]
    learner = model.info()["method"]["learner"].partition(":")[0]
    return row | {"peak_gb": peak, "calibration_error": error, "chose": learner}


def defaults() -> Iterator[Row]:
    peers: dict[str, Callable[..., list[list[str]]]] = {"scikit-learn": scikit_learn}
    if importlib.util.find_spec("fasttext"):
        peers["fastText"] = fast_text
    for name in CORPORA:
        yield ours(name, "textmargin")
        for who, peer in peers.items():
            started = time.perf_counter()
            predicted = peer(corpus(name, "train"), corpus(name, "test").texts)
            seconds = time.perf_counter() - started
            yield {"corpus": name, "who": who, **measures(name, predicted), "seconds": seconds}


def hybrid() -> Iterator[Row]:
    for name in ("banking77", "reuters", "ohsumed"):
        yield ours(name, "hybrid", "--preset", "hybrid")


def audit() -> Iterator[Row]:
    clean = corpus("banking77", "train")
    rng = np.random.default_rng(0)
    labels = list(clean.labels)
    names = clean.categories
    flipped = set(rng.choice(len(clean), len(clean) // 20, replace=False).tolist())
    for row in sorted(flipped):
        labels[row] = [rng.choice([name for name in names if name != labels[row][0]])]
    suspects = tm.audit(tm.Corpus(clean.texts, labels), top=500, jobs=JOBS)
    found = [each for each in suspects if each["row"] in flipped]
    restored = sum(each["suggested"] == clean.labels[each["row"]] for each in found)
    yield {
        "flipped": len(flipped),
        "listed": len(suspects),
        "found": len(found),
        "restored": restored,
    }
