import contextlib
import csv
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import pytest

from textmargin.sources import Judgement
from textmargin_plugins.web.labelling.annotations import Annotations
from textmargin_plugins.web.labelling.documents import Documents
from textmargin_plugins.web.labelling.store import Change, Store


@pytest.fixture
def open_annotations(tmp_path):
    """Each call closes the store and opens it again, as a restart does."""
    stores = contextlib.ExitStack()

    def reopen(texts, given=None, named=("a", "b"), path=tmp_path / "labels.sqlite"):
        stores.close()
        store = stores.enter_context(contextlib.closing(Store(path)))
        judgements = {row: [Judgement(names)] for row, names in (given or {}).items()}
        return Annotations(store, Documents(texts), judgements, dict.fromkeys(named, ""))

    with stores:
        yield reopen


@pytest.fixture
def give():
    def give(annotations, row, *names, tab="one", source="model", new=()):
        annotations.annotate(
            row, annotations.version(row), Change(tab, "label", names, source=source), new
        )

    return give


@pytest.fixture
def write_data(tmp_path):
    def write(texts, labels=()):
        cells = [*map("|".join, labels), *[""] * (len(texts) - len(labels))]
        with open(tmp_path / "data.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "label"), *zip(texts, cells, strict=True)])
        return tmp_path / "data.csv"

    return write


@pytest.fixture
def until():
    """Waits for something that is bound to come, however slow the machine is."""

    def until(condition):
        for _ in range(2400):
            if found := condition():
                return found
            time.sleep(0.05)
        pytest.fail("it never happened")

    return until


@pytest.fixture
def start(tmp_path, stopping):
    """Runs the real command on data.csv, with the output out.csv."""
    with contextlib.ExitStack() as running:

        def start(*flags, port=0):
            command = ["-m", "textmargin", "label", "data.csv", "-o", "out.csv", f"--port={port}"]
            process = subprocess.Popen(
                [sys.executable, *command, *flags],
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                text=True,
                **stopping.options,
            )
            running.enter_context(process)
            running.callback(process.kill)
            link = process.stdout.readline().split()[-1]
            address, token = link.split("/#token=")
            headers = {"authorization": f"Bearer {token}", "x-tab": "test"}
            client = httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False)
            running.enter_context(client)
            return SimpleNamespace(
                process=process,
                link=link,
                address=address,
                client=client,
                progress=lambda: client.get("/api/progress").json(),
            )

        yield start
