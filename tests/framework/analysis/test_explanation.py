import numpy as np
import pytest

import textmargin as tm
from textmargin.analysis import explanation


@pytest.mark.parametrize("learner", ["linear-svm", "svm", "bayes"])
def test_words_are_given_as_written_with_their_places(learner, tickets):
    text = "Refunds and INVOICES, please: the courier"
    found = tm.explain(tm.train(tickets, learner=learner), text)
    assert found["category"] == "billing"
    assert {word["word"] for word in found["for"][:2]} == {"Refunds", "INVOICES"}
    assert found["against"][0]["word"] == "courier"
    assert found["against"][0]["spans"] == [(34, 41)]


def test_a_weight_is_the_fall_in_score_without_the_word(tickets):
    model = tm.train(tickets, learner="linear-svm")
    found = tm.explain(model, "refund parcel refund", "billing")
    whole, without = model.scores(["refund parcel refund", "parcel"])[:, 1]
    assert found["for"][0]["weight"] == pytest.approx(whole - without)


def test_kernel_models_name_the_training_documents(tmp_path):
    corpus = tm.Corpus(["oil well", "oil rig", "tea leaf", "tea pot"], list("aabb"), list("wxyz"))
    tm.train(corpus, kernel="rbf").save(tmp_path / "m.tm")
    first = tm.explain(tm.load(tmp_path / "m.tm"), "a pot")["documents"][0]
    assert (first["id"], first["text"], first["labels"]) == ("z", "tea pot", ["b"])
    assert first["weight"] > 0


def test_a_long_text_is_narrowed_to_its_telling_words(tickets, monkeypatch):
    monkeypatch.setattr(explanation, "_TRIAL_CHARACTERS", 1)
    text = " ".join(f"filler{number}" for number in range(900)) + " password"
    assert tm.explain(tm.train(tickets, learner="linear-svm"), text)["for"][0]["word"] == "password"


@pytest.mark.parametrize("learner", ["linear-svm", "svm", "knn"])
def test_top_terms_are_words_not_stems(learner, tickets):
    words = "invoice refund charged payment price receipt discount overdue"
    terms = tm.top_terms(tm.train(tickets, learner=learner), "billing", 6)
    assert len(terms) == 6
    assert {term for term, _ in terms} < set(words.split())


@pytest.mark.parametrize("learner", ["auto", "svm"])
def test_audit_finds_flipped_labels_and_suggests_the_true_ones(learner, make_tickets):
    corpus = make_tickets(300, 3)
    flipped = np.random.default_rng(0).choice(300, 9, replace=False)
    labels = [corpus.labels[row - (row in flipped)] for row in range(300)]
    found = tm.audit(tm.Corpus(corpus.texts, labels), top=9, learner=learner)
    assert {each["row"] for each in found} == set(flipped)
    assert all(each["suggested"] == corpus.labels[each["row"]] for each in found)
    assert [each["suspicion"] for each in found] == sorted(
        (e["suspicion"] for e in found), reverse=True
    )
