"""Replacing the model's file under a running server."""

import hashlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import textmargin as tm


def version_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def ask(client):
    response = client.post("/predict", json={"texts": ["parcel courier"]}).raise_for_status()
    return response.headers["X-Model-Version"], *response.json()["predictions"][0]["labels"]


def test_no_request_is_dropped_as_the_file_changes(serve, saved, tmp_path, until, metric, caplog):
    path = shutil.copyfile(saved.plain, tmp_path / "live.tm")
    client, done, content = serve(path), threading.Event(), saved.renamed.read_bytes()
    old, new = (version_of(path), "shipping"), (version_of(saved.renamed), "<i>shipping</i>")

    def keep_asking():
        seen = [ask(client)]
        while not done.is_set():
            seen.append(ask(client))
        return [*seen, ask(client)]

    def fault():
        return client.get("/info").json()["serving"]["reload_error"] or ""

    flipped = bytearray(content)
    flipped[len(content) // 2 : len(content) // 2 + 200] = bytes(200)
    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for damaged in (content[: len(content) // 2], flipped):
                path.unlink()
                until(lambda: "no such file" in fault())
                path.write_bytes(damaged)
                until(lambda: "damaged" in fault())
                assert ask(client) == old
            assert client.get("/health").json() == {
                "status": "ok",
                "version": old[0],
                "stale": True,
            }
            assert metric(client, "model_stale") == 1
            path.write_bytes(content)
            until(lambda: ask(client) == new)
        finally:
            done.set()
    for seen in (each.result() for each in clients):
        assert set(seen) <= {old, new} and seen == sorted(seen, key=new.__eq__) and new in seen
    assert not fault() and metric(client, "model_stale") == 0
    assert metric(client, "reloads_total", outcome="loaded") == 1
    assert f"keeping version {old[0]}" in caplog.text


def test_a_new_model_answers_only_once_it_is_warm(
    serve, saved, tmp_path, until, monkeypatch, symlinks
):
    (link := tmp_path / "live.tm").symlink_to(saved.plain)
    client, warming, warmed = serve(link), threading.Event(), threading.Event()
    monkeypatch.setattr(tm, "explain", lambda *_: warming.set() or warmed.wait(120))
    (other := tmp_path / "next.tm").symlink_to(saved.renamed)
    other.replace(link)
    assert warming.wait(120)
    assert ask(client)[1] == "shipping"
    warmed.set()
    until(lambda: ask(client)[1] == "<i>shipping</i>")
