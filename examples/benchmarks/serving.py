"""`textmargin serve` beside scikit-learn, for single texts from 32 clients on loopback.

Each server is one process on uvicorn, and gives the label and all 77 scores. The peer is
`TfidfVectorizer` and `LinearSVC` at their defaults, on FastAPI. It runs three times: with a call
for each request, as such servers are usually written; behind the batcher that `serve` uses; and
also sending each answer in one write, as `serve` does. It has no guards, metrics, confidence or
`in_scope`.

For a short trial: python examples/benchmarks/serving.py REQUESTS
"""

import asyncio
import contextlib
import itertools
import json
import pickle
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import orjson
import psutil
import uvloop
from fastapi import FastAPI, Request, Response
from harness import COMMAND, OUTPUT, Row, corpus
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import textmargin as tm
from textmargin_plugins.web import hosting
from textmargin_plugins.web.serving.batching import Batcher
from textmargin_plugins.web.serving.connections import JoiningProtocol

CLIENTS = 32
REQUESTS = 100_000
STAGES = 10
# The peers get this many times fewer, since only our memory is in question.
FEWER = 5
OURS = OUTPUT / "serving.tm"
PEER = OUTPUT / "serving.pickle"
_LENGTH = re.compile(rb"content-length: (\d+)")


def requests(count: int = REQUESTS) -> Iterator[Row]:
    """The servers take turns, a tenth of the requests at a time, so that they share any noise."""
    train = corpus("banking77", "train")
    test = corpus("banking77", "test")
    tm.train(train, learner="linear-svm", folds=5).save(OURS)
    peer = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(train.texts, np.ravel(train.labels))
    PEER.write_bytes(pickle.dumps(peer))
    commands = {
        "scikit-learn": [sys.executable, __file__, "peer"],
        "scikit-learn, batched": [sys.executable, __file__, "batched-peer"],
        "scikit-learn, batched, one write": [sys.executable, __file__, "batched-joined-peer"],
        "textmargin": [*COMMAND, "serve", str(OURS), "--port", "0"],
    }
    with contextlib.ExitStack() as stack:
        servers = {name: stack.enter_context(started(x, test)) for name, x in commands.items()}
        shares = {x: count // (1 if name == "textmargin" else FEWER) for name, x in servers.items()}
        for server, share in shares.items():
            server.load(share // 100)  # to warm up
        stages = [[x.load(share // STAGES) for x, share in shares.items()] for _ in range(STAGES)]
    rates = []
    for name, own in zip(servers, zip(*stages, strict=True), strict=True):
        waits = np.concatenate([stage["waits"] for stage in own])
        rates.append(len(waits) / sum(stage["seconds"] for stage in own))
        yield {
            "server": name,
            "requests": len(waits),
            "a second": rates[-1],
            "times the first": rates[-1] / rates[0],
            "median ms": 1000 * float(np.median(waits)),
            "99th ms": 1000 * float(np.quantile(waits, 0.99)),
            "CPU ms each": 1000 * sum(stage["cpu"] for stage in own) / len(waits),
            "MB after a tenth": own[0]["megabytes"],
            "MB at the end": own[-1]["megabytes"],
            "accuracy": 100 * sum(stage["right"] for stage in own) / len(waits),
        }


class Server:
    """Each client keeps its connection, and sends its next request when the last is answered."""

    def __init__(self, process: psutil.Popen, test: tm.Corpus) -> None:
        self._process = process
        self._url = urlsplit(process.stdout.readline().split()[-1])
        head = f"POST /predict HTTP/1.1\r\nHost: {self._url.netloc}\r\n"
        head += "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
        bodies = [json.dumps({"texts": [text]}).encode() for text in test.texts]
        messages = [head.encode() % (len(body), body) for body in bodies]
        marks = [b'"labels":' + orjson.dumps(labels) for labels in test.labels]
        self._work = itertools.cycle(zip(messages, marks, strict=True))

    def load(self, count: int) -> Row:
        before = sum(self._process.cpu_times()[:2])
        stage = uvloop.run(self._clients(itertools.islice(self._work, count)))
        cpu = sum(self._process.cpu_times()[:2]) - before
        return stage | {"cpu": cpu, "megabytes": self._process.memory_info().rss / 1e6}

    async def _clients(self, work: Iterator[tuple[bytes, bytes]]) -> Row:
        waits = []
        right = 0

        # An HTTP library would take more time than the server does.
        async def client() -> None:
            nonlocal right
            reader, writer = await asyncio.open_connection(self._url.hostname, self._url.port)
            for message, mark in work:
                sent = time.perf_counter()
                writer.write(message)
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(_LENGTH.search(head)[1]))
                waits.append(time.perf_counter() - sent)
                if not head.startswith(b"HTTP/1.1 200"):
                    raise RuntimeError(f"the server refused a request: {body.decode()}")
                right += mark in body
            writer.close()

        begun = time.perf_counter()
        await asyncio.wait_for(asyncio.gather(*(client() for _ in range(CLIENTS))), 600)
        return {"waits": waits, "right": right, "seconds": time.perf_counter() - begun}


@contextlib.contextmanager
def started(command: list[str], test: tm.Corpus) -> Iterator[Server]:
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process, test)
        finally:
            process.terminate()


def serve_peer(batched: bool, joined: bool) -> None:
    pipeline = pickle.loads(PEER.read_bytes())
    names = pipeline.classes_.tolist()

    def answer(texts: list[str]) -> list[dict[str, Any]]:
        scores = pipeline.decision_function(texts)
        return [
            {"labels": [names[best]], "scores": dict(zip(names, row, strict=True))}
            for best, row in zip(scores.argmax(axis=1), scores.round(6).tolist(), strict=True)
        ]

    batcher = Batcher(answer, 256, is_brief=lambda _: True)

    # With no thread and no validation, which is the quickest that such a route can be.
    async def predict(request: Request) -> Response:
        (text,) = json.loads(await request.body())["texts"]
        answers = [await batcher.submit(text, 1)] if batched else answer([text])
        return Response(orjson.dumps({"predictions": answers}), media_type="application/json")

    app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
    app.add_route("/predict", predict, ["POST"])
    with hosting.listen("127.0.0.1", 0) as listener:
        print(hosting.address(listener), flush=True)
        hosting.run(app, listener, http=JoiningProtocol if joined else "auto")


if __name__ == "__main__":
    (argument,) = sys.argv[1:] or [str(REQUESTS)]
    if argument.endswith("peer"):
        serve_peer(batched="batched" in argument, joined="joined" in argument)
    else:
        OUTPUT.mkdir(exist_ok=True)
        print(json.dumps(list(requests(int(argument))), indent=1))
