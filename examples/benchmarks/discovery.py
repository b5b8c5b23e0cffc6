"""Finding the categories of the test texts without their labels, beside k-means and BERTopic."""

import json
import random
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from harness import COMMAND, JOBS, OUTPUT, Row, corpus, run_measured
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix

import textmargin as tm
from textmargin.protocols import Context

LEFT_OVER = "-1"


def measured(find: Callable[[], Sequence[Any]], truth: list[str]) -> Row:
    """Each group is matched to one category at most. A text that is left over counts as wrong."""
    started = time.perf_counter()
    found = np.array([LEFT_OVER if group is None else str(group) for group in find()])
    seconds = time.perf_counter() - started
    grouped = found != LEFT_OVER
    table = contingency_matrix(np.array(truth)[grouped], found[grouped])
    right = table[linear_sum_assignment(table, maximize=True)].sum()
    return {
        "accuracy": 100 * right / len(truth),
        "groups": table.shape[1],
        "left_over": 100 * (1 - grouped.mean()),
        "seconds": seconds,
    }


def bertopic(texts: list[str], embeddings: np.ndarray, n: int | None) -> list[int]:
    """Its own defaults, but seeded. Its manual's way to a given number of topics is k-means."""
    from bertopic import BERTopic
    from umap import UMAP

    reducer = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
    clusterer = None if n is None else KMeans(n, random_state=0)
    topics = BERTopic(language=None, umap_model=reducer, hdbscan_model=clusterer)
    return topics.fit_transform(texts, embeddings)[0]


def contenders(texts: list[str], n: int) -> dict[tuple[str, bool], Callable[[], Sequence[Any]]]:
    """By name, and by whether they are given the number. All find the embeddings ready."""
    embedder = tm.Registry.discover().build("embedder", "onnx")
    embeddings = embedder.embed(texts, Context(JOBS, training=True))
    return {
        ("discover, hybrid", True): lambda: ours(texts, n, "hybrid"),
        ("k-means", True): lambda: KMeans(n, n_init=10, random_state=0).fit_predict(embeddings),
        ("BERTopic", True): lambda: bertopic(texts, embeddings, n),
        ("discover, terms alone", True): lambda: ours(texts, n, None),
        ("discover, hybrid", False): lambda: ours(texts, None, "hybrid"),
        ("BERTopic", False): lambda: bertopic(texts, embeddings, None),
        ("discover, terms alone", False): lambda: ours(texts, None, None),
    }


def ours(texts: list[str], n: int | None, preset: str | None) -> list[str | None]:
    return tm.discover(tm.Corpus(texts), n, preset=preset, jobs=JOBS).labels


def groups() -> Iterator[Row]:
    for name in ("banking77", "clinc150"):
        test = corpus(name, "test")
        truth = [label for (label,) in test.labels]
        for (who, is_given), find in contenders(test.texts, len(test.categories)).items():
            yield {"corpus": name, "who": who, "number_given": is_given, **measured(find, truth)}


def million() -> Iterator[Row]:
    """Each text joins halves of two banking77 queries of one intent, and has a ticket's number."""
    path = OUTPUT / "million-queries.jsonl"
    train = corpus("banking77", "train")
    by_label: dict[str, list[list[str]]] = {}
    for text, (label,) in zip(train.texts, train.labels, strict=True):
        by_label.setdefault(label, []).append(text.split())
    rng = random.Random(0)
    pools = list(by_label.values())
    with open(path, "w") as file:
        for number in range(1_000_000):
            first, second = rng.choices(rng.choice(pools), k=2)
            words = [*first[: len(first) // 2], *second[len(second) // 2 :], f"#{number}"]
            print(json.dumps({"id": f"T{number}", "text": " ".join(words)}), file=file)
    sheet = OUTPUT / "million-groups.csv"
    sheet.unlink(missing_ok=True)
    command = [*COMMAND, "discover", path, "-o", sheet, "--json", "--memory", "500MB"]
    seconds, peak = run_measured([*command, "--jobs", JOBS])
    yield {"texts": 1_000_000, "memory_gb": 0.5, "peak_gb": peak, "seconds": seconds}
