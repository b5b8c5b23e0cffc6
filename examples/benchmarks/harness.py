"""What the benchmarks share: the corpora, timing, and measuring another process."""

import functools
import gzip
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import textmargin as tm
from textmargin.sklearn import TextVectorizer

JOBS = 2
OUTPUT = Path("bench-output")
COMMAND = [str(Path(sys.executable).with_name("textmargin"))]
Row = dict[str, Any]


def data_path(relative: str) -> Path:
    return Path(os.environ["TEXTMARGIN_DATA"]) / relative


def corpus_path(name: str, part: str) -> Path:
    return data_path(f"benchmarks/{name}/{part}.jsonl.gz")


@functools.cache
def corpus(name: str, part: str) -> tm.Corpus:
    """`modapte` is the paper's Reuters, which keeps the documents that have no category."""
    if name == "modapte":
        return tm.read(data_path("raw/reuters21578.tar.gz"), format=f"reuters:split={part}")
    return tm.read(corpus_path(name, part))


@functools.cache
def vectors(name: str, tokenizer: str) -> tuple[Any, np.ndarray, Any, np.ndarray]:
    """Training vectors and targets, then the test's."""
    train = corpus(name, "train")
    test = corpus(name, "test")
    names = train.categories
    if name == "modapte":
        names = sorted(set(names) & set(test.categories))
    vectorizer = TextVectorizer(tokenizer=tokenizer).fit(train.texts)
    return (
        vectorizer.transform(train.texts),
        train.targets(names).toarray(),
        vectorizer.transform(test.texts),
        test.targets(names).toarray(),
    )


def timed(work: Callable[[], Any], patience: float = 8.0) -> tuple[float, Any]:
    """The best of up to five runs, stopping once `patience` seconds have gone; and the result."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < patience:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def breakeven(scores: np.ndarray, truth: np.ndarray) -> float:
    """Micro-averaged, in per cent: the precision among as many top scores as there are labels."""
    top = np.argsort(-np.ravel(scores), kind="stable")[: truth.sum()]
    return round(100 * float(np.ravel(truth)[top].mean()), 1)


def run_measured(command: Sequence[Any], **options: Any) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a process, without its children."""
    started = time.perf_counter()
    peak = 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with psutil.Popen(list(map(str, command)), **quiet | options) as child:
        while child.poll() is None:
            peak = max(peak, peak_bytes(child))
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        if child.returncode:
            raise RuntimeError(f"{command} failed: {child.stderr.read().decode()}")
    return seconds, peak / 1e9


def peak_bytes(process: psutil.Process) -> int:
    """Linux keeps a high-water mark; elsewhere this is a sample."""
    try:
        if not psutil.LINUX:
            return process.memory_info().rss
        status = Path(f"/proc/{process.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])
    except (OSError, IndexError, psutil.Error):
        return 0


def recombined(size: int, categories: int | None = None) -> str:
    """A glob of JSON Lines files. Each document joins halves of two real ones that share a label.

    With `categories`, labels are drawn at random from that many instead, and each of those is
    marked by a word of its own.
    """
    folder = OUTPUT / f"recombined-{size}-{categories}"
    if not folder.exists():
        rng = random.Random(0)
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        by_label: dict[str, list[list[str]]] = {}
        for name in ("reuters", "ohsumed", "newsgroups", "banking77"):
            source = corpus(name, "train")
            for text, labels in zip(source.texts, source.labels, strict=True):
                by_label.setdefault(f"{name}/{labels[0]}", []).append(text.split()[:120])
        pool = [(label, words) for label, texts in by_label.items() for words in texts]
        for part in range(20):
            with gzip.open(partial / f"{part:02}.jsonl.gz", "wt", compresslevel=1) as file:
                for label, first in rng.choices(pool, k=size // 20):
                    second = rng.choice(by_label[label])
                    words = first[: len(first) // 2] + second[len(second) // 2 :]
                    if categories:
                        label = f"topic{rng.randrange(categories)}"
                        words.append(label)
                    print(json.dumps({"text": " ".join(words), "label": label}), file=file)
        partial.rename(folder)
    return str(folder / "*.jsonl.gz")
