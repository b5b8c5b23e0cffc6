"""The texts here are model-written. The Arabic script's pairs follow Lucene's documented rules."""

import pickle

import pytest
import Stemmer

import textmargin as tm
from textmargin.model import container
from textmargin.sklearn import TextVectorizer
from textmargin_plugins.tokenizers.chars import Chars
from textmargin_plugins.tokenizers.porter import Porter
from textmargin_plugins.tokenizers.words import Words

STEMMING = [Words(language) for language in ("english", "arabic", "persian", "turkish")]
VARIANTS = {
    "احمد": ["أحمد", "إحمد", "آحمد", "ٱحمد", "ا\u0654حمد"],
    "كيك": ["کیک", "کيك", "كىك", "كےك", "ﻛﻴﻚ"],
    "فاتوره": ["فاتورة", "فَاتُورَة", "فاتورةٌ"],
    "خانه": ["خانۀ", "خانه\u0654", "خانہ"],
    "شحن": ["شـــحن", "شَّحْن", "شحن ـــ"],
    "ميروم": ["می\u200cروم", "میروم"],
    "2024": ["٢٠٢٤", "۲۰۲۴"],
    "iptal": ["İPTAL", "IPTAL", "İptal", "I\u0307ptal"],
    "işik": ["IŞIK", "ışık", "Işık"],
    "kizlar": ["KIZLAR", "kızlar"],
}


@pytest.mark.parametrize(("usual", "others"), VARIANTS.items())
def test_variants_give_the_same_terms(usual, others):
    assert Words(None).tokens(" ".join(others)) == [usual] * len(others)
    for tokenizer in (*STEMMING, Porter(), Chars()):
        assert all(tokenizer.tokens(other) == tokenizer.tokens(usual) for other in others)
        assert set(tokenizer.count(others).terms) == set(tokenizer.tokens(usual))


def test_other_letters_stay_apart():
    words = ["پدر", "بدر", "گل", "كل", "سؤال", "şu", "su", "żal", "zal", "किताब", "好"]
    assert Words(None).tokens(" ".join(words)) == words


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("turkish", "kız kızlar KIZLARIN kızımız kızdan"),
        ("turkish", "kitap kitapları kitabı KİTAPLARIMIZ"),
        ("turkish", "sipariş siparişler SİPARİŞLERİM"),
        ("arabic", "فاتورة الفاتورة بالفاتوره"),
        ("persian", "کتاب کتاب\u200cها كتابهاي"),
    ],
)
def test_stemmers_still_know_their_endings(language, forms):
    assert len(set(Words(language).tokens(forms))) == 1


def test_turkish_stems_are_those_of_the_words_as_they_are_rightly_spelt():
    words = "takvim takvimler takvimlerimiz kırmızılar alıyorum ödemelerim hesabımı yapıldı ılıktı"
    stems = Stemmer.Stemmer("turkish").stemWords(words.split())
    assert Words("turkish").tokens(words.upper()) == [stem.replace("ı", "i") for stem in stems]


def test_a_term_is_shown_as_people_write_it():
    names = TextVectorizer("words").fit(["ışık کیک"] * 3).get_feature_names_out()
    assert sorted(names) == ["ışık", "کیک"]


@pytest.mark.parametrize("tokenizer", ["words", "chars"])
def test_only_new_models_fold(tokenizer, tmp_path, monkeypatch):
    labels = ["cake", "bill", "shipping", "cancel"]
    written, asked = ["كيك", "فَاتُورَة", "شـــحن", "İPTAL"], ["کیک", "فاتورة", "شحن", "iptal"]
    corpus = tm.Corpus(written * 3, labels * 3)
    tm.train(corpus, tokenizer=tokenizer, learner="bayes").save(tmp_path / "new.tm")
    assert tm.load(tmp_path / "new.tm").predict(asked) == [[label] for label in labels]

    old = tm.train(corpus, tokenizer=f"{tokenizer}:fold=false", learner="bayes")
    options_of = container.options_of
    monkeypatch.setattr(
        container, "options_of", lambda x: {k: v for k, v in options_of(x).items() if k != "fold"}
    )
    old.save(tmp_path / "old.tm")
    assert b'"fold"' not in (tmp_path / "old.tm").read_bytes()
    texts = written + asked
    assert tm.load(tmp_path / "old.tm").scores(texts) == pytest.approx(old.scores(texts))


@pytest.mark.parametrize("name", ["first-auto", "second-auto", "first-rocchio"])
def test_released_pickles_do_not_fold(name, request):
    path = request.config.rootpath / f"tests/released/pickles/{name}.pickle"
    blocks = pickle.loads(path.read_bytes()).model_.config.features
    assert {block.tokenizer.fold for block in blocks} == {False}
