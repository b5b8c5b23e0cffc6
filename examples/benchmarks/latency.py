"""Predicting for one text at a time."""

import importlib.util
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import JOBS, Row, corpus
from quality import fast_text_model, fast_text_words
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import textmargin as tm

TURN = 110


def one_text() -> Iterator[Row]:
    """Each of banking77's test texts alone. The models take turns, so that they share any noise."""
    train, test = corpus("banking77", "train"), corpus("banking77", "test")
    peer = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(train.texts, np.ravel(train.labels))
    linear, default = (
        tm.train(train, learner=x, jobs=JOBS) for x in ("auto:kernels=false", "auto")
    )
    chosen = default.info()["method"]["learner"].partition(":")[0]
    runners: dict[str, Callable[[str], Any]] = {
        "scikit-learn": lambda text: peer.predict([text])[0],
        "textmargin, linear": lambda text: linear.predict([text])[0][0],
        f"textmargin, default ({chosen})": lambda text: default.predict([text])[0][0],
    }
    if importlib.util.find_spec("fasttext"):
        fast = fast_text_model(train)
        runners["fastText"] = lambda text: fast.predict([fast_text_words(text)])[0][0][0][9:]
    times, right = ({name: [] for name in runners} for _ in range(2))
    for start in range(0, len(test), TURN):
        for name, predict in runners.items():
            for row in range(start, min(start + TURN, len(test))):
                started = time.perf_counter()
                label = predict(test.texts[row])
                times[name].append(1000 * (time.perf_counter() - started))
                right[name].append([label] == test.labels[row])
    for name in runners:
        median, high = np.percentile(times[name], [50, 99]).tolist()
        speed = float(np.median(times["scikit-learn"])) / median
        figures = {"median_ms": median, "99th_ms": high, "times_as_fast": speed}
        yield {"who": name, **figures, "accuracy": 100 * float(np.mean(right[name]))}
