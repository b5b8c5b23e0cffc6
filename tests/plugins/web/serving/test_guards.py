"""What the server refuses, and how it says so."""

import http.client
import json
import sys

import pytest

from textmargin_plugins.web import hosting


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
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]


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
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert "pip install '.[web]'" in cli("serve", saved.plain).err
