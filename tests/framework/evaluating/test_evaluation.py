import json

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score

import textmargin as tm


@pytest.fixture(scope="module")
def model(make_tickets):
    return tm.train(make_tickets(90, 0), learner="bayes")


@pytest.fixture
def mislabelled(make_tickets):
    corpus = make_tickets(60, 2)
    return tm.Corpus(corpus.texts, [["billing"]] * 15 + corpus.labels[15:])


def test_figures_match_scikit_learn_on_the_models_predictions(model, mislabelled):
    evaluation = tm.evaluate(model, mislabelled)
    truth, predicted = np.ravel(mislabelled.labels), np.ravel(model.predict(mislabelled))
    assert evaluation["documents"] == 60
    assert evaluation["accuracy"] == accuracy_score(truth, predicted) < 1
    assert evaluation["macro"]["f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
    measures = {"precision", "recall", "f1", "breakeven"}
    assert set(evaluation["micro"]) == set(evaluation["macro"]) == measures
    assert set(evaluation["categories"]["billing"]) == measures | {"support"}
    assert "calibration_error" not in evaluation


def test_it_is_a_read_only_mapping_of_json_values(model, tickets):
    evaluation = tm.evaluate(model, tickets, evaluators="curves")
    assert json.loads(json.dumps(evaluation.to_dict(), allow_nan=False)) == dict(evaluation)
    evaluation.to_dict()["micro"]["f1"] = -1
    assert evaluation["micro"]["f1"] == 1
    with pytest.raises(TypeError):
        evaluation["accuracy"] = 0
    assert "90 documents, accuracy 100.0%" in repr(evaluation)
    assert "shipping" in evaluation._repr_html_()


def test_batches_give_the_same_figures(model, mislabelled, monkeypatch):
    whole = tm.evaluate(model, mislabelled)
    monkeypatch.setattr(tm.Model, "batch_size", 7)
    assert tm.evaluate(model, mislabelled) == whole


def test_a_label_never_seen_in_training_is_missed_and_reported(model):
    corpus = tm.Corpus(["invoice refund", "parcel courier"], [["billing", "fraud"], ["shipping"]])
    with pytest.warns(tm.TextmarginWarning, match="never seen in training.*fraud"):
        evaluation = tm.evaluate(model, corpus)
    assert evaluation["unseen_labels"] == {"fraud": 1}
    assert evaluation["accuracy"] == 1 / 2
    assert evaluation["micro"] == pytest.approx(
        {"precision": 1, "recall": 2 / 3, "f1": 0.8, "breakeven": 2 / 3}
    )
    assert evaluation["categories"]["fraud"]["breakeven"] == 0


def test_documents_with_no_known_term_are_kept_and_counted(model):
    evaluation = tm.evaluate(model, tm.Corpus(["", "qzxv", "invoice"], ["billing"] * 3))
    assert (evaluation["documents"], evaluation["no_known_term"]) == (3, 2)


def test_min_confidence_agrees_with_the_models_own_abstaining(tickets):
    model = tm.train(tickets, learner="bayes", folds=3)
    corpus = tm.Corpus(["please", *tickets.texts[1:10]], ["shipping", *tickets.labels[1:10]])
    evaluation = tm.evaluate(model, corpus, min_confidence=0.6)
    assert sum(map(bool, model.classify(corpus).answers(0.6))) == 9
    assert evaluation["answered"] == {"min_confidence": 0.6, "share": 0.9, "accuracy": 1}
    assert evaluation["answered"] in evaluation["abstention"]


@attrs.frozen
class MeanScore:
    def measure(self, outcome):
        return {"micro": {"mean_score": outcome.scores.mean()}}


def test_another_evaluator_is_merged_with_the_usual_ones(model, tickets):
    micro = tm.evaluate(model, tickets, evaluators=[MeanScore()])["micro"]
    assert micro["f1"] == 1
    assert micro["mean_score"] == pytest.approx(model.scores(tickets).mean())


@pytest.mark.parametrize(
    ("corpus", "options", "cause"),
    [
        (tm.Corpus([]), {}, "no documents"),
        (tm.Corpus(["invoice"]), {}, "no document has a label"),
        (["invoice"], {}, "textmargin.Corpus"),
        (tm.Corpus(["invoice"], ["billing"]), {"min_confidence": 80}, "from 0 to 1"),
        (tm.Corpus(["invoice"], ["billing"]), {"evaluators": "curve"}, "Did you mean 'curves'"),
    ],
)
def test_mistakes_name_their_cause(model, corpus, options, cause):
    with pytest.raises(tm.TextmarginError, match=cause):
        tm.evaluate(model, corpus, **options)


@given(st.integers(1, 1500), st.integers(0, 1500), st.integers(0, 5))
def test_sign_test_matches_scipy(wins, losses, ties):
    result = tm.sign_test([1] * wins + [-1] * losses + [0] * ties, [0] * (wins + losses + ties))
    p_value = pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert result == {"wins": wins, "losses": losses, "ties": ties, "p_value": p_value}


def test_sign_test_pairs_mappings_by_name():
    result = tm.sign_test({"a": 0.1 + 0.2, "b": 0.9}, {"b": 0.9, "a": 0.3})
    assert result == {"wins": 0, "losses": 0, "ties": 2, "p_value": 1}
    with pytest.raises(tm.DataError, match="same categories"):
        tm.sign_test({"a": 1}, {"b": 1})


def test_an_older_model_of_other_categories_is_no_comparison(tickets):
    older = tm.train(
        tm.Corpus(tickets.texts, [f"old {x}" for (x,) in tickets.labels]), learner="bayes"
    )
    with pytest.raises(tm.DataError, match="older model has none of these labels"):
        tm.evaluate(tm.train(tickets, learner="bayes"), tickets, against=older)
