"""Predictions that are made from plain values answer every question that a model's do."""

import pickle

import numpy as np
import pytest

import textmargin as tm


def test_one_label_each():
    found = tm.Predictions.of(
        ["post", None, "fees"], confidence=[0.9, 0.5, 0.6], answered_by="rules", ids=[7, 8, 9]
    )
    assert found.schema == tm.Schema(["fees", "post"], single=True, may_be_empty=False)
    assert found.labels == found.guessed_labels == [["post"], [], ["fees"]]
    assert found.abstained.tolist() == [False, True, False] and found.may_abstain
    assert found.confidence.tolist() == [0.9, 0, 0.6]
    assert found.probabilities.tolist() == [[0, 0.9], [0, 0], [0.6, 0]]
    assert found.scores.tolist() == [[-1, 1], [-1, -1], [1, -1]]
    assert (found.ids, found.answered_by) == (["7", "8", "9"], ["rules"] * 3)
    assert found.answers(0.7) == [["post"], [], []]
    assert found.with_min_confidence(0).abstained.tolist() == [False, True, False]
    assert found.to_frame()["predicted"].tolist()[::2] == ["post", "fees"]
    assert pickle.loads(pickle.dumps(found)).labels == found.labels


def test_no_category_is_an_answer():
    found = tm.Predictions.of([["A", "b"], [], None], categories=["a", "b", "c"], confidence=0.8)
    assert found.labels == [["a", "b"], [], []]
    assert found.abstained.tolist() == [False, False, True]
    assert found.confidence.tolist() == [0.8, 0.8, 0]
    assert found.chosen.shape == (3, 3) and not found.schema.single


def test_it_can_hold_what_a_model_said_in_a_hierarchy(tickets):
    paths = [f"{'money' if x[0] == 'billing' else 'other'}/{x[0]}" for x in tickets.labels]
    model = tm.train(
        tm.Corpus(tickets.texts, paths), learner="linear-svm", folds=3, path_separator="/"
    )
    own = model.classify(tickets.texts[:9])
    copy = tm.Predictions.of(own.labels, categories=model.schema, confidence=own.confidence)
    assert copy.labels == own.labels == [[path] for path in paths[:9]]
    assert np.array_equal(copy.chosen, own.chosen)
    assert np.array_equal(copy.confidence, own.confidence)
    assert tm.Predictions.of(["money"], categories=model.schema).labels == [["money"]]


def test_several_targets():
    team = tm.Predictions.of(["post", "fees"], confidence=[0.9, 0.4])
    urgency = tm.Predictions.of(["low", "high"], confidence=[0.4, 0.9])
    both = tm.Predictions.of_targets({"team": team, "urgency": urgency}).with_min_confidence(0.5)
    assert both.labels == [["post"], []]
    assert both.targets["urgency"].labels == [[], ["high"]]
    with pytest.raises(tm.DataError, match="same documents"):
        tm.Predictions.of_targets({"team": team, "urgency": tm.Predictions.of(["low"])})


@pytest.mark.parametrize(
    ("labels", "keywords", "message"),
    [
        (["a", "b"], {"confidence": [0.5]}, "2 answers but 1 values of confidence"),
        (["a", "b"], {"in_scope": [0.5, 2]}, "in_scope must be from 0 to 1, not 2"),
        (["a", "b"], {"confidence": [0.5, float("nan")]}, "not nan"),
        (["a", "b"], {"categories": ["a"]}, "not among the categories: 'b'"),
        ([["a", "b"]], {"categories": tm.Schema(["a", "b"], True, False)}, "exactly one"),
        ([None], {}, "name the categories"),
        ("ab", {}, "must be a list"),
    ],
)
def test_wrong_values_are_refused(labels, keywords, message):
    with pytest.raises(tm.DataError, match=message):
        tm.Predictions.of(labels, **keywords)
