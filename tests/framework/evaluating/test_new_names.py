"""A map of old names to new ones, and answers that were recorded from elsewhere."""

import json
import random

import pandas as pd
import pytest

import textmargin as tm

WORDS = {
    "fees": ["invoice", "charge", "payment", "overdue"],
    "refunds": ["refund", "return", "money", "back"],
    "post": ["parcel", "courier", "tracking", "depot"],
    "fax": ["fax", "modem", "paper", "jam"],
    "login": ["password", "username", "locked", "reset"],
}
MAP = {"fees": "money", "refunds": "money", "post": "shipping", "fax": ""}
NOW = ["login", "money", "shipping"]
QUICK = {"learner": "linear-svm", "folds": 3}

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")


def last_year(seed, size=200):
    rng = random.Random(seed)
    labels = [sorted(WORDS)[n % 5] for n in range(size)]
    texts = [f"{' '.join(rng.sample(WORDS[x], 2))} {rng.randrange(10**9):x}z" for x in labels]
    return pd.DataFrame({"text": texts, "label": labels})


def this_year(seed):
    table = last_year(seed).replace({"label": MAP})
    return table[table.label != ""].reset_index(drop=True)


@pytest.fixture
def map_file(tmp_path):
    (tmp_path / "map.csv").write_text("From,To\nFees,money\nrefunds,money\npost,shipping\nfax,\n")
    return tmp_path / "map.csv"


def test_training_renames_merges_and_retires_and_the_model_remembers(map_file, tmp_path):
    tm.train(last_year(0), label_map=map_file, **QUICK).save(tmp_path / "m.tm")
    model = tm.load(tmp_path / "m.tm")
    assert (model.categories, model.training.support.tolist()) == (NOW, [40, 80, 40])
    assert model.single_label and model.info()["label_maps"][0]["fax"] == ""
    for data in (last_year(1), this_year(1)):
        for found in (tm.evaluate(model, data), tm.evaluate(model, data, label_map=map_file)):
            assert (found.documents, found.accuracy) == (160, 1)
    again = tm.train(last_year(2), config=model, label_map={"money": "billing"})
    assert again.categories == ["billing", "login", "shipping"] and len(again.label_maps) == 2
    assert tm.evaluate(again, last_year(3)).accuracy == 1


def test_an_older_model_is_measured_and_compared_under_the_new_names(map_file, tmp_path, cli):
    old = tm.train(last_year(0), recall={"post": 0.8}, **QUICK)
    found = tm.evaluate(old, this_year(1), label_map=MAP, require="categories.money.recall>=1")
    assert found.passed and list(found.categories) == NOW
    assert found["aims"][0]["category"] == "shipping"
    new = tm.train(this_year(2), **QUICK)
    assert not tm.evaluate(new, this_year(1), against=old, require="not-worse").passed
    assert tm.evaluate(new, this_year(1), against=old, label_map=MAP, require="not-worse").passed
    remembering = tm.train(last_year(2), label_map=MAP, **QUICK)
    assert tm.evaluate(remembering, this_year(1), against=old)["against"]["accuracy"] > 0.9
    old.save(tmp_path / "old.tm")
    this_year(1).replace({"label": {"login": "money"}}).to_csv(tmp_path / "t.csv", index=False)
    flags = [
        "--label-map",
        map_file,
        "--report",
        tmp_path / "r.html",
        "--mistakes",
        tmp_path / "x.csv",
    ]
    assert cli("evaluate", tmp_path / "old.tm", tmp_path / "t.csv", *flags).code == 0
    assert "refunds" not in (tmp_path / "r.html").read_text().partition("<h2>Categories")[2][:3000]


def test_each_name_changes_once():
    chain = {"fees": "post", "post": "fax", "fax": "paper"}
    model = tm.train(last_year(0), label_map=chain, **QUICK)
    assert model.predict(["invoice charge", "parcel depot", "modem"]) == [
        ["post"],
        ["fax"],
        ["paper"],
    ]
    newer = last_year(1).replace({"label": chain})
    old = tm.train(last_year(0), **QUICK)
    for each, data in ((model, last_year(1)), (model, newer), (old, newer), (old, last_year(1))):
        assert tm.evaluate(each, data, label_map=chain).accuracy == 1


def test_children_follow_their_parent():
    paths = {"fees": "bank/fees", "refunds": "bank/refunds", "post": "shop/post", "fax": "shop/fax"}
    data = last_year(0).replace({"label": paths})
    label_map = {"bank": "money", "shop/fax": "office/fax"}
    expected = [
        "login",
        "money",
        "money/fees",
        "money/refunds",
        "office",
        "office/fax",
        "shop",
        "shop/post",
    ]
    assert tm.train(data, path_separator="/", label_map=label_map, **QUICK).categories == expected
    found = tm.evaluate(tm.train(data, path_separator="/", **QUICK), data, label_map=label_map)
    assert found.accuracy == found["hierarchical_f1"] == 1 and list(found.categories) == expected


def test_votes_for_categories_that_are_merged_agree():
    rows = last_year(0).rename(columns={"label": "a"})
    rows["b"] = rows.a.replace({"fees": "refunds"})
    rows["c"] = rows.a.replace({"fees": "login"})
    model = tm.train(rows, vote_columns=list("abc"), label_map=MAP, **QUICK)
    assert model.training.support.tolist() == [40, 80, 40]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("from,to\nfeez,money\n", "names 'feez', which is no category"),
        ("from,to\nfees,money\nFEES,other\n", "row 2: 'FEES' has two new names"),
        ("from,to\nfees,money\n,other\n", "row 2: 'other' has no old name"),
        ("old,new\nfees,money\n", "needs a header with 'from' and 'to'"),
    ],
)
def test_a_faulty_map_is_refused(content, message, tmp_path):
    (tmp_path / "map.csv").write_text(content)
    with pytest.raises(tm.DataError, match=message):
        tm.train(last_year(0), label_map=tmp_path / "map.csv", **QUICK)
    with pytest.raises(tm.DataError, match=message):
        tm.evaluate(tm.train(last_year(0), **QUICK), last_year(1), label_map=tmp_path / "map.csv")


def test_recorded_answers_get_the_same_test_as_the_model_that_gave_them(tmp_path, cli):
    model = tm.train(last_year(0), **QUICK)
    weak = tm.train(last_year(2, 10), learner="bayes", selector="df:k=3")
    test = last_year(1)
    test["llm"] = [x.upper() for (x,) in weak.predict(test.text.tolist())]
    of_model = tm.evaluate(model, test.drop(columns="llm"), against=weak)["against"]
    assert of_model["better"] > 20
    assert tm.evaluate(model, test, against_column="llm")["against"] == of_model | {"column": "llm"}
    test["llm"] = test.label
    test.loc[:1, "llm"] = [None, "I cannot say"]
    test.to_csv(tmp_path / "test.csv", index=False)
    weak.save(tmp_path / "weak.tm")
    flags = ["--against-column", "llm", "--require", "not-worse", "--report", tmp_path / "r.html"]
    result = cli("evaluate", tmp_path / "weak.tm", tmp_path / "test.csv", *flags, "--json")
    assert result.code == 1 and json.loads(result.out)["against"]["accuracy"] == 0.99
    assert "It is worse than the column" in (tmp_path / "r.html").read_text()
    with pytest.raises(tm.DataError, match="would always be right"):
        tm.evaluate(model, test, against_column="label")
    with pytest.raises(tm.DataError, match="has none of the labels"):
        tm.evaluate(model, test.assign(llm="?"), against_column="llm")
