"""Merging votes, beside the majority and crowd-kit. The merging never sees the column `truth`."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import COMMAND, OUTPUT, Row, corpus, data_path, run_measured

import textmargin as tm

DRAWS = 5
VOTES = 1_000_000
VOTES_FOR_EACH = 5
VOTERS = 500


def votes_of(name: str) -> pd.DataFrame:
    """A row for each vote."""
    table = pd.read_csv(data_path(f"labellers/{name}.csv.gz"))
    if "annotator" not in table:
        table = table.melt(["text", "truth"], var_name="annotator", value_name="label")
    return table.dropna(subset="label")


def majority_accuracy(votes: pd.DataFrame, truth: pd.Series) -> float:
    """A tie counts as a fair draw among its labels."""
    counts = pd.crosstab(votes["text"], votes["label"]).loc[truth.index]
    winners = counts.eq(counts.max(axis=1), axis=0)
    is_true = truth.to_numpy()[:, None] == counts.columns.to_numpy()
    return float(((winners & is_true).sum(axis=1) / winners.sum(axis=1)).mean())


def measured(votes: pd.DataFrame) -> dict[str, float]:
    from crowdkit.aggregation import MACE, DawidSkene

    truth = votes.groupby("text")["truth"].first().dropna()
    rows = votes[["text", "annotator", "label"]]
    tasks = rows.rename(columns={"text": "task", "annotator": "worker"})
    ours = tm.agreement(rows, annotator_column="annotator")
    by_text = pd.Series([labels[0] for labels in ours.labels], ours.texts)
    merged = {
        "Dawid-Skene": DawidSkene().fit_predict(tasks),
        "MACE": MACE().fit_predict(tasks),
        "textmargin": by_text,
    }
    # A text that differs from another only in case or spacing is the same document to textmargin.
    figures = {who: float((x.reindex(truth.index) == truth).mean()) for who, x in merged.items()}
    return {"majority": majority_accuracy(votes, truth), **figures}


def accuracy() -> Iterator[Row]:
    for name in ("llms-bias", "crowd-bias"):
        votes = votes_of(name)
        draws = [votes.sample(frac=1, random_state=n).groupby("text").head(3) for n in range(DRAWS)]
        for title, tables in (("all", [votes]), ("3 at random", draws)):
            means = 100 * pd.DataFrame(map(measured, tables)).mean()
            yield {"corpus": name, "votes": title, **means.to_dict()}


def million() -> Iterator[Row]:
    """Made-up voters, right 60 to 95 % of the time, on pairs of banking77's texts."""
    rng = np.random.default_rng(0)
    train = corpus("banking77", "train")
    names = np.array(train.categories)
    labels = np.searchsorted(names, [own[0] for own in train.labels])
    size = VOTES // VOTES_FOR_EACH
    first = rng.integers(len(labels), size=size)
    second = rng.integers(len(labels), size=size)
    texts = [
        f"{train.texts[a]} {' '.join(train.texts[b].split()[:3])} {n}"
        for n, (a, b) in enumerate(zip(first, second, strict=True))
    ]
    voters = (rng.integers(VOTERS, size=(size, 1)) + np.arange(VOTES_FOR_EACH)).ravel() % VOTERS
    is_right = rng.random(VOTES) < rng.uniform(0.6, 0.95, VOTERS)[voters]
    given = np.where(is_right, labels[first].repeat(VOTES_FOR_EACH), rng.choice(labels, VOTES))
    table = {"text": np.repeat(texts, VOTES_FOR_EACH), "who": voters, "label": names[given]}
    pd.DataFrame(table).to_csv(path := OUTPUT / "votes.csv", index=False)
    command = [*COMMAND, "agreement", path, "--annotator-column", "who", "--json"]
    with open(OUTPUT / "votes.json", "w") as file:
        seconds, peak = run_measured(command, stdout=file)
    found = json.loads((OUTPUT / "votes.json").read_text())
    yield {"votes": found["votes"], "seconds": seconds, "peak_gb": peak, "alpha": found["alpha"]}
