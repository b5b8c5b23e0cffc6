"""Categories in a tree, and categories in order. The texts are model-written."""

import json

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score, mean_absolute_error

import textmargin as tm

PATHS = [
    "bank/card/lost",
    "bank/card/other",
    "bank/loan",
    "bank",
    "trip/other",
    "trip/visa",
    "misc",
]
LINEAR = {"learner": "linear-svm:C=0.3", "folds": 3}


def tickets(size, seed, several=False):
    """A text names each node of its path, the deeper ones less surely."""
    rng, rows = np.random.default_rng(seed), []
    for row in range(size):
        paths = {PATHS[row % 7], *rng.choice(PATHS, several * (row % 3 == 0))}
        words = [f"w{n}" for n in rng.integers(0, 30, 4)]
        for path in sorted(paths):
            nodes = path.split("/")
            chances = enumerate([0.99, 0.85, 0.65][: len(nodes)], 1)
            words += ["".join(nodes[:n]) for n, chance in chances if rng.random() < chance]
        levels = dict(zip(["top", "mid", "low"], [*min(paths).split("/"), "", ""], strict=False))
        rows.append({"text": " ".join(words), "label": "|".join(sorted(paths)), **levels})
    return pd.DataFrame(rows)


def by_paths(frame, **settings):
    return tm.train(frame[["text", "label"]], path_separator="/", **LINEAR | settings)


def nodes_of(labels):
    return {"/".join(x.split("/")[:n]) for x in labels for n in range(1, x.count("/") + 2)}


@pytest.fixture(scope="module")
def model():
    return by_paths(tickets(700, 0))


def test_levels_paths_and_parents_give_one_model(model, tmp_path):
    frame, test = tickets(700, 0), tickets(70, 1)
    levels = tm.train(frame, text_column="text", level_columns=["top", "mid", "low"], **LINEAR)
    expected = [x["path"] for x in tm.answers(model, test["text"])]
    assert [x["path"] for x in tm.answers(levels, test["text"])] == expected
    assert ["bank", "card", "other"] in expected and ["trip", "other"] in expected
    levels.save(tmp_path / "m.tm")
    assert (
        tm.evaluate(tm.load(tmp_path / "m.tm"), test)["levels"]
        == tm.evaluate(model, test)["levels"]
    )
    assert tm.train(frame, config=levels).info() == levels.info()
    table = [{"name": x, "parent": x.rpartition("/")[0]} for x in sorted(nodes_of(PATHS))]
    named = tm.train(frame[["text", "label"]], categories=table, **LINEAR)
    assert named.path("bank/card/lost") == ["bank", "bank/card", "bank/card/lost"]
    assert np.mean(np.equal(named.predict(test["text"]), model.predict(test["text"]))) > 0.9
    assert tm.train(frame[["text", "label"]], config=named).info() == named.info()


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize(
    "method",
    [
        *({"learner": name} for name in ("auto:seconds=1", "svm", "bayes", "label-tree")),
        {"learner": "rocchio", "selector": "chi2:k=9,over=per-category"},
        {"unlabelled": tickets(100, 5)["text"].tolist()},
    ],
    ids=lambda method: str(method)[:40],
)
def test_a_parent_is_at_least_as_probable_as_its_child(method, several, tmp_path):
    by_paths(tickets(280, 0, several), **method).save(tmp_path / "m.tm")
    model, test = tm.load(tmp_path / "m.tm"), tickets(70, 1, several)
    assert model.categories == sorted(nodes_of(PATHS)) and model.single_label != several
    chances = dict(zip(model.categories, model.probabilities(test["text"]).T, strict=True))
    for name in (name for name in chances if "/" in name):
        assert (chances[name.rpartition("/")[0]] >= chances[name]).all()
    for labels in model.predict(test["text"]):
        assert labels and (several or labels[0] in PATHS)
        assert not any(x.startswith(f"{y}/") for x in labels for y in labels)
    if not several:
        assert chances["bank"] + chances["trip"] + chances["misc"] == pytest.approx(1, abs=0.05)
    assert tm.evaluate(model, test)["levels"][0]["accuracy"] > 0.7
    assert tm.explain(model, "w1 tripvisa", "trip/visa")["for"][0]["word"] == "tripvisa"


def test_the_answer_is_the_deepest_node_that_is_sure_enough(model):
    texts = tickets(210, 1)["text"]
    chances, depths = model.probabilities(texts), set()
    lines = tm.answers(model, texts, min_confidence=0.8)
    for (best,), row, line in zip(model.predict(texts), chances, lines, strict=True):
        sure = [x for x in nodes_of([best]) if row[model.categories.index(x)] >= 0.8]
        assert line["labels"] == sorted(sure)[-1:] and line["abstained"] == (not sure)
        assert line["confidence"] >= 0.8 or not sure
        depths.add(len(line["path"]) - len(best.split("/")))
    assert {0, -1} <= depths


@pytest.mark.parametrize("learner", ["linear-svm:C=0.3", "label-tree"])
def test_a_precision_is_reached_by_answering_less_deeply(learner):
    model, test = by_paths(tickets(1400, 0), precision=0.95, learner=learner), tickets(1400, 1)
    pairs = [
        (x[0], y) for x, y in zip(model.predict(test["text"]), test["label"], strict=True) if x
    ]
    right = sum(label in nodes_of([truth]) for label, truth in pairs)
    result = tm.evaluate(model, test)
    assert result["answered"]["precision"] == right / len(pairs) > 0.94
    flat = tm.train(tickets(1400, 0)[["text", "label"]], precision=0.95, **LINEAR)
    assert right > 1.05 * tm.evaluate(flat, test).accuracy * 1400
    assert sum(result["answer_depths"]) == pytest.approx(1)


@pytest.mark.parametrize("several", [False, True])
def test_the_measures_follow_their_definitions(several):
    model, test = by_paths(tickets(350, 0, several)), tickets(140, 1, several)
    test.loc[:9, "label"] = "bank/new"
    with pytest.warns(tm.TextmarginWarning, match="never seen"):
        result = tm.evaluate(model, test)
    truth = [nodes_of(cell.split("|")) for cell in test["label"]]
    given = list(map(nodes_of, model.predict(test["text"])))
    hits = sum(len(x & y) for x, y in zip(truth, given, strict=True))
    assert result["hierarchical_f1"] == pytest.approx(2 * hits / sum(map(len, truth + given)))
    for depth, level in enumerate(result["levels"]):
        true, found = (
            [sorted(x for x in own if x.count("/") == depth) for own in each]
            for each in (truth, given)
        )
        pairs = [(str(x), str(y)) for x, y in zip(true, found, strict=True) if x]
        assert level["accuracy"] == pytest.approx(np.mean([x == y for x, y in pairs]))
        if not several:
            expected = f1_score(*zip(*pairs, strict=True), average="weighted")
            assert level["weighted_f1"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a,\nb,c\nc,b", "line 3: the parents go in a cycle: b < c < b"),
        ("a,a\nb,a", "line 2: the parents go in a cycle"),
        ("a,\n\nb,aa", "line 4: the parent 'aa' of 'b' has no row"),
        ("x,a\nx,b\ny,x", "line 4: the parent 'x' of 'y' is the name of several"),
    ],
)
def test_a_faulty_tree_is_refused_with_its_line(table, message, tmp_path):
    (tmp_path / "c.csv").write_text(f"name,parent\n{table}\n")
    with pytest.raises(tm.DataError, match=message):
        tm.train(tm.Corpus(["red", "blue"], ["a", "b"]), categories=tmp_path / "c.csv")


def test_a_path_with_a_gap_or_a_wrong_separator_is_refused():
    frame = tickets(14, 0)
    with pytest.raises(tm.DataError, match="no label has the separator '>'"):
        tm.train(frame[["text", "label"]], path_separator=">")
    frame.loc[7, "mid"] = ""
    with pytest.raises(tm.DataError, match="document 8 needs one name in 'mid'"):
        tm.train(frame, text_column="text", level_columns=["top", "mid", "low"])


def test_the_commands_work_on_levels(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = tickets(350, 0).drop(columns="label")
    frame.loc[0, ["text", "top", "mid", "low"]] = "bank bankcard bankcardlost", "misc", "", ""
    frame.to_csv("a.csv", index=False)
    tickets(700, 1).drop(columns="label").to_csv("b.csv", index=False)
    levels = ["--level-column=top", "--level-column=mid", "--level-column=low"]
    quick = [*levels, "--learner=linear-svm", "--folds=3"]
    assert "one path each" in cli("train", "a.csv", "-o", "m.tm", *quick).out
    assert "level 3:" in cli("evaluate", "m.tm", "b.csv").out
    assert cli("calibrate", "m.tm", "b.csv", "--precision=0.95", "-o", "sure.tm").code == 0
    assert cli("compress", "m.tm", "--ratio=1.2").code == 0
    assert "bankcard" in cli("explain", "m.tm", "--category", "bank > card").out
    line = json.loads(cli("predict", "m.tm", "--text", "trip tripvisa", "--json").out)
    assert (line["labels"], line["path"]) == (["trip > visa"], ["trip", "visa"])
    assert "hierarchical F1" in cli("compare", "a.csv", *levels, "--learner=bayes").out
    cli("audit", "a.csv", "-o", "fix.csv", "--top=1", *quick)
    sheet = pd.read_csv("fix.csv")
    assert sheet["text"].tolist() == [frame["text"][0]]
    sheet.assign(top="bank", mid="card", low="lost").to_csv("fix.csv", index=False)
    assert "changed the labels of 1" in cli("train", "a.csv", "fix.csv", "-o", "n.tm", *quick).err
    tickets(30, 2)[["text"]].to_csv("pool.csv", index=False)
    cli("suggest", "pool.csv", "--model", "m.tm", "-n", 3, "-o", "next.csv")
    pd.read_csv("next.csv").assign(top="misc").to_csv("next.csv", index=False)
    cli("train", "a.csv", "next.csv", "-o", "n.tm", *quick)
    assert tm.load("n.tm").info()["documents"] == 353


def test_a_label_tree_takes_thousands_of_nodes():
    def corpus(copies, seed):
        rng, leaves = np.random.default_rng(seed), np.arange(1500).repeat(copies)
        texts = [
            f"a{n // 100} b{n // 5} c{n // 50}x{'abcde'[n % 5]} w{rng.integers(9)}" for n in leaves
        ]
        return tm.Corpus(texts, [f"{n // 100}.{n // 5}.{n}" for n in leaves])

    model = tm.train(corpus(3, 0), learner="label-tree:trees=1", path_separator=".", folds=1)
    assert len(model.categories) == 1815
    assert tm.evaluate(model, corpus(1, 1), min_confidence=0.5)["levels"][1]["accuracy"] > 0.9


SCALE = ["awful", "bad", "fair", "good", "great"]


def ratings(size, seed):
    rng = np.random.default_rng(seed)
    ranks = rng.integers(0, 5, size)
    words = (rng.binomial(1, 0.15 + 0.175 * x, 12) * 100 + rng.integers(0, 100, 12) for x in ranks)
    return tm.Corpus([" ".join(f"w{n}" for n in own) for own in words], [SCALE[x] for x in ranks])


def test_an_order_gives_nearer_misses_and_its_measures(tmp_path):
    train, test = ratings(800, 0), ratings(800, 1)
    tm.train(train, order=" < ".join(SCALE).title(), **LINEAR).save(tmp_path / "m.tm")
    model = tm.load(tmp_path / "m.tm")
    truth, ordered, flat = (
        [SCALE.index(name) for (name,) in labels]
        for labels in (test.labels, model.predict(test), tm.train(train, **LINEAR).predict(test))
    )
    figures = tm.evaluate(model, test)["ordinal"]
    assert figures["mean_absolute_error"] == pytest.approx(mean_absolute_error(truth, ordered))
    kappa = cohen_kappa_score(truth, ordered, weights="quadratic")
    assert figures["quadratic_kappa"] == pytest.approx(kappa)
    assert figures["mean_absolute_error"] < mean_absolute_error(truth, flat) - 0.05
    assert int(tm.top_terms(model, "awful")[0][0][1:]) < 100
    (tmp_path / "c.toml").write_text(model.info()["config"])
    for config in (model, tmp_path / "c.toml"):
        assert tm.train(train, config=config).info()["order"] == SCALE


def test_an_order_must_have_every_label_once(tagged_tickets):
    with pytest.raises(tm.DataError, match="leaves out the labels 'great'"):
        tm.train(ratings(50, 0), order=SCALE[:-1])
    with pytest.raises(tm.DataError, match="twice"):
        tm.train(ratings(50, 0), order=[*SCALE, "Bad"])
    with pytest.raises(tm.DataError, match="needs one label for each"):
        tm.train(tagged_tickets, order="account<billing<shipping")


def test_a_few_labels_that_stop_at_a_parent_do_not_take_its_childrens_documents():
    def rows(size, seed):
        rng = np.random.default_rng(seed)
        for row in range(size):
            area, topic = row % 3, row % 24
            words = [f"area{area}"] * 3 + [f"t{topic}x{n}" for n in rng.integers(0, 12, 3)]
            yield {"text": " ".join(words), "label": f"{area}/{topic}"}

    frame, test = pd.DataFrame(rows(240, 0)), pd.DataFrame(rows(120, 1))
    whole = tm.evaluate(by_paths(frame), test).accuracy
    frame.loc[:5, "label"] = frame["label"].str[0]
    assert tm.evaluate(by_paths(frame), test).accuracy > whole - 0.05 > 0.8


def test_a_level_may_be_called_na():
    frame = tickets(140, 0).replace({"mid": {"visa": "NA"}})
    model = tm.train(frame, text_column="text", level_columns=["top", "mid", "low"], **LINEAR)
    assert model.path("trip > NA") == ["trip", "NA"]


def test_a_target_with_level_columns_is_trained_again_from_its_model():
    frame = tickets(140, 0).drop(columns="label").assign(size=["small", "large"] * 70)
    targets = {"topic": {"level_columns": ["top", "mid", "low"]}, "size": {}}
    model = tm.train(frame, text_column="text", targets=targets, **LINEAR)
    assert tm.train(frame, config=model).info() == model.info()
    with pytest.raises(tm.DataError, match="no column 'topic'"):
        tm.train(tm.Corpus(frame["text"]), targets=targets, **LINEAR)


def test_a_tuner_chooses_for_a_tree_as_for_its_leaves():
    seen = []

    @attrs.frozen
    class Watching:
        def plan(self, trainer, config):
            seen.append(trainer.categories)
            return attrs.evolve(config, learner=trainer.registry.build("learner", "linear-svm"))

    registry = tm.Registry.discover()
    registry.add("learner", "watching", Watching)
    corpus = tm.Corpus(["red apple", "ripe pear", "old oak"] * 5, ["f/a", "f/p", "t/o"] * 5)
    model = tm.train(corpus, path_separator="/", learner="watching", registry=registry)
    assert seen == [["f/a", "f/p", "t/o"]]
    assert model.categories == ["f", "f/a", "f/p", "t", "t/o"]
