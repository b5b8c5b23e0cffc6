"""`label-tree` beside Omikuji on yso, which has 25,008 categories."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import COMMAND, JOBS, OUTPUT, Row, corpus, corpus_path, run_measured, timed
from scipy import sparse

import textmargin as tm
from textmargin.sklearn import TextVectorizer

DEPTHS = (1, 3, 5)
TOP = 5


def precisions(best: list[list[int]], truth: sparse.csr_array) -> Row:
    true = [set(row.tolist()) for row in np.split(truth.indices, truth.indptr[1:-1])]
    pairs = list(zip(best, true, strict=True))
    return {f"P@{k}": 100 * np.mean([len({*x[:k]} & y) / k for x, y in pairs]) for k in DEPTHS}


@contextlib.contextmanager
def clocks(row: Row) -> Iterator[None]:
    wall = time.perf_counter()
    cpu = time.process_time()
    yield
    row |= {"train_s": time.perf_counter() - wall, "train_cpu_s": time.process_time() - cpu}


def ours(X: Any, labels: list[list[str]], T: Any, trees: int) -> tuple[Row, list[list[int]]]:
    row: Row = {}
    data = tm.Corpus(X, labels)
    path = OUTPUT / "tree.tm"
    with clocks(row):
        model = tm.train(data, learner=f"label-tree:trees={trees}", jobs=JOBS)
    model.save(path)
    seconds, best = timed(lambda: model.top(T, TOP, jobs=1), patience=3)
    column_of = {name: column for column, name in enumerate(model.categories)}
    row |= {"predict_s": seconds, "mb": path.stat().st_size / 1e6}
    return row, [[column_of[name] for name, _ in pairs] for pairs in best]


def peer(path: Path, T: Any, trees: int) -> tuple[Row, list[list[int]]]:
    """Its Python interface trains only from a file, and predicts a document at a time."""
    import omikuji

    row: Row = {}
    settings = omikuji.Model.default_hyper_param()
    settings.n_trees = trees
    with clocks(row):
        model = omikuji.Model.train_on_data(str(path), settings, n_threads=JOBS)
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
        model.save(folder)
        size = sum(os.path.getsize(each) for each in Path(folder).iterdir())
    model.densify_weights(0.1)  # as its own command does before it predicts
    documents = list(entries(T))
    seconds, best = timed(lambda: [model.predict(x, top_k=TOP) for x in documents], patience=3)
    row |= {"predict_s": seconds, "mb": size / 1e6}
    return row, [[label for label, _ in pairs] for pairs in best]


def entries(matrix: sparse.csr_array) -> Iterator[list[tuple[int, Any]]]:
    for start, end in zip(matrix.indptr, matrix.indptr[1:], strict=False):
        own = matrix.indices[start:end].tolist(), matrix.data[start:end].tolist()
        yield list(zip(*own, strict=True))


def write_for_peer(path: Path, X: sparse.csr_array, Y: sparse.csr_array) -> None:
    with open(path, "w") as file:
        print(*X.shape, Y.shape[1], file=file)
        for labels, values in zip(entries(Y), entries(X), strict=True):
            features = " ".join([f"{column}:{value:.5g}" for column, value in values])
            file.write(f"{','.join([str(label) for label, _ in labels])} {features}".strip() + "\n")


def label_trees() -> Iterator[Row]:
    """On the same vectors. Training has both cores, and predicting has one."""
    train = corpus("yso", "train")
    test = corpus("yso", "test")
    vectorizer = TextVectorizer(tokenizer="words", weighting="tfidf:sublinear=true")
    X = vectorizer.fit_transform(train.texts)
    T = vectorizer.transform(test.texts)
    Y, truth = (sparse.csr_array(each.targets(train.categories)) for each in (train, test))
    write_for_peer(path := OUTPUT / "yso.txt", X, Y)
    ours(X[:2000], train.labels[:2000], T[:10], 1)  # compiles
    for trees in (1, 3):
        own, best = ours(X, train.labels, T, trees)
        yield {"who": "label-tree", "trees": trees, **precisions(best, truth), **own}
        row, best = peer(path, T, trees)
        ratios = {f"{x}_x": row[f"{x}_s"] / own[f"{x}_s"] for x in ("train", "predict")}
        yield {"who": "Omikuji", "trees": trees, **precisions(best, truth), **row, **ratios}
    yield from with_no_options()


def with_no_options() -> Iterator[Row]:
    model = OUTPUT / "yso.tm"
    seconds, peak = run_measured([*COMMAND, "train", corpus_path("yso", "train"), "-o", model])
    figures = tm.evaluate(tm.load(model), corpus("yso", "test"))["precision_at"]
    row = {f"P@{k}": 100 * share for k, share in figures.items()} | {"train_s": seconds}
    yield {"who": "textmargin train", **row, "peak_gb": peak, "mb": model.stat().st_size / 1e6}
