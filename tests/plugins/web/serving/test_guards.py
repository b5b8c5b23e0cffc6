"""What the server refuses, and how it says so."""

import asyncio
import contextlib
import http.client
import json
import mimetypes
import socket
import sys
from pathlib import Path

import pytest
import uvicorn

from textmargin_plugins.web import hosting, labelling, serving
from textmargin_plugins.web.serving import workers
from textmargin_plugins.web.serving.settings import Settings


def test_a_bad_body_gets_422_with_the_cause(serve, saved):
    client = serve(saved.plain, max_batch=2)
    wide = [{"text": "a", side: dict.fromkeys(range(300))} for side in ("left", "right")]
    for path, body, cause in [
        ("/predict", b"", "not valid JSON"),
        ("/predict", b'{"texts": ["a"', "not valid JSON"),
        ("/predict", b'{"texts": ["caf\xe9"]}', "not UTF-8, at byte 15"),
        ("/predict", b"[" * 500_000, "nested too deeply"),
        ("/predict", b'{"top": ' + b"9" * 5000 + b"}", "not valid JSON"),
        ("/predict", b'["a"]', "must be a JSON object"),
        ("/predict", b"{}", 'either "texts" or "documents"'),
        ("/predict", b'{"text": "a"}', "unknown key 'text' (valid: texts,"),
        ("/predict", b'{"\\ud800": "a"}', "unicode"),
        ("/explain", b'{"text": "a", "category": "\\ud800"}', "unknown category"),
        ("/predict", b'{"texts": "a"}', "texts: input should be a valid list"),
        ("/predict", b'{"texts": ["a", null]}', "texts.1: input should be a valid string"),
        ("/predict", b'{"texts": ["a"], "min_confidence": NaN}', "min_confidence"),
        ("/predict", b'{"texts": ["a", "b", "c"]}', "3 documents, over the limit of 2"),
        ("/predict", b'{"documents": [{"text": "a"}, {"b": 1}]}', "row 2: there is no 'text'"),
        ("/predict", json.dumps({"documents": wide}), "over 500 different keys"),
        ("/", b'{"inputs": ["a", "b", "c"]}', "over the limit of 2"),
        ("/", b'{"inputs": 7}', "inputs: give a text or a list of texts"),
        ("/explain", b'{"text": "a", "category": "biling"}', "Did you mean 'billing'?"),
    ]:
        response = client.post(path, content=body)
        assert response.status_code == 422, body[:50]
        assert cause in response.json()["error"] and "--" not in response.text
    assert client.post("/predict", json={"documents": wide[:1] * 2}).status_code == 200
    assert client.get("/predict").status_code == 405


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_before_it_ends(serve, saved, chunked):
    client = serve(saved.plain, max_body=100)
    fitting = json.dumps({"texts": ["parcel"]}).encode().ljust(100)
    content = iter([fitting[:9], fitting[9:]]) if chunked else fitting
    assert client.post("/predict", content=content).status_code == 200

    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=120)
    connection.putrequest("POST", "/predict")
    connection.putheader(*("Transfer-Encoding", "chunked") if chunked else ("Content-Length", 101))
    connection.endheaders(b"64\r\n" + fitting + b"\r\n1\r\n \r\n" if chunked else None)
    response = connection.getresponse()
    assert response.status == 413 and b"limit of 100 bytes" in response.read()
    connection.close()


def begin_request(stack, client):
    """Sends the headers alone. The reply's first line says whether the body is wanted."""
    address = "127.0.0.1", client.base_url.port
    connection = stack.enter_context(socket.create_connection(address, 120))
    connection.sendall(
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\n"
        b"Expect: 100-continue\r\nContent-Length: 1000\r\n\r\n"
    )
    return stack.enter_context(connection.makefile("rb"))


def test_unfinished_bodies_count_as_waiting(serve, saved, until, caplog):
    client = serve(saved.plain, max_waiting=3)
    with contextlib.ExitStack() as stack:
        statuses = [begin_request(stack, client).readline().split()[1] for _ in range(6)]
        assert statuses == [b"100"] * 3 + [b"429"] * 3
        assert client.get("/health").status_code == 200
    until(lambda: client.post("/predict", json={"texts": ["a"]}).status_code == 200)
    assert "Traceback" not in caplog.text


def test_a_stalled_body_gives_up_its_place(serve, saved, monkeypatch):
    client = serve(saved.plain, max_waiting=1)
    with contextlib.ExitStack() as stack:
        with monkeypatch.context() as patch:
            patch.setattr(hosting, "_BODY_PAUSE_SECONDS", 0.01)
            assert b"HTTP/1.1 408" in begin_request(stack, client).read()
        assert client.post("/predict", json={"texts": ["a"]}).status_code == 200


def test_connections_do_not_wait_to_fill_a_packet():
    with (
        hosting.listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_uvicorn_is_told_of_other_workers_so_that_windows_gets_the_right_loop(saved, monkeypatch):
    configs = []
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, _: configs.append(server.config))
    workers._serve(Settings(saved.plain, workers=2), None, print)
    assert configs[0].use_subprocess


@pytest.mark.parametrize("package", [serving, labelling])
def test_scripts_and_styles_have_their_types_whatever_the_system_says(package, monkeypatch):
    mimetypes.init()
    for ending in (".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, ending, "text/plain")
    routes = hosting.page_routes(Path(package.__file__).with_name("static"))
    types = {(Path(x.path).suffix, asyncio.run(x.endpoint(None)).media_type) for x in routes}
    assert types == {("", "text/html"), (".css", "text/css"), (".js", "text/javascript")}


def test_a_token_guards_all_that_tells_of_the_model(serve, saved):
    client, body = serve(saved.plain, token="s3cret"), {"texts": ["parcel"]}
    for given in [
        b"",
        b"Bearer",
        b"Bearer s3cre",
        b"Bearer s3crets",
        b"Basic s3cret",
        b"Bearer \xe9",
    ]:
        response = client.post("/predict", json=body, headers={b"Authorization": given})
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    # As through a proxy, which passes on its own name.
    proxied = {"Authorization": "bearer s3cret", "Host": "models.example"}
    assert client.post("/predict", json=body, headers=proxied).status_code == 200
    del client.headers["Authorization"]
    for path in ("/info", "/metrics"):
        assert client.get(path).status_code == 401
    for path in ("/", "/explain"):
        assert client.post(path, json={}).status_code == 401
    for path in ("/", "/health", "/openapi.json", "/static/page.js"):
        assert client.get(path).status_code == 200


def test_other_sites_cannot_use_a_server_on_loopback(serve, saved):
    client = serve(saved.plain)
    port = client.base_url.port
    for headers, status in [
        ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        ({"Host": f"[::1]:{port}"}, 200),
        ({"Host": f"site.example:{port}", "Origin": f"http://site.example:{port}"}, 403),
        ({"Host": "127.0.0.1.site.example"}, 403),
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        response = client.post("/predict", json={"texts": ["a"]}, headers=headers)
        assert response.status_code == status, headers
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        page = client.get("/", headers=headers)
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("token", "flags", "cause"),
    [
        (None, ["--host", "0.0.0.0"], "Put a secret in TEXTMARGIN_TOKEN"),
        (None, ["--host", ""], "Put a secret in TEXTMARGIN_TOKEN"),
        ("", [], "TEXTMARGIN_TOKEN is empty"),
        ("two words", [], "has a space"),
        ("secret", ["--no-token"], "leave out --no-token"),
        (None, ["--port", 0], "no such file"),
    ],
)
def test_the_command_refuses_to_start(cli, monkeypatch, token, flags, cause):
    monkeypatch.delenv("TEXTMARGIN_TOKEN", raising=False)
    if token is not None:
        monkeypatch.setenv("TEXTMARGIN_TOKEN", token)
    result = cli("serve", "absent.tm", *flags)
    assert result.code == 2 and cause in result.err


def test_a_busy_port_is_named(cli, saved):
    with hosting.listen("127.0.0.1", 0) as taken:
        result = cli("serve", saved.plain, "--port", port := taken.getsockname()[1])
    assert result.code == 2 and f"port {port} is in use" in result.err


def test_without_the_extra_the_cure_is_named(cli, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "starlette", None)
    assert "pip install '.[web]'" in cli("serve", saved.plain).err
