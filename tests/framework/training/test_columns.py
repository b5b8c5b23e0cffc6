"""The rest of the row: feature columns, weights, and data frames."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.svm import SVC

import textmargin as tm
from textmargin.features.terms import TermIndex
from textmargin.features.values import encode_values, learn_values
from textmargin.sklearn import TextClassifier, VectorClassifier


def orders(size, seed):
    """The team depends on the product and on the amount, of which the text says nothing."""
    rng = np.random.default_rng(seed)
    product, amount = rng.choice(["Router", "Phone"], size), rng.lognormal(4, 1, size).round(2)
    team = np.where(product == "Router", "network", np.where(amount > 60, "sales", "care"))
    texts = [" ".join(f"w{n}" for n in rng.integers(0, 30, 7)) for _ in range(size)]
    return pd.DataFrame({"text": texts, "product": product, "amount": amount, "team": team})


@pytest.fixture(scope="module")
def model():
    columns = ["product", "amount"]
    return tm.train(orders(400, 0), feature_columns=columns, learner="auto:seconds=1")


def test_only_named_columns_are_used(model):
    plain = tm.train(orders(400, 0), label_column="team", learner="linear-svm")
    assert tm.evaluate(plain, orders(200, 1)).accuracy < 0.55 and not plain.columns
    assert tm.evaluate(model, orders(200, 1)).accuracy > 0.93


def test_the_model_file_keeps_them_for_every_command(model, cli, tmp_path):
    test, path, data = orders(40, 1), tmp_path / "m.tm", tmp_path / "test.csv"
    model.save(path)
    test[["team", "amount", "text", "product"]].to_csv(data, index=False)
    lines = map(json.loads, cli("predict", path, data, "--json").out.splitlines())
    assert [line["labels"] for line in lines] == model.predict(test)
    assert pickle.loads(pickle.dumps(model)).predict(test) == model.predict(test)
    assert f"column:  product = {test['product'][0]}" in cli("explain", path, data).out
    again = tm.train(data, config=path)
    assert again.columns == ["product", "amount"] and again.layout == model.layout


def test_explain_names_the_value_that_decided(model):
    row = {"text": "w1 w2", "product": "Router", "amount": 70}
    found, unseen = tm.explain(model, row), model.scores([row | {"product": "Kettle"}])
    assert found["labels"] == ["network"]
    fall = found["score"] - unseen[0, model.categories.index("network")]
    assert found["columns"][0] == {
        "column": "product",
        "value": "Router",
        "weight": pytest.approx(fall),
    }
    assert all(abs(word["weight"]) < fall / 2 for word in found["for"])


def test_missing_values_are_fine_and_a_missing_column_is_told(model):
    rows = [{"text": "w1", "product": " router", "amount": x} for x in (None, "", "n/a", 1e12)]
    assert model.predict(rows) == [["network"]] * 4
    with pytest.warns(tm.TextmarginWarning, match="also reads the column 'product', 'amount'"):
        assert len(model.predict("w1 w2")) == 1


def test_a_number_is_shared_between_the_quantiles_around_it():
    values, hidden, knots = learn_values([*range(20), None], np.arange(21))
    assert values == [""] and knots.tolist() == [1.5 + n for n in range(0, 17, 2)]
    rows = encode_values([4, 99, None], TermIndex(values, hidden), knots, 10).toarray()
    assert rows[0, 2:4] == pytest.approx(np.array([3, 1]) / 10**0.5)
    assert rows[1, -1] == rows[2, 0] == 1 and np.count_nonzero(rows) == 4


@pytest.mark.parametrize(
    "leak", [lambda x: x.str.upper(), lambda x: x.str.len() + np.linspace(0, 0.5, 200)]
)
def test_a_column_that_gives_the_label_away_is_a_warning(leak, recwarn):
    frame = orders(200, 0).sort_values("team").assign(queue=lambda x: leak(x["team"]), constant=1)
    frame["serial"] = [f"id-{n}" for n in range(200)]
    columns = ["queue", "product", "amount", "serial", "constant"]
    tm.train(frame, label_column="team", feature_columns=columns, learner="linear-svm")
    warning, useless = recwarn
    assert "nearly every value in 'serial'" in str(useless.message)
    assert "the column 'queue' gives the label away" in str(warning.message)


def test_auto_gives_a_text_column_its_own_block_where_that_helps():
    rng = np.random.default_rng(0)
    labels = rng.choice(["red", "blue"], 200)
    filler = [" ".join(f"w{n}" for n in rng.integers(0, 50, 4)) for _ in labels]
    other = np.where(labels == "red", "blue", "red")
    titles = [f"{x} {label} {x}" for x, label in zip(filler, labels, strict=True)]
    bodies = [f"{x} {label} {x}" for x, label in zip(filler, other, strict=True)]
    frame = pd.DataFrame({"title": titles, "body": bodies, "label": labels})
    model = tm.train(frame[:150], text_column=["title", "body"], learner="auto:kernels=false")
    assert "title" in model.columns and tm.evaluate(model, frame[150:]).accuracy == 1
    joined = (frame["title"] + "\n" + frame["body"]).tolist()
    np.testing.assert_array_equal(model.scores(joined), model.scores(frame))
    assert tm.explain(model, "w1 red w2\nw3 w4")["for"][0]["word"] == "red"


@pytest.mark.parametrize("learner", ["linear-svm", "svm", "linear-svm:class_weight=balanced"])
def test_a_weight_of_two_is_a_repeated_row(learner):
    frame = orders(60, 0).assign(weight=[2, 1, 0, 3] * 15)
    method = {
        "learner": learner + (",tol=1e-5" if ":" in learner else ":tol=1e-5"),
        "label_column": "team",
    }
    method["tokenizer"] = "words:ngrams=2,min_df=2"
    weighted = tm.train(frame, weight_column="weight", **method)
    repeated = tm.train(frame.loc[frame.index.repeat(frame["weight"])], **method)
    np.testing.assert_allclose(weighted.scores(frame), repeated.scores(frame), atol=1e-3)
    assert np.abs(weighted.scores(frame) - tm.train(frame, **method).scores(frame)).max() > 0.1


def test_sample_weight_matches_svc():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(80, 3)), rng.integers(0, 2, 80), rng.uniform(0.1, 4, 80)
    ours = VectorClassifier("svm:C=1", "rbf:gamma=0.5").fit(X, y, sample_weight=weights)
    theirs = SVC(C=1, gamma=0.5).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.01)


def test_a_learner_that_cannot_weigh_says_so(tickets):
    with pytest.raises(tm.ConfigError, match="'bayes' takes no weights"):
        TextClassifier("bayes").fit(tickets.texts, np.ravel(tickets.labels), np.full(90, 0.5))


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, lambda x: pl.DataFrame(x).lazy(), list]
)
def test_frames_give_what_a_corpus_gives(tagged_tickets, make):
    pairs = zip(tagged_tickets.texts, tagged_tickets.labels, strict=True)
    frame = make([{"body": text, "tags": labels} for text, labels in pairs])
    model, expected = (tm.train(data, learner="linear-svm") for data in (frame, tagged_tickets))
    np.testing.assert_array_equal(model.scores(frame), expected.scores(tagged_tickets))
    assert tm.evaluate(model, frame).to_dict() == tm.evaluate(expected, tagged_tickets).to_dict()


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_predictions_as_a_frame(model, backend):
    answers = model.classify(orders(5, 1))
    frame = answers.to_frame(backend)
    assert [[x] for x in frame["predicted"]] == answers.labels
    for name in ("confidence", "in_scope", "known", "abstained"):
        assert list(frame[name]) == getattr(answers, name).tolist()
    assert list(frame["score_sales"]) == answers.scores[:, 2].tolist()
    assert repr(answers).startswith(f"<Predictions for 5 documents: {answers.labels[0][0]}, ")


@pytest.mark.parametrize(
    "call",
    [
        lambda model: tm.train(),
        lambda model: tm.train(3),
        lambda model: tm.train(["a b", "c d"], ["x", "y"]),
        lambda model: tm.evaluate(model, ["a b", "c d"], ["x", "y"]),
        lambda model: model.predict(orders(2, 0), text_colum="text"),
        lambda model: tm.train(orders(9, 0), text_column=1.5),
        lambda model: tm.train(orders(9, 0), config=3),
        lambda model: tm.train(orders(9, 0), feature_column="product"),
        lambda model: tm.train(orders(9, 0), label_column="team", unlabelled=3),
        lambda model: tm.train(orders(9, 0), categories=3),
        lambda model: tm.train(orders(9, 0), precision="high"),
        lambda model: tm.train(orders(9, 0), recall=0.9),
        lambda model: tm.evaluate("m.tm", orders(9, 0)),
        lambda model: tm.evaluate(orders(9, 0), model),
        lambda model: tm.evaluate(model, orders(9, 0), min_confidence="high"),
        lambda model: tm.evaluate(model, orders(9, 0), against="old.tm"),
        lambda model: tm.suggest(["a", "b"], n="two"),
        lambda model: tm.audit(orders(9, 0), top="ten"),
        lambda model: tm.explain(model, ["a", "b"]),
        lambda model: tm.load(model),
        lambda model: model.predict(None),
        lambda model: model.predict([{"text": "w1"}, "w2"]),
        lambda model: model.classify(orders(2, 0)).to_frame("excel"),
    ],
)
def test_a_wrong_argument_is_a_clear_error(model, call):
    with pytest.raises((tm.ConfigError, tm.DataError)):
        call(model)


def test_pandas_own_names_and_index_are_kept(tickets):
    frame = pd.DataFrame(zip("ab" * 45, np.ravel(tickets.labels), tickets.texts, strict=True))
    model = tm.train(frame, text_column=2, label_column=1, learner="bayes")
    part = frame.sample(20, random_state=0).rename(columns={2: "body"})
    guessed = model.classify(part, text_column="body").to_frame()["predicted"]
    assert part.assign(guess=guessed)["guess"].equals(part[1].rename("guess"))


def test_compare_with_weights_keeps_the_learners_that_take_them():
    with pytest.warns(tm.TextmarginWarning, match="take weights"):
        found = tm.compare(orders(60, 0), label_column="team", weight_column="amount", folds=2)
    assert list(found.learners) == ["linear-svm", "svm"]
