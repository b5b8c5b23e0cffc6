import contextlib
import csv
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import httpx
import pytest
import uvicorn

from textmargin.sources import Judgement
from textmargin_plugins.web import hosting
from textmargin_plugins.web.labelling.annotations import Annotations
from textmargin_plugins.web.labelling.api import application
from textmargin_plugins.web.labelling.documents import Documents
from textmargin_plugins.web.labelling.learning import ActiveLearner, Round
from textmargin_plugins.web.labelling.opening import open_session
from textmargin_plugins.web.labelling.output import Files
from textmargin_plugins.web.labelling.store import Change, Store
from textmargin_plugins.web.labelling.workers import Worker

ROWS = [{"text": f"the text of document number {number}"} for number in range(12)]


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


@pytest.fixture
def job(page, tmp_path, monkeypatch):
    """Opens the page on some rows. Unless `learns`, the model's answer is always `guess`."""
    monkeypatch.setattr(Worker, "call", lambda self, work, *given: work(self._subject, *given))
    with contextlib.ExitStack() as stack:

        def start(categories="abc", rows=ROWS, guess=None, learns=False, table=None, **reading):
            if not learns:
                hint = guess and {"ranking": guess, "guess": guess, "marks": []}
                hints = Round(hints=dict.fromkeys(range(len(rows)), hint))
                monkeypatch.setattr(ActiveLearner, "round", lambda *_: hints)
            with open(data := tmp_path / "data.csv", "w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
            (names := tmp_path / "names.csv").write_text(table or "\n".join(["name", *categories]))
            files = Files.beside(tmp_path / "out.csv")
            opening = open_session(str(data), files, names if categories else None, None, reading)
            session = stack.enter_context(opening)
            session.background.learning.wait()
            listener = stack.enter_context(hosting.listen("127.0.0.1", 0))
            config = uvicorn.Config(application(session, "t"), log_config=None, ws="none")
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=([listener.dup()],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            page.goto(link := f"{hosting.address(listener)}/#token=t")
            page.locator("#loading").wait_for(state="hidden")
            page.locator("#editor[aria-busy=true]").wait_for(state="hidden")

            def saved():
                return [sorted(x.names) for x in session.annotations.changes if x.document]

            return SimpleNamespace(session=session, link=link, saved=saved, output=files.output)

        yield start
