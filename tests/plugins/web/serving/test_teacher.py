"""`serve --teacher`, against a stand-in server on 127.0.0.1."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import textmargin as tm

SURE = "invoice refund charged payment"


def answer(client, text):
    response = client.post("/predict", json={"texts": [text], "min_confidence": 0.9})
    (found,) = response.json()["predictions"]
    assert found["model"] == response.headers["X-Model-Version"]
    return found


def test_the_teacher_answers_abstentions_and_all_is_counted(
    serve, saved, llm, metric, until, make_tickets, tmp_path
):
    client = serve(saved.plain, teacher=llm.spec, keep_answers=tmp_path / "kept.jsonl")
    assert answer(client, SURE)["answered_by"] == "model"
    for _ in range(2):
        found = answer(client, "zebra quokka")
        assert (found["answered_by"], found["labels"]) == ("teacher", ["billing"])
    assert llm.texts == tm.read(tmp_path / "kept.jsonl").texts == ["zebra quokka"]
    assert metric(client, "teacher_documents_total", outcome="answered") == 2
    assert metric(client, "teacher_calls_total") == 1
    assert metric(client, "teacher_tokens_total", direction="input") == 50
    client.post("/predict", json={"texts": make_tickets(500, 3).texts})
    until(lambda: metric(client, "teacher_checks_total", outcome="agreed") >= 3)
    assert len(llm.texts) < 30 and llm.url not in client.get("/info").text


def test_a_slow_teacher_holds_up_no_other_request(serve, saved, llm, until):
    release = threading.Event()
    llm.reply = lambda _: release.wait(60) and None
    client = serve(saved.plain, teacher=llm.spec, max_waiting=1)
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(answer, client, "zebra")
        until(lambda: llm.texts)
        assert answer(client, SURE)["answered_by"] == "model" and not waiting.done()
        release.set()
        assert waiting.result()["answered_by"] == "teacher"


def test_a_late_or_failing_teacher_leaves_an_abstention(serve, saved, llm, metric):
    release = threading.Event()
    llm.reply = lambda text: (500, {}, {}) if text == "zebra" else release.wait(60) and None
    client = serve(saved.plain, teacher=llm.spec + ",timeout=2")
    for text, reason in (("zebra", "failed with 500"), ("quokka", "no reply within 2 s")):
        found = answer(client, text)
        assert (found["labels"], found["abstained"], found["answered_by"]) == ([], True, None)
        assert reason in found["teacher_failed"]
    release.set()
    assert metric(client, "teacher_documents_total", outcome="failed") == 2


def test_a_new_model_asks_for_its_own_categories_within_the_same_limit(
    serve, saved, llm, until, tmp_path
):
    shutil.copy(saved.plain, path := tmp_path / "m.tm")
    client = serve(path, teacher=llm.spec, max_calls=2)
    first = answer(client, "zebra")["model"]
    shutil.copy(saved.renamed, path)
    until(lambda: client.get("/health").json()["version"] != first)
    assert answer(client, "zebra")["teacher_failed"] == "an invalid reply"
    assert "<i>billing</i>" in llm.requests[-1]["messages"][0]["content"]
    assert "limit of calls" in answer(client, "quokka")["teacher_failed"]


def test_workers_share_the_limit(launch, saved, llm):
    started = launch(saved.plain, "--workers", "2", "--teacher", llm.spec, "--max-calls", "5")
    assert "at most 5 texts will be sent" in started.process.stderr.readline()
    started.client.headers["Connection"] = "close"
    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda n: answer(started.client, f"zebra{'x' * n}"), range(24)))
    assert sum(each["answered_by"] == "teacher" for each in found) == len(llm.texts) == 5
