import json

import numpy as np
import pytest

import textmargin as tm


def test_with_test_data_each_learner_gets_what_evaluate_gives(tagged_tickets, make_tickets):
    test = make_tickets(60, 5, multi_label=True)
    comparison = tm.compare(tagged_tickets, ["bayes", "knn:k=1"], test, selector="df:k=25")
    for learner, evaluation in comparison.evaluations.items():
        model = tm.train(tagged_tickets, learner=learner, selector="df:k=25")
        assert evaluation == tm.evaluate(model, test)
        assert comparison["learners"][learner]["micro"] == evaluation["micro"]
    assert (comparison["train"], comparison["documents"], comparison["folds"]) == (120, 60, None)
    assert json.loads(json.dumps(comparison.to_dict())) == dict(comparison)


def test_cross_validation_scores_each_document_unseen_and_in_order():
    # Only a text's own word tells its label, so a model that had seen it would be always right.
    labels = np.random.default_rng(0).choice(["a", "b"], 60)
    corpus = tm.Corpus(np.eye(60), labels)
    comparison = tm.compare(corpus, "knn:k=1", folds=3)
    outcome = comparison.evaluations["knn:k=1"].outcome
    assert (outcome.truth[:, 0] == (labels == "a")).all()
    assert comparison["learners"]["knn:k=1"]["accuracy"] < 0.7
    assert tm.compare(corpus, "knn:k=1", corpus)["learners"]["knn:k=1"]["accuracy"] == 1


def test_a_category_with_one_document_is_missed_without_disturbing_the_others(tickets):
    corpus = tm.Corpus([*tickets.texts, "hello there"], [*tickets.labels, "a-greeting"])
    recall = tm.compare(corpus, "bayes").evaluations["bayes"]["categories"]
    assert [row["recall"] for row in recall.values()] == [0, 1, 1, 1]


def test_the_sign_test_is_against_the_best(tickets):
    comparison = tm.compare(tickets, ["c45:min_cases=80", "bayes"], folds=2)
    assert comparison["best"] == "bayes"
    assert "c45:min_cases=80" in comparison._repr_html_()
    assert [row["sign_test"] for row in comparison["learners"].values()] == [
        {"wins": 0, "losses": 3, "ties": 0, "p_value": 0.25},
        None,
    ]


def test_the_kernel_goes_only_to_learners_that_take_one(tickets):
    comparison = tm.compare(tickets, ["bayes", "svm"], tickets, kernel="poly:degree=3")
    expected = tm.train(tickets, kernel="poly:degree=3").scores(tickets)
    np.testing.assert_allclose(comparison.evaluations["svm"].outcome.scores, expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"learners": ["bayes", "knm"]}, "Did you mean 'knn'"),
        ({"learners": ["bayes", "bayes"]}, "twice"),
        ({"learners": []}, "at least one"),
        ({"learners": ["bayes"], "kernel": "rbf"}, "takes a kernel"),
        ({"folds": 1}, "2 or more"),
        ({"tokeniser": "words"}, "Did you mean 'tokenizer'"),
    ],
)
def test_mistakes_name_their_cause(tickets, options, cause):
    with pytest.raises(tm.ConfigError, match=cause):
        tm.compare(tickets, **options)


def test_too_few_documents_to_cross_validate():
    with pytest.raises(tm.DataError, match="at least two documents each"):
        tm.compare(tm.Corpus(["red", "rose", "blue"], ["a", "a", "b"]))
