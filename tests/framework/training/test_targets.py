"""Several things to predict in one model. The texts are model-written."""

import json
import pickle

import attrs
import numpy as np
import pandas as pd
import pytest

import textmargin as tm

TARGETS = ["team", "priority", "tags"]
LINEAR = {"learner": "linear-svm", "folds": 3}
FLAGS = ["--target=team", "--target=priority", "--target=tags", "--learner=linear-svm", "--folds=3"]
URGENCY = {"low": "whenever", "medium": "soon", "high": "immediately"}


@pytest.fixture(scope="module")
def make_frame(make_tickets):
    def make(size, seed):
        rng, tickets = np.random.default_rng(seed), make_tickets(size, seed)
        priorities = rng.choice(list(URGENCY), size)
        tags = [[x for x in ("vip", "phone") if rng.random() < 0.4] for _ in priorities]
        parts = zip(tickets.texts, priorities, tags, strict=True)
        return pd.DataFrame(
            {
                "text": [" ".join([text, URGENCY[x], *own]) for text, x, own in parts],
                "team": np.ravel(tickets.labels),
                "priority": priorities,
                "tags": ["|".join(own) or "[]" for own in tags],
            }
        )

    return make


@pytest.fixture(scope="module")
def model(make_frame):
    return tm.train(make_frame(240, 0), targets=TARGETS, order="low<medium<high", **LINEAR)


def test_each_target_is_the_model_that_it_would_be_alone(model, make_frame, tmp_path, monkeypatch):
    model.save(tmp_path / "m.tm")
    test = make_frame(30, 1).set_axis(range(100, 130))
    monkeypatch.setattr(tm.Model, "batch_size", 7)
    for whole in (tm.load(tmp_path / "m.tm"), pickle.loads(pickle.dumps(model))):
        answers = whole.classify(test)
        for name in TARGETS:
            order = "low<medium<high" if name == "priority" else None
            alone = tm.train(make_frame(240, 0), label_column=name, order=order, **LINEAR)
            np.testing.assert_allclose(answers.targets[name].scores, alone.scores(test), atol=1e-6)
            assert answers.targets[name].in_scope == pytest.approx(alone.classify(test).in_scope)
        assert answers.labels == answers.targets["team"].labels == whole.predict(test)
    assert [own.single_label for own in model.targets.values()] == [True, True, False]
    assert answers.to_frame()["priority_predicted"].equals(test["priority"])
    assert model.classify([]).targets["tags"].labels == []


def test_texts_are_tokenised_once_even_where_rows_have_only_some_labels(make_frame):
    seen = []

    @attrs.frozen
    class Counting:
        def tokens(self, text):
            seen.append(text)
            return text.split()

    frame = make_frame(120, 0)
    frame.loc[:39, "team"], frame.loc[100:, "priority"] = None, None
    with pytest.warns(tm.TextmarginWarning, match="not labelled yet"):
        model = tm.train(frame, targets=TARGETS, tokenizer=Counting(), exemplars=0, **LINEAR)
    assert [own.info()["documents"] for own in model.targets.values()] == [80, 100, 120]
    model.classify(["refund soon", "parcel vip"])
    assert len(seen) == 122


def test_a_corpus_gives_its_targets_from_its_columns(model, make_frame):
    frame = make_frame(240, 0)
    corpus = tm.Corpus(frame["text"], columns={name: frame[name] for name in TARGETS})
    trained = tm.train(corpus, targets=TARGETS, order="low<medium<high", **LINEAR)
    (expected,) = tm.answers(model, "refund soon")
    assert tm.answers(trained, "refund soon") == [expected | {"model": trained.version}]
    assert [own.accuracy for own in tm.evaluate(model, corpus).targets.values()] == [1, 1, 1]


def test_each_target_has_its_own_method_and_aim(make_frame, tmp_path):
    targets = {"team": {"learner": "bayes", "precision": 0.9}, "priority": {"order": list(URGENCY)}}
    model = tm.train(make_frame(240, 0), targets=targets, **LINEAR)
    (tmp_path / "c.toml").write_text(model.info()["config"])
    for config in (model, tmp_path / "c.toml"):
        assert tm.train(make_frame(240, 0), config=config).info() == model.info()
    model = tm.calibrate(model, make_frame(240, 1), recall={"high": 0.9})
    team, priority = model.info()["targets"].values()
    assert (team["method"]["learner"], team["policy"]["precision"]) == ("bayes", 0.9)
    assert (priority["order"], priority["policy"]["recall"]) == (list(URGENCY), {"high": 0.9})


def test_named_categories_say_their_target(make_frame):
    table = [{"name": "legal", "target": "team"}, {"name": "high", "target": "Priority"}]
    with pytest.warns(tm.TextmarginWarning):
        model = tm.train(make_frame(60, 0), targets=TARGETS, categories=table, **LINEAR)
    assert [len(own.categories) for own in model.targets.values()] == [4, 3, 2]
    with pytest.raises(tm.DataError, match="'legal' has no target"):
        tm.train(make_frame(60, 0), targets=TARGETS, categories=["legal"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": "a<b"}, "suits the labels of no target"),
        ({"order": "low<medium"}, "target 'priority'.*leaves out the labels 'high'"),
        ({"recall": {"hihg": 0.9}}, "Did you mean 'high'"),
        ({"label_column": "team"}, "not both"),
        ({"targets": ["team", "Team"]}, "twice"),
        ({"targets": ["team", "size"]}, "'size'"),
    ],
)
def test_mistakes_name_their_cause(make_frame, settings, message):
    with pytest.raises(tm.TextmarginError, match=message):
        tm.train(make_frame(60, 0), **{"targets": TARGETS} | settings)


def test_the_commands_serve_every_target(cli, model, make_frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.tm")
    test = make_frame(90, 1)
    test.to_csv("b.csv", index=False)
    line = json.loads(cli("predict", "m.tm", "--text", "refund soon vip", "--json").out)
    assert [x["labels"] for x in line["targets"].values()] == [["billing"], ["medium"], ["vip"]]
    assert line["labels"] == ["billing"]
    cli("predict", "m.tm", "b.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv")["priority_predicted"].equals(test["priority"])
    report = json.loads(cli("evaluate", "m.tm", "b.csv", "--json", "--against", "m.tm").out)
    assert [x["accuracy"] for x in report["targets"].values()] == [1, 1, 1]
    assert report["targets"]["priority"]["ordinal"]["quadratic_kappa"] == 1
    assert "== tags ==" in cli("evaluate", "m.tm", "b.csv").out
    assert "targets" not in cli("evaluate", "m.tm", "b.csv", "--target", "tags", "--json").out
    test.drop(columns="team").to_csv("c.csv", index=False)
    assert "no labels for team" in cli("evaluate", "m.tm", "c.csv").err
    assert "1, priority: refund soon" in cli("explain", "m.tm", "--text", "refund soon").out
    assert "priority: high: immediately" in cli("explain", "m.tm").out
    assert "target:    tags" in cli("info", "m.tm").out
    assert "aim for tags" in cli("calibrate", "m.tm", "b.csv", "--precision=.8", "-o", "n.tm").out
    assert cli("compress", "m.tm", "--ratio=1.2").code == 0
    assert list(tm.load("m.small.tm").targets) == TARGETS
    assert list(json.loads(cli("compare", "b.csv", *FLAGS, "--json").out)["targets"]) == TARGETS
    test.assign(priority=[None] * 5 + test["priority"][5:].tolist()).to_csv("d.csv", index=False)
    picks = cli("suggest", "d.csv", "--model", "m.tm", "-n", 5, "--json").out.splitlines()
    assert sorted(json.loads(pick)["id"] for pick in picks) == list("12345")


def test_sheets_for_two_targets_both_count(cli, make_frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    right = make_frame(120, 0)
    wrong = right.copy()
    wrong.loc[0, ["team", "priority"]] = (
        "account",
        "low" if right["priority"][0] == "high" else "high",
    )
    wrong.to_csv("a.csv", index=False)
    suspects = json.loads(cli("audit", "a.csv", *FLAGS, "--json", "--top=1").out)
    assert [(x["target"], x["id"]) for x in suspects[:2]] == [("team", "1"), ("priority", "1")]
    assert "one target at a time" in cli("audit", "a.csv", *FLAGS, "-o", "both.csv").err
    for name in TARGETS[:2]:
        cli("audit", "a.csv", "--target", name, *FLAGS[3:], "-o", f"{name}.csv")
        pd.read_csv(f"{name}.csv").assign(**{name: right[name][0]}).to_csv(
            f"{name}.csv", index=False
        )
    cli("train", "a.csv", "team.csv", "priority.csv", *FLAGS, "-o", "m.tm")
    expected = tm.train(right, targets=TARGETS, **LINEAR)
    assert tm.answers(tm.load("m.tm"), right["text"]) == tm.answers(expected, right["text"])


def test_inspect_convert_and_warnings_tell_targets_apart(
    cli, model, make_frame, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    model.save("m.tm")
    frame = make_frame(60, 1)
    frame.loc[:9, "priority"] = None
    frame.to_csv("a.csv", index=False)
    found = json.loads(cli("inspect", "a.csv", *FLAGS[:2], "--json").out)["targets"]
    assert found["priority"]["categories"] == frame["priority"].value_counts().to_dict()
    assert "== team ==" in cli("inspect", "a.csv", *FLAGS[:2]).out
    last = json.loads(cli("convert", "a.csv", "--target=priority").out.splitlines()[-1])
    assert last["labels"] == [frame["priority"][59]]
    assert "name it with --target" in cli("convert", "a.csv", "--model=m.tm").err
    assert 'is "high"' in cli("convert", "a.csv", "--model=m.tm", "--target=priority").out
    assert "measuring 'priority'" in cli("evaluate", "m.tm", "a.csv").err
    assert "measuring 'priority'" in cli("train", "a.csv", *FLAGS, "-o", "n.tm").err
    assert cli("compress", "m.tm", "--size", (tmp_path / "m.tm").stat().st_size - 1).code == 0
    assert (tmp_path / "m.small.tm").stat().st_size < (tmp_path / "m.tm").stat().st_size
    for _ in range(2):  # the second replaces the first, which holds no work
        assert cli("evaluate", "m.tm", "a.csv", "--target=team", "--mistakes=no.csv").code == 0
    assert pd.read_csv("no.csv").columns[:3].tolist() == ["text", "team", "suggested"]


def test_an_older_model_that_lacks_the_target_is_refused(model, make_frame):
    older = tm.train(make_frame(60, 0), targets=TARGETS[:2], **LINEAR)
    with pytest.raises(tm.ConfigError, match="unknown target 'tags'"):
        tm.evaluate(model, make_frame(30, 1), targets=["tags"], against=older)


def test_the_label_for_out_of_scope_may_have_another_spelling(model, make_frame):
    test = make_frame(30, 1)
    test.loc[:4, "team"] = "Other"
    found = tm.evaluate(model, test, out_of_scope="other")
    assert found.targets["team"]["scope"]["out_of_scope_documents"] == 5


def test_a_separator_that_splits_a_corpus_column_is_not_called_unused(model, make_frame, recwarn):
    frame = make_frame(60, 1)
    corpus = tm.Corpus(frame["text"], columns={name: frame[name] for name in TARGETS})
    tm.evaluate(model, corpus, label_separator="|")
    assert not [each for each in recwarn if "no effect" in str(each.message)]


def test_targets_that_are_put_together_must_read_the_same_text():
    rows = [{"a": f"one {n}", "b": f"two {n}", "label": "xy"[n % 2]} for n in range(8)]
    models = {name: tm.train(rows, text_column=name, learner="bayes", folds=0) for name in "ab"}
    with pytest.raises(tm.ConfigError, match="from the same columns"):
        tm.Model.of_targets(models)
    with pytest.raises(tm.ConfigError, match="at least one target"):
        tm.Model.of_targets({})
