"""The real command, in a process of its own."""

import contextlib
import signal
import sys
import time

import psutil
import pytest

import textmargin as tm

pytestmark = pytest.mark.slow


def label_next(client, name):
    shown = client.post("/api/next").json()["document"]
    body = {"version": shown["version"], "labels": [name], "new": [name], "source": "model"}
    client.post(f"/api/documents/{shown['row']}", json=body).raise_for_status()
    return shown["row"]


def labels_in(path):
    corpus = tm.read(path)
    return {row: corpus.labels[row] for row in range(len(corpus)) if corpus.labelled[row]}


def workers_of(server):
    children = psutil.Process(server.process.pid).children(recursive=True)
    return children, [each for each in children if "labelling" in " ".join(each.cmdline())]


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_labels_wait_for_no_worker_and_survive_kill_9(
    start, write_data, tickets, tmp_path, until, cli, stopping
):
    data = write_data(tickets.texts, tickets.labels[:3])
    before, server = data.read_bytes(), start()
    expected = dict(enumerate(tickets.labels[:3]))
    until(lambda: (tmp_path / "out.csv").exists() and len(workers_of(server)[1]) == 2)
    children, workers = workers_of(server)
    try:
        for worker in workers:
            worker.suspend()
        expected |= {label_next(server.client, name): [name] for name in "abcabc"}
        second = cli("label", data, "-o", tmp_path / "out.csv", "--port", 0)
        assert second.code == 2 and "in use" in second.err
        server.process.kill()
        server.process.wait()
    finally:
        for worker in workers:
            worker.resume()
    until(lambda: all(map(has_ended, children)))
    assert len(expected) == 9 and len(labels_in(tmp_path / "out.csv")) == 3

    again = start()
    assert again.client.get("/api/progress", headers=server.client.headers).status_code == 401
    until(lambda: labels_in(tmp_path / "out.csv") == expected)
    for worker in workers_of(again)[1]:  # as the system does when memory runs out
        worker.kill()
        until(lambda worker=worker: has_ended(worker))
    expected[label_next(again.client, "last")] = ["last"]
    stopping.ask(again.process)
    assert again.process.wait() == 0
    assert labels_in(tmp_path / "out.csv") == expected
    assert data.read_bytes() == before
    assert {x.name for x in tmp_path.iterdir()} == {"data.csv", "out.csv", "out.csv.sqlite"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_second_request_to_stop_shows_no_traceback(start, write_data, tickets, tmp_path, capfd):
    write_data(tickets.texts, tickets.labels[:3])
    server = start()
    row = label_next(server.client, "new")
    server.process.terminate()
    time.sleep(0.02)  # uvicorn waits a tenth of a second as it stops
    server.process.send_signal(signal.SIGINT)
    server.process.wait()
    assert "Traceback" not in capfd.readouterr().err
    assert labels_in(tmp_path / "out.csv")[row] == ["new"]


def test_nothing_is_read_or_changed_without_the_token_host_and_origin(start, write_data):
    write_data(["a private text", "another private text"])
    server = start()
    assert server.address.startswith("http://127.0.0.1:")
    body = {"version": 0, "labels": ["a"], "new": ["a"], "source": "model"}
    reads = ["progress", "documents/0", "documents/0/text", "review", "output"]
    changes = ["next", "search", "documents/0", "undo", "categories", "review", "model"]
    for headers, status in [
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer guess"}, 401),
        ({"origin": "https://site.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "site.example"}, 403),
    ]:
        answers = [server.client.get(f"/api/{x}", headers=headers) for x in reads]
        answers += [server.client.post(f"/api/{x}", headers=headers, json=body) for x in changes]
        assert {answer.status_code for answer in answers} == {status}
        assert not any("private" in answer.text for answer in answers)
    page = server.client.get("/", headers={"authorization": ""})
    assert "default-src 'none'" in page.headers["content-security-policy"]
    for row, change, status in [
        (-1, {}, 404),
        (2, {}, 404),
        (0, {"labels": "a"}, 422),
        (0, {"labels": ["a\0"], "new": ["a\0"]}, 422),
        (0, {"new": []}, 409),
        (0, {"labels": ["a" * 2**20]}, 413),
    ]:
        answer = server.client.post(f"/api/documents/{row}", json=body | change)
        assert (answer.status_code, list(answer.json())) == (status, ["error"])
    assert server.progress()["revision"] == 0
