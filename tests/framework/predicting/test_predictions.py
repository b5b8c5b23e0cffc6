import pytest

import textmargin as tm


def test_answers_are_plain_values_that_agree_with_the_model(tickets):
    model = tm.train(tickets, learner="linear-svm", folds=3)
    texts = ["parcel courier", "invoice parcel password", "zzz"]
    sure, unsure, unknown = tm.answers(model, texts, top=2, min_confidence=0.9)
    assert (sure["id"], sure["labels"], sure["abstained"]) == ("1", ["shipping"], False)
    assert list(sure["scores"].values()) == pytest.approx(model.scores(texts)[0], abs=1e-6)
    best = sorted(model.probabilities(texts)[1])[:0:-1]
    assert [each["probability"] for each in unsure["top"]] == pytest.approx(best, abs=1e-6)
    assert (unsure["labels"], unsure["abstained"]) == ([], True)
    assert unknown["no_known_terms"] and "no_known_terms" not in sure
    assert tm.answers(model, [{"id": "a", "text": texts[0]}])[0]["id"] == "a"
    assert tm.answers(model, []) == []
    for wrong in ({"top": 0}, {"min_confidence": 90}):
        with pytest.raises(tm.ConfigError, match=next(iter(wrong))):
            tm.answers(model, texts, **wrong)
