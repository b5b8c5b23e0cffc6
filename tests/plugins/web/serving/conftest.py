import contextlib
import os
import random
import subprocess
import sys
import threading
import time
import warnings
from types import SimpleNamespace

import httpx
import pytest
import uvicorn

import textmargin as tm
from textmargin_plugins.web import hosting
from textmargin_plugins.web.serving import app, logs, models
from textmargin_plugins.web.serving.connections import JoiningProtocol
from textmargin_plugins.web.serving.settings import Settings

PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


@pytest.fixture(scope="session")
def until():
    return wait_until


@pytest.fixture(scope="session")
def saved(make_tickets, tmp_path_factory):
    """The paths of small models, trained on invented tickets."""
    folder, tickets = tmp_path_factory.mktemp("served"), make_tickets(150, seed=0)
    linear = {"learner": "linear-svm", "folds": 3}
    rng = random.Random(0)
    rows = [
        {
            "title": text.split()[0],
            "body": text.partition(" ")[2],
            "product": team if rng.random() < 0.8 else rng.choice(["other", ""]),
            "team": team,
        }
        for text, (team,) in zip(tickets.texts, tickets.labels, strict=True)
    ]
    columns = {"text_column": ["title", "body"], "label_column": "team"}
    # Texts that could be in any category teach the model when to abstain.
    vague = make_tickets(60, seed=1)
    mixed = [f"{a} {b} {c}" for a, b, c in zip(*(vague.texts[n::3] for n in range(3)), strict=True)]
    noisy = tm.Corpus(tickets.texts + mixed * 3, tickets.labels + sorted(vague.labels))
    paths = {"billing": "money/billing", "account": "money/account", "shipping": "goods/shipping"}
    both = [
        {"text": f"{text} {size}", "team": paths[team], "size": size}
        for text, (team,) in zip(tickets.texts, tickets.labels, strict=True)
        for size in [rng.choice(["small", "large"])]
    ]
    targets = {
        "team": {"path_separator": "/", "learner": "linear-svm"},
        "size": {"learner": "svm", "keep_excerpts": True, "order": "small<large"},
    }
    with warnings.catch_warnings(action="ignore"):
        tm.train(both, targets=targets, folds=3).save(folder / "targets.tm")
    trained = {
        "plain": tm.train(tickets, **linear),
        "renamed": tm.train(
            tm.Corpus(tickets.texts, [f"<i>{x}</i>" for (x,) in tickets.labels]), **linear
        ),
        "abstaining": tm.train(noisy, precision=0.9, **linear),
        "tags": tm.train(make_tickets(150, seed=2, multi_label=True), learner="linear-svm"),
        "table": tm.train(rows, feature_columns=["product"], **columns, **linear),
    }
    for name, model in trained.items():
        model.save(folder / f"{name}.tm")
    return SimpleNamespace(**{name: folder / f"{name}.tm" for name in [*trained, "targets"]})


def client_of(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # Loading certificates is slow, and loopback needs none.
    return httpx.Client(
        base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False
    )


@pytest.fixture
def serve(monkeypatch):
    """Starts a server on a thread, and gives a client of it. The keywords are its settings."""
    monkeypatch.setattr(models, "POLL_SECONDS", 0.02)
    with contextlib.ExitStack() as stack:
        stack.enter_context(logs.holding_warnings())

        def start(model, **chosen):
            settings = Settings(model, local_only="token" not in chosen, **chosen)
            listener = stack.enter_context(hosting.listen("127.0.0.1", 0))
            served = app.create_app(settings, models.load_warm(settings), lambda: None)
            server = uvicorn.Server(
                uvicorn.Config(served, log_config=None, ws="none", http=JoiningProtocol)
            )
            thread = threading.Thread(target=server.run, args=([listener.dup()],), daemon=True)
            thread.start()
            stack.callback(thread.join, PATIENCE)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(client_of(hosting.address(listener), settings.token))

        yield start


@pytest.fixture
def launch(tmp_path, stopping):
    """Starts the command itself, with an empty folder for its home and its temporary files."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, token=None):
            (home := tmp_path / "home").mkdir()
            environment = {k: x for k, x in os.environ.items() if k != "TEXTMARGIN_TOKEN"}
            environment |= {"TMPDIR": str(home)} | ({"TEXTMARGIN_TOKEN": token} if token else {})
            command = [sys.executable, "-m", "textmargin", "serve", "--port", "0", *arguments]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = subprocess.Popen(
                command, cwd=home, env=environment, **pipes, **stopping.options
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            line = process.stdout.readline()
            client = line and stack.enter_context(client_of(line.split()[-1], token))
            return SimpleNamespace(process=process, client=client, home=home)

        yield start


@pytest.fixture(scope="session")
def metric():
    """One sample's value, as Prometheus's own parser reads it."""
    from prometheus_client.parser import text_string_to_metric_families

    def read(client, name, **labels):
        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(x.value for x in samples if (x.name, x.labels) == (f"textmargin_{name}", labels))

    return read
