"""What the server answers, beside what the commands print."""

import hashlib
import inspect
import json
import math
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from huggingface_hub import InferenceClient

import textmargin as tm

RELEASED = Path(__file__).parents[3] / "framework/model/saved_models"
TEXTS = [
    "my parcel never arrived, please help with the courier delivery tracking",
    "refund the invoice and reset my password",
    "invoice parcel password",
    "zzz qqq",
    "",
    "😀 שלום tracking",
]
ROWS = [
    {"id": "a7", "title": "parcel", "body": "please help", "product": "shipping"},
    {"id": "b8", "title": "help", "body": "thanks again", "product": "billing"},
    {"id": "c9", "title": "help", "body": "thanks again", "product": None},
]


@pytest.fixture
def predicted(cli, tmp_path):
    def run(model, rows, *flags):
        (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return list(map(json.loads, cli("predict", model, path, "--json", *flags).out.splitlines()))

    return run


@pytest.mark.parametrize("name", ["plain", "abstaining", "tags", "targets"])
def test_texts_get_the_lines_of_predict(serve, saved, predicted, name):
    path, rows = getattr(saved, name), [{"text": text} for text in TEXTS]
    client = serve(path)
    lines = client.post("/predict", json={"texts": TEXTS}).json()["predictions"]
    assert lines == predicted(path, rows)
    assert "shipping" in lines[0]["labels"][0] and lines[3]["no_known_terms"]
    if name == "abstaining":
        assert (lines[2]["abstained"], lines[2]["labels"]) == (True, [])
    asked = {"texts": TEXTS, "top": 2, "min_confidence": 0.9}
    lines = client.post("/predict", json=asked).json()["predictions"]
    assert lines == predicted(path, rows, "--top", 2, "--min-confidence", 0.9)


def test_rows_are_read_by_the_models_columns(serve, saved, predicted):
    client = serve(saved.table)
    assert client.post("/predict", json={"documents": ROWS}).json() == {
        "predictions": (lines := predicted(saved.table, ROWS))
    }
    assert [line["id"] for line in lines] == ["a7", "b8", "c9"]
    assert lines[1]["labels"] == ["billing"] and lines[1]["scores"] != lines[2]["scores"]
    # Python's own JSON has NaN where pandas has an empty cell.
    body = json.dumps({"documents": [ROWS[2] | {"product": math.nan}]})
    assert client.post("/predict", content=body).json()["predictions"] == lines[2:]
    for _ in range(2):  # every client is told, and not only the first
        lacking = client.post("/predict", json={"documents": [{"title": "a", "body": "b"}]})
        assert "'product'" in lacking.json()["warnings"][0]


def test_no_texts_get_no_predictions(serve, saved):
    assert serve(saved.plain).post("/predict", json={"texts": []}).json() == {"predictions": []}


def test_explain_gives_the_words_and_their_places(serve, saved):
    client, text = serve(saved.plain), "😀😀 parcel or refund parcel"
    asked = {"text": text, "category": "shipping"}
    found = client.post("/explain", json=asked).json()
    assert found["for"][0]["spans"] == [[3, 9], [20, 26]]
    assert found["against"][0]["word"] == "refund"
    model = tm.load(saved.plain)
    expected = tm.explain(model, text, "shipping")
    assert found == json.loads(json.dumps({"text": text, **expected, "model": model.version}))
    row = serve(saved.table).post("/explain", json={"document": ROWS[0]}).json()
    assert row["text"] == "parcel\nplease help" and row["columns"][0]["value"] == "shipping"


@pytest.mark.parametrize("name", ["v1-kernels", "v1-knn", "v2-kernels", "v2-knn", "v2-text-kernel"])
def test_training_documents_are_shown_only_when_asked_for(serve, name):
    path, asked = RELEASED / f"{name}.tm", {"text": "refund invoice"}
    shown = serve(path, show_excerpts=True).post("/explain", json=asked).json()
    assert shown["documents"] and all(x["id"] and x["text"] for x in shown["documents"])
    assert serve(path).post("/explain", json=asked).json() == shown | {"documents": []}


def test_info_gives_ids_only_when_asked_for(serve, tickets, tmp_path):
    texts, labels = [*tickets.texts, tickets.texts[0]], [*tickets.labels, ["account"]]
    corpus = tm.Corpus(texts, labels, ids=[f"private-{row}" for row in range(len(texts))])
    tm.train(corpus, learner="svm:prune=0.5").save(path := tmp_path / "pruned.tm")
    assert "private-" in serve(path, show_excerpts=True).get("/info").text
    assert "private-" not in serve(path).get("/info").text


def test_half_an_emoji_is_read_as_predict_reads_it(serve, saved, predicted):
    client, text = serve(saved.plain), "\ud83d parcel \\ud83d"
    found = client.post("/explain", content=json.dumps({"text": text})).json()
    assert (found["text"], found["for"][0]["spans"]) == (text, [[2, 8]])
    body = "\ufeff" + json.dumps({"documents": [{"text": text, "id": "\udc00"}]})
    (line,) = client.post("/predict", content=body).json()["predictions"]
    assert line == predicted(saved.plain, [{"text": text, "id": "\udc00"}])[0]


def test_hugging_faces_client_works(serve, saved):
    served, model = serve(saved.plain, token="secret"), tm.load(saved.plain)
    client = InferenceClient(str(served.base_url), token="secret")
    chances = sorted(zip(model.probabilities(TEXTS[1])[0], model.categories, strict=True))[::-1]
    found = [(x.score, x.label) for x in client.text_classification(TEXTS[1])]
    assert found == [(pytest.approx(x, abs=1e-6), label) for x, label in chances]
    asked = {"inputs": ["parcel", "refund"], "parameters": {"top_k": 1}, "options": {}}
    ranked = served.post("/", json=asked).json()
    assert [[x["label"] for x in row] for row in ranked] == [["shipping"], ["billing"]]
    if "top_k" in inspect.signature(client.text_classification).parameters:  # not in old releases
        (best,) = client.text_classification(TEXTS[0], top_k=1, function_to_apply="none")
        assert (best.label, best.score) == (
            "shipping",
            pytest.approx(model.scores(TEXTS[0]).max(), 1e-5),
        )


def test_info_and_health_name_the_model(serve, saved, cli):
    client = serve(saved.table, max_batch=7)
    version = hashlib.sha256(saved.table.read_bytes()).hexdigest()[:12]
    assert client.get("/health").json() == {"status": "ok", "version": version, "stale": False}
    info = client.get("/info").json()
    serving = info.pop("serving")
    assert info == json.loads(cli("info", saved.table, "--json").out)
    assert (serving["file"], serving["max_batch"]) == ("table.tm", 7)
    assert "product" in serving["columns"]


def test_metrics_count_what_happened(serve, saved, metric):
    client = serve(saved.abstaining)
    client.post("/predict", json={"texts": [TEXTS[0], TEXTS[0], TEXTS[2], TEXTS[3]]})
    client.post("/predict", json={})
    client.get("/my-own-words")
    assert metric(client, "requests_total", route="/predict", status="200") == 1
    assert metric(client, "requests_total", route="/predict", status="422") == 1
    assert metric(client, "requests_total", route="other", status="404") == 1
    assert metric(client, "request_seconds_count", route="/predict") == 2
    assert metric(client, "documents_total") == 4
    assert metric(client, "labels_total", category="shipping") == 2
    assert metric(client, "abstained_total") == 2
    assert metric(client, "no_known_terms_total") == 1
    assert "my-own-words" not in client.get("/metrics").text


def test_metrics_have_histograms_of_the_answers(serve, saved, metric):
    client = serve(saved.abstaining)
    client.post("/predict", json={"texts": TEXTS})
    answers = tm.answers(tm.load(saved.abstaining), TEXTS)
    for name in ("confidence", "in_scope"):
        values = [answer[name] for answer in answers]
        assert metric(client, f"{name}_count") == len(TEXTS) and max(values) > 0.01
        for bound in (0.01, 0.5, 0.9):
            below = sum(value <= bound for value in values)
            assert metric(client, f"{name}_bucket", le=str(bound)) == below
        assert metric(client, f"{name}_sum") == pytest.approx(sum(values))


def test_the_openapi_description_is_true(serve, saved, tickets, tmp_path):
    tm.train(tickets, learner="svm").save(kernel := tmp_path / "kernel.tm")
    calls = [
        ("/predict", {"texts": TEXTS, "top": 2, "min_confidence": 0.5}, 200),
        ("/predict", {"documents": ROWS}, 200),
        ("/predict", {"texts": ["a"], "documents": ROWS}, 422),
        ("/predict", {"texts": [7]}, 422),
        ("/predict", {"texts": ["a"], "topk": 1}, 422),
        ("/explain", {"text": TEXTS[1]}, 200),
        ("/explain", {"document": ROWS[0], "top": 1}, 200),
        ("/explain", {}, 422),
        ("/", {"inputs": "a", "parameters": {"top_k": 2}}, 200),
        ("/", {"inputs": "a", "parameters": {"top_k": 0}}, 422),
        ("/health", None, 200),
        ("/info", None, 200),
    ]
    clients = serve(saved.table, token="secret"), serve(kernel, show_excerpts=True)
    for client in *clients, serve(saved.targets, show_excerpts=True):
        described = client.get("/openapi.json").json()
        assert set(described["paths"]) == {"/metrics", *(path for path, _, _ in calls)}

        def faults(value, body, parts=described["components"]):
            schema = body["content"]["application/json"]["schema"] | {"components": parts}
            return list(jsonschema.Draft202012Validator(schema).iter_errors(value))

        for path, body, status in calls:
            ((method, operation),) = described["paths"][path].items()
            response = client.request(method, path, json=body)
            assert response.status_code == status
            assert not faults(response.json(), operation["responses"][str(status)])
            if body is not None and "give either" not in response.text:
                assert bool(faults(body, operation["requestBody"])) == (status == 422)
            bare = client.request(method, path, json=body, headers={"Authorization": ""})
            assert (bare.status_code == 401) == ("security" in operation)
        for name in ("PredictRequest", "ExplainRequest"):  # plain objects, for code generators
            schema = described["components"]["schemas"][name]
            assert schema["type"] == "object" and not {"oneOf", "anyOf"} & set(schema)
        assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_a_model_of_vectors_is_refused(cli, tmp_path):
    tm.train(tm.Corpus(np.eye(4), list("abab")), learner="linear-svm").save(tmp_path / "v.tm")
    result = cli("serve", tmp_path / "v.tm", "--port", 0)
    assert result.code == 2 and "trained on vectors" in result.err


def test_targets_are_counted_and_show_no_training_document(serve, saved, metric, monkeypatch):
    info = tm.load(saved.targets).info()
    info["targets"]["size"]["categories"]["small"]["pruned"] = ["an-id"]
    monkeypatch.setattr(tm.Model, "info", lambda _: info)
    asked = {"text": "parcel courier small"}
    for shows in (True, False):
        client = serve(saved.targets, show_excerpts=shows)
        size = client.post("/explain", json=asked).json()["targets"]["size"]
        assert size["category"] == "small" and bool(size["documents"]) == shows
        assert ("an-id" in client.get("/info").text) == shows
    (answer,) = client.post("/predict", json={"texts": [asked["text"]]}).json()["predictions"]
    assert answer["targets"]["team"]["path"] == answer["path"] == ["goods", "shipping"]
    assert metric(client, "target_labels_total", target="size", category="small") == 1


def test_a_misspelt_value_is_told(serve, saved):
    rows = [*ROWS, ROWS[0] | {"product": "biling"}, ROWS[0] | {"product": "Billing"}]
    assert serve(saved.table).post("/predict", json={"documents": rows}).json()["warnings"] == [
        "the model never saw 'biling' in 'product', so it counts for nothing"
    ]
