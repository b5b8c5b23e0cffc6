"""The commands against a real Ollama, which `.ci/run llm` starts. The tickets are invented.

Its model is too small to be right, so these tests ask only that it is heard and counted.
"""

import json
import os

import pandas as pd
import pytest

import textmargin as tm

SPEC = os.environ.get("TEXTMARGIN_OLLAMA", "")
TEACHER = f"{SPEC},timeout=300,at_once=2"
CATEGORIES = {"account", "billing", "shipping"}
pytestmark = pytest.mark.skipif(not SPEC, reason="TEXTMARGIN_OLLAMA names no teacher")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEXTMARGIN_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    (tmp_path / "categories.txt").write_text("\n".join(sorted(CATEGORIES)))


def teach(cli, texts, *flags, teacher=TEACHER):
    pd.DataFrame({"text": texts}).to_csv("texts.csv", index=False)
    output = ["--categories", "categories.txt", "-o", "taught.csv", "--json"]
    return cli("teach", "texts.csv", "--teacher", teacher, *output, *flags)


def test_teach_stops_at_its_limit_and_goes_on_from_there(cli, make_tickets):
    texts = make_tickets(40, seed=0).texts
    first = teach(cli, texts, "--agreement", "1", "--max-calls", "15")
    assert first.code == 1 and "on this machine" in first.err
    assert json.loads(first.out)["calls"] == 15
    second = teach(cli, texts, "--agreement", "1")
    found = json.loads(second.out)
    assert (second.code, found["calls"], found["reused"], found["no_answer"]) == (0, 25, 15, {})
    assert found["input_tokens"] > 25 * 50 and found["output_tokens"] > 25
    taught = pd.read_csv("taught.csv")
    assert set(taught["label"]) <= CATEGORIES and set(taught["labelled_by"]) == {"teacher"}


def test_a_prompt_that_the_server_cuts_gives_no_answer(cli):
    texts = ["my parcel is late", " ".join(f"refund {number}" for number in range(2000))]
    result = teach(cli, texts, "--agreement", "1", teacher=f"{TEACHER},max_characters=100000")
    (reason,) = json.loads(result.out)["no_answer"]
    assert "cut the prompt" in reason


def test_an_unknown_model_is_named_as_the_cause(cli):
    result = teach(cli, ["my parcel is late"], teacher=TEACHER.replace("=small", "=absent"))
    assert result.code != 0 and "no such model" in result.err


def test_predict_passes_on_what_the_model_abstains_from(cli, saved):
    texts = ["invoice refund charged payment", "Where has my box got to?"]
    pd.DataFrame({"text": texts}).to_csv("new.csv", index=False)
    flags = ["--min-confidence", "0.9", "--teacher", TEACHER, "--keep-answers", "kept.csv"]
    assert cli("predict", str(saved.plain), "new.csv", "-o", "routed.csv", *flags).code == 0
    routed = pd.read_csv("routed.csv")
    assert list(routed["answered_by"]) == ["model", "teacher"]
    assert tm.read("kept.csv").labels == [[routed["predicted"][1]]]


def test_serve_passes_on_what_the_model_abstains_from(serve, saved, metric):
    client = serve(saved.plain, teacher=TEACHER)
    body = {"texts": ["Where has my box got to?"], "min_confidence": 0.9}
    (found,) = client.post("/predict", json=body).json()["predictions"]
    assert found["answered_by"] == "teacher" and found["labels"][0] in CATEGORIES
    assert metric(client, "teacher_calls_total") == 1
    assert metric(client, "teacher_tokens_total", direction="input") > 50
