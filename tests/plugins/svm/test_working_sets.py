import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from textmargin_plugins.svm import smo


@given(
    seed=st.integers(0, 10_000),
    documents=st.integers(2, 1000),
    size=st.sampled_from([2, 16, 64]),
    barred=st.sampled_from([0, 0.5, 0.99]),
    is_sorted=st.booleans(),
)
def test_a_working_set_has_the_worst_violators_of_each_side(
    seed, documents, size, barred, is_sorted
):
    rng = np.random.default_rng(seed)
    # Whole numbers, so that no two gradients share a bin.
    gradient = np.arange(documents, dtype=float)
    if not is_sorted:
        rng.shuffle(gradient)
    may_rise, may_fall = rng.random((2, documents)) >= barred
    may_rise[gradient.argmax()] = may_fall[gradient.argmin()] = True
    bars = smo.barriers(np.zeros(documents), -1.0 * may_fall, 1.0 * may_rise)
    scratch, members = (bars.copy(), np.empty(documents, np.uint32)), np.empty(size, np.int64)

    count = smo.select(gradient, bars, *smo.extremes(gradient, bars), *scratch, members, 0)

    ascending = np.argsort(gradient)
    rising = ascending[may_rise[ascending]][::-1][: size // 2]
    falling = ascending[may_fall[ascending]][: size - len(rising)]
    assert members[:count].tolist() == sorted({*rising, *falling})


def test_a_kept_member_takes_the_place_of_a_lesser_violator():
    gradient, members = np.arange(100.0), np.array([50, 0, 0, 0])
    bars = smo.barriers(np.zeros(100), -np.ones(100), np.ones(100))
    scratch = bars.copy(), np.empty(100, np.uint32)
    count = smo.select(gradient, bars, 99.0, 0.0, *scratch, members, 1)
    assert members[:count].tolist() == [0, 1, 50, 99]
