"""Predicting with the default model, beside fastText: many texts, one text, and a million."""

import functools
import json
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import COMMAND, JOBS, OUTPUT, Row, corpus, run_measured, timed
from quality import fast_text_model, fast_text_words
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import textmargin as tm

CORPORA = ("banking77", "newsgroups", "waimai")
TURN = 110
ALONE = 2200
Predictor = Callable[[list[str]], Any]


@functools.cache
def predictors(name: str) -> dict[str, Predictor]:
    """Each gives a label for each text, on one core. They have seen the training texts."""
    train = corpus(name, "train")
    ours = tm.train(train, jobs=JOBS)
    fast = fast_text_model(train)
    peer = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(train.texts, np.ravel(train.labels))
    for _ in range(3):  # as in a program that has been running for a while
        ours.predict(train.texts)
    return {
        "fastText": lambda texts: fast.predict(list(map(fast_text_words, texts)))[0],
        "textmargin": lambda texts: ours.predict(texts, jobs=1),
        "scikit-learn": lambda texts: peer.predict(texts)[:, None],
    }


def accuracy(answers: Any, truth: list[list[str]]) -> float:
    pairs = zip(answers, truth, strict=True)
    return 100 * float(np.mean([[x[0].removeprefix("__label__")] == true for x, true in pairs]))


def many_texts() -> Iterator[Row]:
    """The first pass meets new words, whose stems the later ones remember."""
    for name in CORPORA:
        test = corpus(name, "test")
        rates = []
        for who, predict in predictors(name).items():
            first, _ = timed(functools.partial(predict, test.texts), patience=1e-9)
            best, answers = timed(functools.partial(predict, test.texts), patience=2)
            rates.append(len(test) / best)
            speed = {"first_pass": len(test) / first, "a_second": rates[-1]}
            relative = {"times_fastText": rates[-1] / rates[0]}
            quality = {"accuracy": accuracy(answers, test.labels)}
            yield {"corpus": name, "who": who, **speed, **relative, **quality}


def one_text() -> Iterator[Row]:
    """Each test text alone. The models take turns, so that they share any noise."""
    for name in CORPORA:
        texts = corpus(name, "test").texts
        runners = predictors(name)
        texts = texts[:: max(len(texts) // ALONE, 1)]
        times: dict[str, list[float]] = {who: [] for who in runners}
        for start in range(0, len(texts), TURN):
            for who, predict in runners.items():
                for text in texts[start : start + TURN]:
                    started = time.perf_counter()
                    predict([text])
                    times[who].append(1e6 * (time.perf_counter() - started))
        for who, own in times.items():
            median, high = np.percentile(own, [50, 99]).tolist()
            speed = float(np.median(times["fastText"])) / median
            figures = {"median_us": median, "99th_us": high, "times_fastText": speed}
            yield {"corpus": name, "who": who, **figures}


def queries(size: int) -> Path:
    """JSON Lines, each with the start of one of banking77's queries and the end of another."""
    rng = random.Random(0)
    words = [text.split() for text in corpus("banking77", "train").texts]
    with open(path := OUTPUT / "queries.jsonl", "w") as file:
        for first, second in (rng.sample(words, 2) for _ in range(size)):
            text = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
            print(json.dumps({"text": text}), file=file)
    return path


def two_cores() -> Iterator[Row]:
    """The command, with banking77's model. The peak is that of its first process."""
    tm.train(corpus("banking77", "train"), jobs=JOBS).save(model := OUTPUT / "two-cores.tm")
    for size in (100_000, 1_000_000):
        data = queries(size)
        for output in ("stdout", "predictions.jsonl", "predictions.csv"):
            command = [*COMMAND, "predict", model, data]
            command += [] if output == "stdout" else ["-o", OUTPUT / output]
            (one, _), (two, peak) = (run_measured([*command, "--jobs", x]) for x in (1, 2))
            (OUTPUT / output).unlink(missing_ok=True)
            figures = {"one_core_s": one, "two_cores_s": two, "times": one / two, "peak_gb": peak}
            yield {"documents": size, "output": output, **figures}
