"""The command as a process: its signals, its workers, and what it leaves behind."""

import json
import socket
import subprocess
import sys

import psutil
import pytest

pytestmark = pytest.mark.slow

PRIVATE = "my-private-words"


def is_refused(port):
    try:
        socket.create_connection(("127.0.0.1", port)).close()
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("workers", ["1", "2"])
def test_stopping_finishes_requests_and_no_text_is_kept(
    launch, saved, until, metric, stopping, workers
):
    server = launch(saved.table, "--workers", workers, token="secret")
    client, port = server.client, server.client.base_url.port
    assert client.get("/info", headers={"Authorization": ""}).status_code == 401
    for path, body in [
        (f"/predict?{PRIVATE}", {"texts": [PRIVATE]}),
        ("/predict", {"documents": [{PRIVATE: f"{PRIVATE} and more words", "id": PRIVATE}]}),
        ("/predict", {PRIVATE: PRIVATE}),
        ("/explain", {"text": PRIVATE, "category": PRIVATE}),
        (f"/{PRIVATE}", {}),
    ] * 5:
        client.post(path, json=body, headers={"Connection": "close"})
    assert metric(client, "documents_total") == 10  # whichever workers answered
    files = [path for path in server.home.rglob("*") if path.is_file()]
    assert not any(PRIVATE.encode() in path.read_bytes() for path in files)

    body = json.dumps({"texts": ["parcel courier"]})
    with socket.create_connection(("127.0.0.1", port), 120) as held, held.makefile("rb") as reply:
        held.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\n"
            b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        assert b"100 Continue" in reply.readline()  # so it is in hand
        stopping.ask(server.process)
        until(lambda: is_refused(port))
        held.sendall(body.encode())
        assert b'"labels":["shipping"]' in reply.read()
    assert (*server.process.communicate(timeout=120), server.process.returncode) == ("", "", 0)
    assert not list(server.home.iterdir())


def test_a_dead_worker_is_replaced_and_none_outlives_the_command(launch, saved, until):
    server = launch(saved.plain, "--workers", "2", "--no-token")
    children = psutil.Process(server.process.pid).children()
    first, second = (child for child in children if "textmargin" in child.cmdline()[-1])
    first.kill()
    second.suspend()  # so that only a new worker can answer
    try:
        assert "starting another" in server.process.stderr.readline()
        proxied = {"Host": "models.example"}
        assert server.client.post("/predict", json={"texts": ["a"]}, headers=proxied).is_success
    finally:
        second.resume()
    server.process.kill()
    until(lambda: is_refused(server.client.base_url.port))


def test_workers_that_cannot_load_the_model_say_so_once(launch, tmp_path):
    (path := tmp_path / "bad.tm").write_text("not a model")
    process = launch(path, "--workers", "2").process
    assert process.wait(120) == 2
    (line,) = process.stderr.read().splitlines()
    assert line.startswith("error:") and "not a model file" in line


def test_help_imports_nothing_of_the_extra():
    command = [sys.executable, "-X", "importtime", "-m", "textmargin", "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "serve" in done.stdout
    assert not {"fastapi", "starlette", "uvicorn", "pydantic"} & set(done.stderr.split())


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_workers_start_although_stdin_is_closed(saved):
    command = [sys.executable, "-m", "textmargin", "serve", saved.plain, "--port=0", "--workers=2"]
    without_stdin = ["sh", "-c", 'exec "$@" <&-', "sh", *command]
    with subprocess.Popen(without_stdin, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("Serving")
        finally:
            process.terminate()
