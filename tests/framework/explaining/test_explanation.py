import collections
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textmargin as tm
from textmargin.data.word_spans import count_words, find_word, word_spans
from textmargin.features import extraction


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
    with pytest.warns(tm.TextmarginWarning, match="vectors, excerpts, ids and labels of 4"):
        tm.train(corpus, kernel="rbf", keep_excerpts=True).save(tmp_path / "m.tm")
    first = tm.explain(tm.load(tmp_path / "m.tm"), "a pot")["documents"][0]
    assert (first["id"], first["text"], first["labels"]) == ("z", "tea pot", ["b"])
    assert first["weight"] > 0


FILLER = " ".join(f"filler{number}" for number in range(900))
MIXED = {"learner": "linear-svm", "tokenizer": ["words", "words:ngrams=2,min_n=2", "chars"]}


@pytest.mark.parametrize(
    "method",
    [
        {"learner": "linear-svm"},
        {"learner": "bayes", "selector": "chi2:k=12,over=per-category"},
        {"kernel": "rbf"},
        MIXED,
    ],
    ids=["linear", "per-category", "kernel", "mixed"],
)
def test_a_long_text_gets_the_weights_that_scoring_it_again_would_give(method, tickets):
    text = f"{FILLER} Password, please {FILLER} password parcel passwords' {FILLER} login"
    model = tm.train(tickets, **method)
    found = tm.explain(model, text, "account")
    words = {word["word"]: word for word in found["for"] + found["against"]}
    assert found["for"][0]["word"] in ("Password", "login")
    assert [text[a:b] for a, b in words["Password"]["spans"]] == ["Password", "password"]
    for word in ("Password", "login"):
        without = re.sub(rf"\b{word}\b", " ", text, flags=re.IGNORECASE)
        whole, less = model.scores([text, without])[:, 0]
        assert words[word]["weight"] == pytest.approx(whole - less, abs=1e-4)


def test_a_long_text_is_not_counted_again_for_each_word(tickets, monkeypatch):
    model, counted = tm.train(tickets, **MIXED), []
    text = " ".join([FILLER, *tickets.texts] * 20)
    count = extraction.count_terms

    def watched(tokenizer, texts):
        counted.extend(map(len, texts))
        return count(tokenizer, texts)

    monkeypatch.setattr(extraction, "count_terms", watched)
    model.predict(text)
    by_predict = sum(counted)
    counted.clear()
    assert tm.explain(model, text)["for"]
    assert len(text) <= sum(counted) < 3 * by_predict


def test_thai_is_explained_in_whole_syllables():
    texts = ["ขอคืนเงินค่าสินค้า", "ยังไม่ได้รับเงินคืน", "พัสดุยังไม่มาถึง", "ติดตามพัสดุไม่ได้"]
    model = tm.train(tm.Corpus(texts, ["billing"] * 2 + ["shipping"] * 2), learner="linear-svm")
    for repeats in (1, 2000):
        found = tm.explain(model, "ช่วยคืนเงินให้ด้วย" * repeats)
        assert found["category"] == "billing"
        assert {word["word"] for word in found["for"][:2]} == {"คืน", "เงิน"}


@pytest.mark.parametrize(
    "words", ["ของ ฉัน อยู่ ที่ ไหน", "ที่ อยู่ ไม่ ถูก ต้อง", "ผม อยาก ได้ เงิน คืน", "วัน ออก บิล", "ทำ อย่าง ไร"]
)
def test_thai_words_of_one_syllable_stay_whole(words):
    text = words.replace(" ", "")
    assert [text[start:end] for start, end in word_spans(text)] == words.split()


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


def test_vectors_have_no_words_to_explain(cli, tmp_path):
    (data := tmp_path / "a.svm").write_text("1 1:1\n2 2:1\n")
    tm.train(data, learner="bayes").save(tmp_path / "m.tm")
    result = cli("explain", tmp_path / "m.tm", data)
    assert (result.code, "holds vectors" in result.err) == (2, True)


@settings(max_examples=200)
@given(st.text(st.sampled_from("aab1 '’-$é\u0301_\n包😀\ud800")))
def test_the_quick_ways_for_long_texts_find_the_same_words(text):
    places = collections.defaultdict(list)
    for start, end in word_spans(text):
        places[text[start:end]].append((start, end))
    assert count_words(text) == {word: len(spans) for word, spans in places.items()}
    assert {word: list(find_word(text, word)) for word in places} == places
