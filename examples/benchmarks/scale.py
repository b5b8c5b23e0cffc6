"""Memory, large corpora, start-up and the cluster, each through the installed command."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import (
    COMMAND,
    JOBS,
    OUTPUT,
    Row,
    corpus,
    corpus_path,
    recombined,
    run_measured,
    timed,
    vectors,
)
from sklearn.svm import SVC

import textmargin as tm

RBF = ["--learner", "svm:C=10", "--kernel", "rbf:gamma=0.8"]
# SVC takes so long that it is timed on every seventh category, in order of size.
SVC_SAMPLE = slice(3, None, 7)


def train(data: object, name: str, *flags: str) -> Row:
    command = [*COMMAND, "train", data, "-o", OUTPUT / f"{name}.tm", "--jobs", JOBS, *flags]
    seconds, peak = run_measured(command)
    return {"work": name, "seconds": seconds, "peak_gb": peak}


def difference(first: str, second: str, test: tm.Corpus) -> float:
    """The largest difference between two saved models' scores."""
    scores = [tm.load(OUTPUT / f"{name}.tm").scores(test) for name in (first, second)]
    return float(np.abs(scores[0] - scores[1]).max())


def memory() -> Iterator[Row]:
    data = corpus_path("goemotions", "train")
    test = corpus("goemotions", "test")
    for cost in (10, 1):
        flags = ["--learner", f"svm:C={cost}", "--kernel", "rbf:gamma=0.8", "--memory"]
        yield (ample := train(data, f"C={cost}-ample", *flags, "9GB"))
        tight = train(data, f"C={cost}-1GB", *flags, "1GB")
        apart = difference(ample["work"], tight["work"], test)
        yield tight | {"x": tight["seconds"] / ample["seconds"], "score_difference": apart}


def svc_estimate() -> Iterator[Row]:
    """For all categories, as if they kept both cores busy to the end."""
    X, Y = vectors("goemotions", "words")[:2]

    def seconds(category: int) -> float:
        started = time.perf_counter()
        SVC(C=10, gamma=0.8, cache_size=1000 / JOBS).fit(X, Y[:, category])
        return time.perf_counter() - started

    with ThreadPoolExecutor(JOBS) as threads:
        times = list(threads.map(seconds, np.argsort(-Y.sum(axis=0))[SVC_SAMPLE]))
    total = float(np.mean(times)) * Y.shape[1] / JOBS
    yield {
        "work": "goemotions-SVC, estimated",
        "seconds": total,
        "timed": np.round(times).tolist(),
    }


def large() -> Iterator[Row]:
    for size in (100_000, 300_000, 1_000_000):
        yield train(recombined(size), f"linear-{size}", "--learner", "linear-svm")
    yield train(recombined(100_000, 5000), "linear-5000-categories", "--learner", "linear-svm")
    for size in (100_000, 1_000_000):
        model = OUTPUT / "linear-100000.tm"
        seconds, peak = run_measured([*COMMAND, "predict", model, recombined(size)])
        yield {"work": f"predict-{size}", "seconds": seconds, "peak_gb": peak}


def cluster() -> Iterator[Row]:
    data = corpus_path("reuters", "train")
    test = corpus("reuters", "test")
    for name, flags in (("linear", ["--learner", "linear-svm"]), ("rbf", RBF)):
        train(data, f"{name}-local", *flags)
        row = train(data, f"{name}-dask", *flags, "--executor", "dask")
        yield row | {"score_difference": difference(f"{name}-local", f"{name}-dask", test)}
    # The peak is the driver's, which also holds the scheduler.
    for workers in (1, 2):
        flags = ["--learner", "linear-svm", "--executor", f"dask:workers={workers}"]
        yield train(recombined(1_000_000), f"linear-1000000-on-{workers}-workers", *flags)


def startup() -> Iterator[Row]:
    def seconds(*command: object, **options: object) -> float:
        arguments = list(map(str, command))
        return timed(lambda: subprocess.run(arguments, check=True, capture_output=True, **options))[
            0
        ]

    data = corpus_path("reuters", "train")
    train(data, "plain", "--learner", "linear-svm")
    train(data, "auto-linear", "--learner", "auto:kernels=false")
    base = seconds(sys.executable, "-c", "import scipy.sparse")
    yield {"work": "import scipy.sparse", "seconds": base, "x": 1.0}
    for name in ("plain", "auto-linear"):
        taken = seconds(*COMMAND, "predict", OUTPUT / f"{name}.tm", "--text", "wheat prices rose")
        yield {"work": f"predict --text, {name} model", "seconds": taken, "x": taken / base}
    yield {"work": "--help", "seconds": seconds(*COMMAND, "--help")}
    # A small corpus, on which auto still uses both solvers and the compiled tokenizer.
    sample = OUTPUT / "sample.txt"
    tickets = corpus("banking77", "train")
    lines = [
        f"__label__{tickets.labels[r][0]} {' '.join(tickets.texts[r].split())}" for r in range(600)
    ]
    sample.write_text("\n".join(lines))
    with tempfile.TemporaryDirectory() as empty:
        command = [*COMMAND, "train", sample, "-o", OUTPUT / "sample.tm"]
        first, later = (
            run_measured(command, env=os.environ | {"NUMBA_CACHE_DIR": empty})[0] for _ in "12"
        )
    yield {"work": "compiling both solvers and the tokenizer, once", "seconds": first - later}
