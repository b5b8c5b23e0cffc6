import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import textmargin as tm
from textmargin_plugins.tokenizers.chars import Chars

TEXTS = st.text("ab \0é字\U0001f600", max_size=12)


@given(st.lists(TEXTS, max_size=4), TEXTS | st.text(), st.integers(1, 3), st.integers(0, 3))
def test_the_finder_gives_the_columns_of_the_tokens(known, text, shortest, more):
    chars = Chars(shortest + more, shortest)
    terms = sorted({term for each in known for term in chars.tokens(each)})
    expected = [terms.index(term) if term in terms else -1 for term in chars.tokens(text)]
    assert sorted(chars.column_finder(terms)(text)) == sorted(expected)


def test_n_grams_too_long_for_a_number_have_no_finder():
    assert Chars(30).column_finder(["abcd"]) is None


def test_one_text_scores_as_in_a_batch_before_and_after_the_index_is_built(tickets):
    model = tm.train(tickets, learner="linear-svm", tokenizer=["words", "chars"])
    texts = [*tickets.texts, "", "x", "Ünknown 字"] * 3
    alone = np.vstack([model.scores(text) for text in texts])
    assert "_finder" in vars(model._first.featurizer.extractors[1])
    assert np.array_equal(alone, model.scores(texts))
