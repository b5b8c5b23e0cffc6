import contextlib
import http.server
import json
import os
import random
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

import textmargin as tm
from textmargin.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=5)
settings.load_profile("seeded")

TOPIC_WORDS = {
    "billing": "invoice refund charged payment price receipt discount overdue",
    "shipping": "parcel courier delivery tracking address arrived warehouse customs",
    "account": "password login username locked profile email reset verification",
}
FILLER = "please help today again really quite urgent thanks customer question about"


def invented_tickets(size, seed, multi_label=False):
    """Tickets drawn at random from each topic's words."""
    rng = random.Random(seed)
    texts, labels = [], []
    for row in range(size):
        topics = [list(TOPIC_WORDS)[row % 3]]
        if multi_label:
            topics = rng.sample(list(TOPIC_WORDS), rng.choice([0, 1, 1, 2]))
        words = rng.choices(FILLER.split(), k=4)
        for topic in topics:
            words += rng.choices(TOPIC_WORDS[topic].split(), k=4)
        rng.shuffle(words)
        texts.append(" ".join(words))
        labels.append(topics)
    return tm.Corpus(texts, labels)


def invented_words(count, seed):
    """Words that no stemmer changes, and that no other text has."""
    rng = random.Random(seed)
    return ["".join(rng.choices("bcdfghjkmnpqrtvwxz", k=7)) for _ in range(count)]


def invented_notes(size, seed):
    """Two categories. One word of each text gives its own away 7 times in 10, the rest never."""
    rng = random.Random(seed)
    vocabulary = invented_words(2000, 0)
    texts, labels = [], []
    for _ in range(size):
        label = rng.choice(["north", "south"])
        hint = label if rng.random() < 0.7 else {"north": "south", "south": "north"}[label]
        words = [*rng.choices(vocabulary, k=11), hint]
        rng.shuffle(words)
        texts.append(" ".join(words))
        labels.append(label)
    return tm.Corpus(texts, labels)


def in_threads(corpus, replies):
    """Each text as a mail, followed by replies that quote all before them."""
    answers = ["Thanks, noted.", "Any news on this?", "Please see below.", "Looking into it."]
    texts, labels = [], []
    for number, (text, own) in enumerate(zip(corpus.texts, corpus.labels, strict=True)):
        for reply in range(replies + 1):
            texts.append(text)
            labels.append(own)
            quoted = "\n".join(f"> {line}" for line in text.splitlines())
            text = f"{answers[(number + reply) % 4]}\n\nOn Monday, a colleague wrote:\n{quoted}"
    return tm.Corpus(texts, labels)


@pytest.fixture(scope="session")
def invent():
    return SimpleNamespace(words=invented_words, notes=invented_notes, threads=in_threads)


@pytest.fixture(scope="session")
def make_tickets():
    return invented_tickets


@pytest.fixture
def tickets():
    return invented_tickets(90, seed=0)


@pytest.fixture
def tagged_tickets():
    return invented_tickets(120, seed=1, multi_label=True)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process; the result has code, out and err."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def symlinks(tmp_path_factory):
    """For a test that makes symbolic links."""
    link = tmp_path_factory.mktemp("symlinks") / "link"
    with contextlib.suppress(OSError):
        link.symlink_to("anywhere")
    if sys.platform == "win32" and not link.is_symlink():
        pytest.skip("Wine's CreateSymbolicLink makes no link, and Windows' needs a privilege")


@pytest.fixture(scope="session")
def far_path():
    """Spells a path as those of network drives are, with two separators in front."""
    prefix = "\\\\?\\" if sys.platform == "win32" else "/"
    return lambda path: f"{prefix}{path}"


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("TEXTMARGIN_DATA"):
        absent = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        absent("TEXTMARGIN_DATA does not name the folder of public corpora")
    return Path(os.environ["TEXTMARGIN_DATA"])


def topic_of(text):
    """What the stand-in for a language model says of an invented ticket."""
    words = text.lower().split()
    return max(TOPIC_WORDS, key=lambda name: sum(x in TOPIC_WORDS[name].split() for x in words))


def completion(content, finish="stop", refusal=None, prompt_tokens=50):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    body = {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}
    if prompt_tokens is not None:
        body["usage"] = {"prompt_tokens": prompt_tokens, "completion_tokens": 5}
    return 200, body, {}


@pytest.fixture
def llm(tmp_path, monkeypatch):
    """A server of OpenAI's chat protocol on 127.0.0.1, and a cache of this test's own.

    Its `reply` takes a text, and gives a status, a body and headers; or None for the usual answer.
    """
    monkeypatch.setenv("TEXTMARGIN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("textmargin.teaching.asking._FIRST_WAIT_SECONDS", 0.001)
    state = SimpleNamespace(requests=[], texts=[], keys=set(), reply=lambda text: None)
    state.completion = completion
    state.topic_of = topic_of

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = request["messages"][-1]["content"]
            state.requests.append(request)
            state.texts.append(text)
            state.keys.add(self.headers["Authorization"])
            usual = completion(json.dumps({"label": topic_of(text)}))
            status, body, headers = state.reply(text) or usual
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            with contextlib.suppress(OSError):  # the client may have given up
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/v1"
        state.spec = f"openai:model=stand-in,url={state.url}"
        yield state
        server.shutdown()


def pytest_collection_modifyitems(items):
    for item in items:
        if "public_data" in item.fixturenames:
            item.add_marker("slow")
