import unicodedata
from collections import Counter

import attrs
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

import textmargin as tm
from textmargin.data.counts import SharedTexts
from textmargin.sklearn import TextVectorizer
from textmargin.training import partitions
from textmargin_plugins.tokenizers import streams, word_terms
from textmargin_plugins.tokenizers.chars import Chars
from textmargin_plugins.tokenizers.porter import Porter
from textmargin_plugins.tokenizers.words import Words

PLAIN = Words(stem=None)


@pytest.mark.parametrize(
    ("tokenizer", "text", "expected"),
    [
        (PLAIN, "किताब पानी", ["किताब", "पानी"]),
        (PLAIN, "Straße’s—END_2", ["strasse", "s", "end", "2"]),
        (PLAIN, "好吃,ok😀", ["好", "好吃", "吃", "ok", "😀"]),
        (PLAIN, "one\r\ntwo\u2028three\xa0hy\xadphen", ["one", "two", "three", "hyphen"]),
        (Words("german"), "Häuser", ["haus"]),
        (Words(ngrams=2), "Cards arrived", ["card", "arriv", "card arriv"]),
        (Words(digits=False, stop_words=True), "the b2b oil 7", ["oil"]),
        (Porter(), "interest was rising", ["interest", "rise"]),
        (Porter(), "caresses ponies relational", ["caress", "poni", "relat"]),
        (Chars(3, 3), "Ab\nc", [" ab", "ab ", "b c", " c "]),
    ],
)
def test_tokens(tokenizer, text, expected):
    assert tokenizer.tokens(text) == expected


@pytest.mark.parametrize("tokenizer", [PLAIN, Porter(), Chars()])
def test_composed_and_decomposed_letters_give_one_term(tokenizer):
    composed, decomposed = (unicodedata.normalize(form, "Café") for form in ("NFC", "NFD"))
    assert tokenizer.tokens(composed) == tokenizer.tokens(decomposed) != []


@pytest.mark.parametrize("tokenizer", [Words(), Porter()])
def test_stemmers_never_raise(tokenizer):
    assert len(tokenizer.tokens(f"ued {'y' * 3000} {'y' * 3000}ing {'y' * 60}ed")) == 4


PIECES = [
    "a",
    "B",
    "the",
    "Rising",
    "international",
    "internationale",
    " ",
    "\n",
    ".",
    "é",
    "好",
    "7",
]
TEXTS = st.lists(st.text(max_size=20) | st.lists(st.sampled_from(PIECES)).map("".join), max_size=6)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    "tokenizer", [Words(), Words(ngrams=3, min_n=2, stop_words=True), Porter(), Chars(3, 1)]
)
@given(texts=TEXTS)
def test_counting_in_bulk_equals_counting_tokens(tokenizer, compiled, texts, monkeypatch):
    monkeypatch.setattr(streams, "_compile_for", lambda size: compiled)
    counts = tokenizer.count(texts)
    assert len(set(counts.terms)) == len(counts.terms)
    rows = [{counts.terms[c]: n for c, n in enumerate(row) if n} for row in counts.matrix.toarray()]
    assert rows == [Counter(tokenizer.tokens(text)) for text in texts]


def test_compiled_tables_grow(monkeypatch):
    monkeypatch.setattr(streams, "_compile_for", lambda size: True)
    words = [f"{'w' * (number % 12)}{number}" for number in range(20_000)]
    counts = Words(None, ngrams=2).count([" ".join(words)] * 2)
    assert len(counts.terms) == 39_999
    assert set(words) < set(counts.terms)
    assert (counts.matrix.toarray() == 1).all()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["arrived"] * 4 + ["arrives " * 9] * 3, {"arriv": "arrived"}),
        (["arrives", "arrived"] * 3, {"arriv": "arrived"}),
        (["arrived " * 9, "arrived", "arrives", "arriving"], {}),
        (["arrived “arrived” arrived…", "arrived"], {}),
        (["Arrived", "“arrived”", "late—arrived"], {"arriv": "arrived"}),
        (["card"] * 4 + ["cards"] * 3, {}),
    ],
)
def test_a_stem_is_spelt_as_the_word_of_most_documents_if_three_have_it(texts, expected):
    assert Words().count(texts).spellings == Words(ngrams=2).count(texts).spellings == expected


@attrs.frozen
class Truncating:
    """A plugin's tokenizer, which gives spellings with no thought of their rarity."""

    def tokens(self, text):
        return [word[:5] for word in text.split()]

    def count(self, texts):
        spellings = {word[:5]: word for text in texts for word in text.split()}
        return attrs.evolve(
            PLAIN.count([" ".join(self.tokens(x)) for x in texts]), spellings=spellings
        )


@pytest.mark.parametrize("part_size", [1, 2, 100])
@pytest.mark.parametrize("tokenizer", [Words(), Truncating()])
def test_no_rare_spelling_is_shown_however_the_texts_are_split(tokenizer, part_size, monkeypatch):
    monkeypatch.setattr(partitions, "PART_SIZE", part_size)
    texts = ["arrived hutchings", "arrived hutching", "arrived hutched", "hutchings"]
    names = TextVectorizer(tokenizer).fit(texts).get_feature_names_out()
    assert sorted(names) == ["arrived", "hutch"]


@pytest.mark.parametrize(
    ("texts", "tokenizer", "cause"),
    [
        (["x 7", "y 9"], "porter", "min_df=3 removed"),
        (
            ["the 7", "of 9"],
            "words:digits=false,stop_words=true",
            "stop_words=true and digits=false",
        ),
        (["7", "9"], "words:digits=false,stop_words=true", ", digits=false removed"),
        (["x", "y"], "words:ngrams=2,min_n=2", "2 words that min_n"),
        (["", " "], "words", "every text is empty"),
    ],
)
def test_an_empty_vocabulary_names_the_filter(texts, tokenizer, cause):
    with pytest.raises(tm.DataError, match=cause):
        tm.train(tm.Corpus(texts, ["a", "b"]), tokenizer=tokenizer, learner="linear-svm")


def test_stems_of_an_older_library_are_noticed():
    # As PyStemmer 2.2 stemmed them; Dutch has had another algorithm since 3.0.
    stored = {"licham": "lichamen", "boek": "boeken", "betal": "betalingen"}
    assert Words("dutch").changed_stems(stored) == ["licham", "betal"]
    assert Porter().changed_stems({"poni": "ponies", "cats": "cats"}) == ["cats"]


def test_a_large_vocabulary_is_sampled_from_end_to_end():
    stored = {f"w{number}cat": f"w{number}cats" for number in range(50_000)}
    stored |= {f"stale{number}": "cats" for number in range(100)}
    changed = Words().changed_stems(stored)
    assert changed and all(stem.startswith("stale") for stem in changed)


@given(st.lists(st.text(), max_size=5))
def test_an_unchanged_library_changes_no_stem(texts):
    texts += ["Running ponies 3s, l'été İSTANBUL'da häuser книгами ΟΔΟΣ الكتاب किताबें 東京 s ies"]
    tokenizers = [Words(language, ngrams=2) for language in (None, *Stemmer.algorithms())]
    for tokenizer in (*tokenizers, Porter(), Words(stop_words=True, digits=False)):
        assert tokenizer.changed_stems(tokenizer.count(texts * 3).spellings) == []


def test_tokenizers_that_share_their_work_count_as_they_do_alone(monkeypatch):
    texts = ["The runners ran 2 races", "", "Running, the 外卖 runner", "يٰ ran the races ran"]
    specs = ["words", "words:ngrams=2,min_n=2", "words:stem=none", "words:digits=false", "porter"]
    specs += ["words:stop_words=true", "words:fold=false", "chars", "chars:fold=false,ngrams=2"]
    tokenizers = [tm.Registry.discover().build("tokenizer", spec) for spec in specs]
    alone, shared, splits = [each.count(texts) for each in tokenizers], SharedTexts(texts), []
    split = streams.chunk_stream
    monkeypatch.setattr(word_terms, "chunk_stream", lambda x: splits.append(x) or split(x))
    for tokenizer, expected in zip(tokenizers, alone, strict=True):
        counts = tokenizer.count(shared)
        assert counts.terms == expected.terms
        assert (counts.matrix != expected.matrix).nnz == 0
    assert len(splits) == 1
