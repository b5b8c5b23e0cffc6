"""Replaying a language model's recorded answers: the calls that `teach` makes, and its promise."""

import json
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import JOBS, Row, data_path

import textmargin as tm
from textmargin.protocols import Context

AGREEMENT = 0.95
SEEDS = 5
SMALL_POOL = 1000
PROMISE_SEEDS = 50
NAMES = ("llm-banking77", "llm-isear")


def recorded(name: str) -> tuple[pd.DataFrame, list[str]]:
    """A text that is there twice keeps its first answer, as a teacher that is asked once would."""
    table = pd.read_csv(data_path(f"labellers/{name}.csv.gz"))
    table["text"] = table["text"].str.strip()
    table["llm"] = table.groupby("text")["llm"].transform("first")
    return table, sorted(set(table["truth"]))


def taught(table: pd.DataFrame, categories: list[str], seed: int) -> Row:
    answer_to = dict(zip(table["text"], table["llm"], strict=True))
    found = tm.teach(
        tm.Corpus(list(table["text"])),
        lambda texts: [answer_to[text] for text in texts],
        categories=categories,
        agreement=AGREEMENT,
        preset="hybrid",
        seed=seed,
        jobs=JOBS,
    )
    labels = [label for (label,) in found.labels]
    return {
        "asked": 100 * found.usage.calls / len(table),
        "agreement": 100 * (table["llm"] == labels).mean(),
        "accuracy": 100 * (table["truth"] == labels).mean(),
        "teacher_accuracy": 100 * (table["truth"] == table["llm"]).mean(),
    }


def calls() -> Iterator[Row]:
    for name in NAMES:
        runs = pd.DataFrame([taught(*recorded(name), seed) for seed in range(SEEDS)])
        extremes = {"most_asked": runs["asked"].max(), "least_agreement": runs["agreement"].min()}
        yield {"corpus": name, **runs.mean().to_dict(), **extremes}


def promise() -> Iterator[Row]:
    """Each seed draws a pool of its own."""
    for name in NAMES:
        table, categories = recorded(name)
        pools = (table.sample(SMALL_POOL, random_state=seed) for seed in range(PROMISE_SEEDS))
        runs = pd.DataFrame([taught(pool, categories, seed) for seed, pool in enumerate(pools)])
        held = int((runs["agreement"].round(9) >= 100 * AGREEMENT).sum())
        yield {"corpus": name, "runs": len(runs), "held": held, "asked": runs["asked"].mean()}


def by_tracer(known: pd.DataFrame, new: pd.DataFrame) -> list[str | None]:
    import tracer

    embedder = tm.Registry.discover().build("embedder", "onnx")
    context = Context(JOBS, training=True)
    trees = ("dt", "rf", "et", "gbt", "xgb")  # which its own command leaves out, as they are slow
    config = tracer.FitConfig(AGREEMENT, (AGREEMENT,), verbose=False, skip_candidates=trees)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        traces = Path(folder, "traces.jsonl")
        pairs = zip(known["text"], known["llm"], strict=True)
        traces.write_text("".join(json.dumps({"input": x, "teacher": y}) + "\n" for x, y in pairs))
        embeddings = embedder.embed(list(known["text"]), context)
        result = tracer.fit(traces, Path(folder, "router"), embeddings, config)
        if result.manifest.selected_method is None:
            return [None] * len(new)
        router = tracer.load_router(Path(folder, "router"))
        routed = router.predict_batch(embedder.embed(list(new["text"]), context))
    pairs = zip(routed["labels"], routed["decisions"], strict=True)
    return [label if decision == "handled" else None for label, decision in pairs]


def by_textmargin(known: pd.DataFrame, new: pd.DataFrame) -> list[str | None]:
    corpus = tm.Corpus(list(known["text"]), list(known["llm"]))
    model = tm.train(corpus, preset="hybrid", precision=AGREEMENT, jobs=JOBS)
    return [labels[0] if labels else None for labels in model.predict(list(new["text"]))]


def new_traffic() -> Iterator[Row]:
    """Both learn from the answers for three quarters of the texts, in three random splits."""
    for name in NAMES:
        table, categories = recorded(name)
        table = table[table["llm"].isin(categories)].drop_duplicates("text")
        for who, answer in (("textmargin", by_textmargin), ("TRACER", by_tracer)):
            answered = []
            agreeing = []
            for seed in range(3):
                new = table.sample(frac=0.25, random_state=seed)
                labels = np.array(answer(table.drop(new.index), new), object)
                answered += [label is not None for label in labels]
                agreeing += list(labels == new["llm"].to_numpy())
            agreement = 100 * sum(agreeing) / max(sum(answered), 1)
            figures = {"answered": 100 * np.mean(answered), "agreement": agreement}
            yield {"corpus": name, "who": who, **figures}
