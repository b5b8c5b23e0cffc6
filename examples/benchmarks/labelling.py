"""How long a person waits for the next document in `textmargin label`, while it retrains."""

import csv
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import numpy as np
from harness import COMMAND, OUTPUT, Row, recombined

import textmargin as tm

POOL = 100_000
LABELS = 300
# Far quicker than a person, so that retraining and writing the output never stop.
PAUSE_SECONDS = 0.15


def next_document() -> Iterator[Row]:
    """From sending a label, which is then stored, to having the next document."""
    for earlier in (0, 5000):
        corpus = tm.read(recombined(POOL + 5000))
        corpus = corpus.subset(range(POOL + earlier))
        with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
            data = Path(folder, "data.csv")
            with data.open("w", newline="", encoding="utf-8") as file:
                cells = [names[0] for names in corpus.labels[:earlier]] + [""] * POOL
                csv.writer(file).writerows(
                    [("text", "label"), *zip(corpus.texts, cells, strict=True)]
                )
            yield {"pool": POOL, "labelled before": earlier} | _label(data, corpus)


def _label(data: Path, corpus: tm.Corpus) -> Row:
    command = [*COMMAND, "label", str(data), "-o", str(data.with_stem("out")), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, token = server.stdout.readline().split()[-1].split("/#token=")
            headers = {"authorization": f"Bearer {token}", "x-tab": "benchmark"}
            with httpx.Client(base_url=address, headers=headers, trust_env=False) as client:
                return _timed_answers(client, corpus)
        finally:
            server.terminate()
            server.communicate()


def _timed_answers(client: httpx.Client, corpus: tm.Corpus) -> Row:
    reply = client.post("/api/next").json()
    times = []
    retraining = []
    for _ in range(LABELS):
        time.sleep(PAUSE_SECONDS)
        retraining.append(client.get("/api/progress").json()["learning"]["busy"])
        shown = reply["document"]
        names = corpus.labels[shown["row"]]
        body = {"version": 0, "labels": names, "new": names, "source": shown["source"]}
        started = time.perf_counter()
        reply = client.post(f"/api/documents/{shown['row']}", json=body).raise_for_status().json()
        times.append(1000 * (time.perf_counter() - started))
    assert reply["progress"]["has_model"] and not reply["progress"]["learning"]["error"]
    median, high, worst = np.percentile(times, [50, 99, 100]).tolist()
    return {
        "median ms": median,
        "99th percentile ms": high,
        "worst ms": worst,
        "% while retraining": 100 * float(np.mean(retraining)),
    }
