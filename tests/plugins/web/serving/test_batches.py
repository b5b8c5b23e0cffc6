"""Requests that wait together. The model is held back, so that they are sure to."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import textmargin as tm


@pytest.fixture
def gate(monkeypatch):
    """The model waits at the text "hold" until the gate opens, and fails on one with "poison"."""
    gate = SimpleNamespace(reached=threading.Event(), opened=threading.Event(), sizes=[])
    real = tm.answers

    def answers(model, documents, **keywords):
        texts = model.corpus(documents).texts
        gate.sizes.append(len(texts))
        if "hold" in texts:
            gate.reached.set()
            gate.opened.wait(120)
        for text in texts:
            if "poison" in text:
                raise KeyError(text)
        return real(model, documents, **keywords)

    monkeypatch.setattr(tm, "answers", answers)
    monkeypatch.setattr(tm.Model, "has_text_pass", False)  # which would promise that it is brief
    with ThreadPoolExecutor(20) as pool:
        gate.send = lambda client, body: pool.submit(client.post, "/predict", json=body)
        yield gate
        gate.opened.set()


def test_batch_mates_do_not_change_an_answer(serve, saved, gate, until, metric, caplog):
    client = serve(saved.table)
    row = {"title": "help", "body": "thanks again"}
    bodies = [
        {"texts": ["parcel\nrefund me", "login"]},
        {"texts": ["courier"]},
        {"texts": ["courier"], "top": 2},
        {"texts": ["help"], "min_confidence": 0.99},
        {"documents": [row | {"product": "billing", "id": 5}]},
        {"documents": [{"Title": "login", "BODY": "locked", "Product": "account"}]},
        {"documents": [row]},
        {"documents": [{"message": "where is my parcel today"}]},
        {"documents": [{"title": {"not": "text"}, "body": [["no"]]}]},
        {"documents": [row | {"body": "poison of a private kind", "product": "billing"}]},
    ]
    alone = [client.post("/predict", json=body) for body in bodies]
    assert [response.status_code for response in alone] == [200] * 8 + [422, 500]

    gate.send(client, {"texts": ["hold"]})
    assert gate.reached.wait(120)
    gate.sizes.clear()
    together = [gate.send(client, body) for body in bodies]
    until(lambda: metric(client, "waiting_requests") == len(bodies) + 1)
    gate.opened.set()
    assert [each.result().json() for each in together] == [response.json() for response in alone]
    assert max(gate.sizes) >= 3
    assert metric(client, "batches_total") == len(bodies) + 2
    assert "KeyError" in caplog.text and "private" not in caplog.text + alone[-1].text


def test_a_full_queue_refuses_at_once_and_recovers(serve, saved, gate, until, metric):
    client, body = serve(saved.plain, max_waiting=2), {"texts": ["hold"]}
    held = [gate.send(client, body) for _ in range(2)]
    until(lambda: metric(client, "waiting_requests") == 2)
    refused = client.post("/predict", json=body)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert "limit of 2 waiting" in refused.json()["error"]
    assert client.post("/explain", json={"text": "a"}).status_code == 429
    assert client.get("/health").status_code == 200
    gate.opened.set()
    assert [each.result().status_code for each in held] == [200, 200]
    assert client.post("/predict", json=body).status_code == 200
