"""`monitor`, from the data to its output, with each kind of model."""

import csv
import json
import random
from pathlib import Path

import pandas as pd
import pytest

import textmargin as tm
from textmargin.monitoring import traffic

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
TOPICS = {
    "billing": "invoice refund charged payment price receipt",
    "shipping": "parcel courier delivery tracking address customs",
    "account": "password login username locked profile reset",
    "outage": "server crashed offline downtime timeout unreachable",
}
KNOWN = ["billing", "shipping", "account"]
QUICK = {"learner": "linear-svm", "folds": 3}
SAVED = Path(__file__).parents[1] / "model/saved_models"


def tickets(size, seed, topics=KNOWN, **columns):
    """One word in four is another known topic's, so that a model makes mistakes."""
    rng, rows = random.Random(seed), []
    for _ in range(size):
        topic = rng.choice(topics)
        sources = [topic if rng.random() < 0.75 else rng.choice(KNOWN) for _ in range(3)]
        words = [rng.choice(TOPICS[source].split()) for source in sources]
        words += rng.sample(["please", "help", "today", "again", "thanks", "urgent", "hello"], 2)
        rows.append({"text": " ".join(words), "team": topic, **columns})
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def model():
    return tm.train(tickets(900, 0), **QUICK)


@pytest.fixture
def files(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.tm")
    tickets(900, 0).to_csv("train.csv", index=False)
    later = tickets(400, 2, list(TOPICS), when="15/02/2024")
    both = pd.concat([tickets(400, 1, when="15/01/2024"), later], ignore_index=True)
    both.drop(columns="team").to_csv("new.csv", index=False)
    return both


def test_like_texts_raise_no_alarm(model):
    new = tickets(1500, 1)
    found = tm.monitor(model, list(new["text"]))
    assert (found.drifted, found.new_topics, found.periods) == (False, [], [])
    assert found.estimated_accuracy == pytest.approx(tm.evaluate(model, new).accuracy, abs=0.03)
    assert found["labelled"] is None and "what the labels mean cannot be seen" in found.notes[0]
    for name, share in new["team"].value_counts(normalize=True).items():
        assert found.shares[name]["low"] < share < found.shares[name]["high"]


def test_a_new_topic_is_dated_named_and_learnt(cli, files):
    result = cli("monitor", "m.tm", "new.csv", "--time-column", "when", "--json", "-o", "s.csv")
    found = json.loads(result.out)
    assert [(x["period"], x["documents"], x["drifted"]) for x in found["periods"]] == [
        ("2024-01", 400, False),
        ("2024-02", 400, True),
    ]
    assert found["drifted"] and found["moved_words"][0]["name"] in TOPICS["outage"]
    rows = [int(name) - 1 for group in found["new_topics"] for name in group["ids"]]
    is_new, first = files["team"] == "outage", found["new_topics"][0]["size"]
    assert is_new[rows].sum() > 0.7 * max(is_new.sum(), len(rows)) and is_new[rows[:first]].all()
    assert cli("monitor", "m.tm", "new.csv", "--time-column", "when").out.startswith(
        "The documents have changed in 2024-02: "
    )

    sheet = pd.read_csv("s.csv")
    assert list(sheet["text"]) == list(files["text"][rows])
    sheet.assign(team="outage").to_csv("s.csv", index=False)
    assert "would be lost" in cli("monitor", "m.tm", "new.csv", "-o", "s.csv").err
    assert cli("train", "train.csv", "s.csv", "--config", "m.tm", "-o", "next.tm").code == 0
    assert tm.load("next.tm").predict("server offline timeout") == [["outage"]]


def test_many_periods_share_one_chance_of_a_false_alarm(model, monkeypatch):
    chances = []
    real = tm.monitoring.drift.find_drift
    monkeypatch.setattr(
        "textmargin.monitoring.drift.find_drift",
        lambda *arguments: chances.append(arguments[-1]) or real(*arguments),
    )
    found = tm.monitor(model, tickets(200, 1).assign(week=[*range(20)] * 10), time_column="week")
    assert len(chances) == len(found.periods) + 1 == 21 and sum(chances) == pytest.approx(0.05)


def test_the_page_shows_users_text_as_text(cli, files):
    evil = "<img src=x onerror=alert(1)>"
    tm.train(tickets(300, 0).replace("billing", evil), **QUICK).save("m.tm")
    files.assign(text=files["text"].str.replace("server", evil)).to_csv("new.csv")
    assert (
        cli("monitor", "m.tm", "new.csv", "--time-column", "when", "--report", "r.html").code == 0
    )
    page = Path("r.html").read_text()
    assert "<img" not in page and "&lt;img src=x" in page and 'class="alarm"' in page


def test_labelled_rows_reveal_a_change_of_meaning(model):
    new = tickets(1000, 1)
    new["team"] = new["team"].replace({"billing": "account"}).where(new.index % 20 == 0)
    found, measured = tm.monitor(model, new), tm.evaluate(model, new)
    assert found.drifted is False and found["labelled"]["documents"] == 50
    assert found.estimated_accuracy == measured.accuracy < found["labelled"]["high"] < 0.85


def test_labels_that_are_no_random_sample_are_not_used(cli, files, model):
    new = tickets(600, 1)
    new["team"] = new["team"].where(model.classify(new).confidence < 0.8)
    found = tm.monitor(model, new)
    assert found["labelled"] is None and "not a random sample" in found.notes[0]
    corpus = tm.Corpus(list(new["text"]), list(tickets(600, 1)["team"]))
    rows = [{"text": x, "labels": y} for x, y in zip(corpus.texts, corpus.labels, strict=True)]
    for data in (corpus, rows):
        tm.train(data, **QUICK).save("m.tm")
        for output in ("out.csv", "out.jsonl"):
            cli("predict", "m.tm", "new.csv", "-o", output)
            assert json.loads(cli("monitor", "m.tm", output, "--json").out)["labelled"] is None


def test_large_traffic_is_sampled_and_keeps_its_labelled_rows(model, monkeypatch):
    monkeypatch.setattr(traffic, "_MOST_DOCUMENTS", 300)
    new = pd.concat([tickets(1000, 1, ["billing"], day=1), tickets(1000, 2, ["account"], day=2)])
    new["team"] = new["team"].where(new.index % 20 == 0)
    found = tm.monitor(model, new, time_column="day")
    assert (found.documents, found["sampled"], found["labelled"]["documents"]) == (2000, 300, 100)
    assert found.shares["billing"]["low"] < 0.5 < found.shares["billing"]["high"]
    assert [x["documents"] for x in found.periods] == pytest.approx([1000, 1000], abs=150)
    monkeypatch.setattr(traffic, "_MOST_CHARACTERS", 4000)
    assert 80 < tm.monitor(model, new)["sampled"] < 130


def test_a_model_without_summaries_says_so_until_it_is_calibrated(model):
    new = tickets(400, 1, list(TOPICS))["text"].tolist()
    whole = tm.train(tickets(900, 0), learner="svm", kernel="rbf", folds=2)
    for bare in (tm.train(tickets(300, 0), learner="linear-svm", folds=0), whole.compress(3)):
        found = tm.monitor(bare, new)
        assert (found.drifted, found.estimated_accuracy) == (None, None)
        assert "has no summaries" in found.notes[0]
        counted = bare.predict(new).count(["billing"]) / len(new)
        assert found.shares["billing"]["share"] == counted
        calibrated = tm.calibrate(bare, tickets(500, 3))
        assert tm.monitor(calibrated, new).drifted is True
        assert tm.monitor(calibrated, tickets(400, 4)[["text"]]).drifted is False


@pytest.mark.parametrize("path", sorted(SAVED.glob("v[12]-*.tm")), ids=lambda path: path.name)
def test_an_older_model_counts(path):
    model = tm.load(path)
    takes_text = not model.config.features or model.config.features[0].tokenizer is not None
    if not takes_text:
        with pytest.raises(tm.DataError, match="trained on vectors"):
            tm.monitor(model, ["some text"])
        return
    found = tm.monitor(model, tickets(30, 1)["text"].tolist())
    assert found.drifted is None and list(found.shares) == model.categories


def test_aims_leave_the_summaries_true(model):
    new, sample = tickets(1500, 1), tickets(900, 2)
    plain = tm.monitor(model, new[["text"]])
    abstaining = tm.monitor(tm.calibrate(model, sample, precision=0.97), new[["text"]])
    assert abstaining.estimated_accuracy == plain.estimated_accuracy and abstaining["abstained"] > 0
    eager = tm.calibrate(model, sample, recall={"billing": 0.99})
    found, accuracy = tm.monitor(eager, new[["text"]]), tm.evaluate(eager, new).accuracy
    assert found.drifted is False and accuracy < plain.estimated_accuracy - 0.04
    assert found.estimated_accuracy == pytest.approx(accuracy, abs=0.03)
    assert found.shares["billing"]["share"] == pytest.approx(plain.shares["billing"]["share"])
    assert found.shares["billing"]["counted"] > found.shares["billing"]["high"]


def test_a_parent_has_its_childrens_share():
    train, new = (
        x.assign(area=x["team"].str[0].map({"s": "goods"}))
        for x in map(tickets, (600, 300), (0, 1))
    )
    train, new = (x.fillna("office") for x in (train, new))
    model = tm.train(train, level_columns=["area", "team"], **QUICK)
    found = tm.monitor(model, new[["text"]])
    children = [found.shares[f"office > {name}"]["share"] for name in ("billing", "account")]
    assert found.drifted is False and found.shares["office"]["share"] == pytest.approx(
        sum(children), abs=0.002
    )
    assert tm.monitor(model, new)["labelled"]["accuracy"] == tm.evaluate(model, new).accuracy


def test_each_target_is_watched(cli, files):
    def with_tone(frame):
        return frame.assign(
            tone=frame["text"].str.contains("urgent").map({True: "hi", False: "lo"})
        )

    train = with_tone(tickets(600, 0))
    model = tm.train(train, targets=["team", "tone"], order="lo<hi", **QUICK)
    new = with_tone(tickets(2000, 1))
    new = pd.concat([new[:300], new[new["tone"] == "hi"][-200:]]).drop(columns="team")
    model.save("m.tm")
    new.to_csv("new.csv", index=False, quoting=csv.QUOTE_ALL)
    found = json.loads(cli("monitor", "m.tm", "new.csv", "--json").out)
    team, tone = found["targets"].values()
    assert "categories" in tone["signs"] and "categories" not in team["signs"] and found["drifted"]
    assert team["labelled"] is None and tone["labelled"]["documents"] == 500
    assert "== tone ==" in cli("monitor", "m.tm", "new.csv", "--report", "r.html").out
    assert "targets" not in cli("monitor", "m.tm", "new.csv", "--target", "tone", "--json").out


def test_several_labels_each(make_tickets):
    model = tm.train(make_tickets(400, 0, multi_label=True), **QUICK)
    new = make_tickets(400, 1, multi_label=True)
    found = tm.monitor(model, new.texts)
    true = sum("billing" in labels for labels in new.labels) / len(new)
    assert found.drifted is False and found.shares["billing"]["share"] == pytest.approx(
        true, abs=0.02
    )
    assert tm.monitor(model, new)["labelled"]["documents"] == 400


def test_vectors_and_odd_texts(model):
    train, new = tickets(300, 0), tickets(200, 1, ["billing"])
    vectors = tm.Corpus(model.vectors(train), list(train["team"]))
    assert tm.monitor(tm.train(vectors, **QUICK), model.vectors(new))["signs"] == ["categories"]
    assert tm.monitor(model, ["refund"]).drifted is False
    assert tm.monitor(model, [""] * 200).new_topics == []
    assert tm.monitor(model, ["we had soup"] * 200).new_topics[0]["size"] == 200
    with pytest.raises(tm.DataError, match="no documents"):
        tm.monitor(model, tm.Corpus([]))


def test_any_target_raises_the_alarm():
    train, new = (x.assign(plan=["free", "paid"] * 150) for x in map(tickets, (300, 300), (0, 1)))
    how = {"targets": ["team", "tier"], "feature_columns": ["plan"], **QUICK}
    found = tm.monitor(tm.train(train.assign(tier=train["plan"]), **how), new.assign(plan="paid"))
    assert [own.drifted for own in found.targets.values()] == [False, True]
    assert found.drifted is found["drifted"] is True
