"""From few labels or none, in several languages, and what to label next."""

import json
import time
from collections.abc import Iterator

import numpy as np
from harness import COMMAND, JOBS, OUTPUT, Row, corpus, corpus_path, recombined, run_measured

import textmargin as tm

ROUND = 100
BUDGET = 1000
SEEDS = 3


def accuracy(model: tm.Model, name: str) -> float:
    return round(100 * tm.evaluate(model, corpus(name, "test")).accuracy, 1)


def trained(title: str, *arguments: object) -> tuple[tm.Model, Row]:
    path = OUTPUT / f"{title}.tm"
    seconds, peak = run_measured([*COMMAND, "train", *arguments, "-o", path, "--jobs", JOBS])
    return tm.load(path), {"seconds": seconds, "peak_gb": peak, "mb": path.stat().st_size / 1e6}


def few_labels() -> Iterator[Row]:
    """The training texts are the unlabelled pool, and the categories' names are as they come."""
    for name in ("banking77", "clinc150"):
        names = OUTPUT / f"{name}-names.txt"
        pool = OUTPUT / f"{name}-pool.jsonl"
        names.write_text("\n".join(corpus(name, "train").categories))
        pool.write_text("\n".join(json.dumps({"text": x}) for x in corpus(name, "train").texts))
        for count in (0, 5, 10):
            labelled = [corpus_path(name, f"train-{count}")] if count else []
            given = [*labelled, "--categories", names, "--preset", "hybrid"]
            alone = accuracy(trained(f"{name}-{count}-alone", *given)[0], name)
            model, cost = trained(f"{name}-{count}", *given, "--unlabelled", pool)
            estimate = (model.info()["estimate"] or {}).get("accuracy")
            figures = {"without_pool": alone, "with_pool": accuracy(model, name)}
            guessed = {"estimate": estimate and 100 * estimate, "used": model.info()["unlabelled"]}
            yield {"corpus": name, "labels": count, **figures, **guessed, **cost}


def large_pool() -> Iterator[Row]:
    """A million unlabelled texts, with memory for far fewer."""
    labelled = corpus_path("banking77", "train-5")
    pool = recombined(1_000_000)
    arguments = "--unlabelled", pool, "--labeller", "neighbours", "--memory", "500MB"
    model, cost = trained("large-pool", labelled, *arguments)
    yield {"command": "train", "used": model.info()["unlabelled"], **cost}
    command = [*COMMAND, "suggest", labelled, pool, "--label-column", "labels", "--memory", "500MB"]
    seconds, peak = run_measured(command)
    yield {"command": "suggest", "seconds": seconds, "peak_gb": peak}


def picking() -> Iterator[Row]:
    """Rounds of `suggest` from no label at all; the corpus's own labels play the person."""
    pool = corpus("banking77", "train")
    for sampler in ("margin", "diverse", "random"):
        results = []
        started = time.perf_counter()
        for seed in range(SEEDS):
            labels: list[list[str] | None] = [None] * len(pool)
            for _ in range(BUDGET // ROUND):
                so_far = tm.Corpus(pool.texts, labels)
                for row in tm.suggest(so_far, n=ROUND, sampler=sampler, seed=seed, jobs=JOBS):
                    labels[row] = pool.labels[row]
            picked = tm.Corpus(pool.texts, labels).only_labelled()
            results.append(accuracy(tm.train(picked, jobs=JOBS), "banking77"))
        seconds = (time.perf_counter() - started) / SEEDS
        yield {
            "sampler": sampler,
            "accuracy": float(np.mean(results)),
            "runs": results,
            "seconds": seconds,
        }


def networks() -> Iterator[Row]:
    """It needs the sentence-transformers extra."""
    for source, targets in (("en", ("en", "de", "zh")), ("de", ("de",)), ("zh", ("zh",))):
        path = corpus_path(f"sib-{source}", "train")
        model, cost = trained(f"sib-{source}", path, "--preset", "multilingual")
        for target in targets:
            names = {"trained": f"sib-{source}", "tested": f"sib-{target}"}
            yield {
                "preset": "multilingual",
                **names,
                "accuracy": accuracy(model, f"sib-{target}"),
                **cost,
            }
    model, cost = trained(
        "banking77-large", corpus_path("banking77", "train"), "--preset", "hybrid-large"
    )
    names = {"trained": "banking77", "tested": "banking77"}
    yield {"preset": "hybrid-large", **names, "accuracy": accuracy(model, "banking77"), **cost}
