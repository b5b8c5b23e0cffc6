import collections
import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmargin_plugins.kernels.subsequence import Subsequence


def occurrences(text, length, decay):
    """The paper's feature vector: each subsequence, at decay to the power of what it spans."""
    weights = collections.Counter()
    for places in itertools.combinations(range(len(text)), length):
        weights["".join(text[place] for place in places)] += decay ** (places[-1] - places[0] + 1)
    return weights


def by_brute_force(left, right, length, decay):
    first, second = (occurrences(text, length, decay) for text in (left, right))
    norms = math.hypot(*first.values()) * math.hypot(*second.values())
    return sum(first[key] * second[key] for key in first) / norms if norms else 0.0


TEXTS = st.lists(st.text("abc中😀", max_size=9), min_size=1, max_size=4)


@given(left=TEXTS, right=TEXTS, length=st.integers(1, 4), decay=st.sampled_from([0.05, 0.5, 1]))
def test_it_equals_a_count_of_every_subsequence(left, right, length, decay):
    expected = [[by_brute_force(s, t, length, decay) for t in right] for s in left]
    values = Subsequence(length, decay).text_block(left, right)
    np.testing.assert_allclose(values, expected, rtol=1e-5, atol=1e-12)


def test_many_texts_of_mixed_lengths_keep_their_places():
    rng = random.Random(0)
    texts = ["".join(rng.choices("ab\0", k=rng.randrange(8))) for _ in range(150)]
    expected = [[by_brute_force(s, t, 2, 0.7) for t in texts] for s in texts[:3]]
    values = Subsequence(2, 0.7).text_block(texts, texts)
    np.testing.assert_allclose([values[:3], values.T[:3]], [expected] * 2, rtol=1e-5)


@pytest.mark.parametrize("decay", [0.2, 0.5, 0.9])
def test_the_papers_cat_car_bat_and_bar(decay):
    near = 1 / (2 + decay**2)
    values = Subsequence(2, decay).text_block(["cat"], ["cat", "car", "bat", "bar"])
    assert values[0] == pytest.approx([1, near, near, 0])


def test_the_papers_two_sentences():
    sides = ["science is organized knowledge"], ["wisdom is organized life"]
    values = [Subsequence(length, 0.5).text_block(*sides)[0, 0] for length in range(2, 7)]
    assert values == pytest.approx([0.580, 0.478, 0.439, 0.406, 0.370], abs=1e-3)


def test_case_spacing_and_the_end_of_a_long_text_are_ignored():
    kernel = Subsequence(3, max_characters=11)
    values = kernel.text_block(["late parcel"], [" LATE\n\tParcel", "late parcel, again", "late"])
    assert values[0, :2] == pytest.approx(1) and values[0, 2] < 0.9


def test_the_largest_counts_do_not_overflow():
    values = Subsequence(20, 1).text_block(["a" * 1000], ["a" * 1000, "a" * 30, "\ud800" * 30])
    assert values[0] == pytest.approx([1, 1, 0])


def test_no_texts():
    assert Subsequence().text_block([], ["text"]).shape == (0, 1)
    assert Subsequence().text_block(["text"], []).shape == (1, 0)
