"""Labels that differ only in case, spacing or Unicode form are one category."""

import pandas as pd
import pytest

import textmargin as tm


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Billing", "billing"),
        ("card lost", " Card  lost\u00a0"),
        ("caf\u00e9", "cafe\u0301"),
        ("A1", "Ａ１"),
        ("1", "1.0"),
        ("İade", "iade"),
    ],
)
def test_the_commonest_spelling_names_the_category(usual, other):
    corpus = tm.Corpus(["x"] * 4, [other, usual, usual, "rest"])
    assert corpus.labels == [[usual], [usual], [usual], ["rest"]]


@pytest.mark.parametrize("pair", [("1 2", "12"), ("1.5", "15"), ("C", "C++"), ("01", "1")])
def test_different_names_stay_apart(pair):
    assert tm.Corpus(["x", "y"], pair).categories == sorted(pair)


def save(path, texts, labels):
    pd.DataFrame({"text": texts, "label": labels}).to_csv(path, index=False)
    return path


def test_across_files_and_between_a_model_and_its_test_data(tickets, make_tickets, tmp_path):
    names, test = [own[0] for own in tickets.labels], make_tickets(30, 5)
    first = save(tmp_path / "1.csv", tickets.texts[:60], names[:60])
    second = save(tmp_path / "2.csv", tickets.texts[60:], [name.title() for name in names[60:]])
    model = tm.train([second, first], learner="linear-svm")
    assert model.categories == ["account", "billing", "shipping"]
    shouted = save(tmp_path / "3.csv", test.texts, [own[0].upper() for own in test.labels])
    result = tm.evaluate(model, shouted)
    assert (result.accuracy, result["unseen_labels"]) == (1.0, {})


def test_named_categories_keep_two_spellings_apart(tickets, tmp_path):
    names = [{"billing": "US", "shipping": "us"}.get(own[0], "other") for own in tickets.labels]
    data = save(tmp_path / "a.csv", tickets.texts, names)
    assert len(tm.train(data, learner="linear-svm").categories) == 2
    model = tm.train(data, learner="linear-svm", categories=["US", "us", "other"])
    assert model.categories == ["US", "other", "us"]
    assert tm.evaluate(model, data).accuracy == 1.0
    assert tm.train(data, config=model).categories == model.categories
