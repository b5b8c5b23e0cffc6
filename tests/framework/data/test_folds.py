import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import textmargin as tm
from textmargin.data.folds import Splitting, as_folds, stratified_folds


def targets_for(size):
    return sparse.csr_array(np.eye(3, dtype=bool)[np.arange(size) % 3])


def spans(values, folds):
    return {len(set(folds[values == value])) for value in set(values)}


def test_different_texts_are_dealt_as_by_category():
    folds = Splitting().folds(targets_for(50), np.arange(1, 51), 5, seed=3)
    assert folds.tolist() == stratified_folds(targets_for(50), 5, seed=3).tolist()


@given(st.lists(st.integers(1, 12), min_size=6, max_size=60), st.integers(2, 5), st.data())
def test_copies_share_a_fold_however_the_folds_are_decided(texts, n_folds, data):
    prints = np.array(texts)
    other = np.array(
        data.draw(st.lists(st.integers(0, 6), min_size=len(texts), max_size=len(texts)))
    )
    for splitting in (Splitting(), Splitting(groups=other), Splitting(times=other)):
        folds = splitting.folds(targets_for(len(texts)), prints, n_folds, 0)
        assert spans(prints, folds) == {1}
        assert set(folds) == set(range(folds.max() + 1)) and folds.max() < n_folds


@given(st.lists(st.integers(0, 9), min_size=6, max_size=60), st.integers(2, 5))
def test_a_group_is_never_split_and_periods_follow_each_other(values, n_folds):
    values, arguments = np.array(values), (targets_for(len(values)), np.arange(1, len(values) + 1))
    by_group = Splitting(groups=values).folds(*arguments, n_folds, 0)
    assert spans(values, by_group) == {1}
    assert by_group.max() + 1 == min(n_folds, len(set(values)))
    by_time = Splitting(times=values).folds(*arguments, n_folds, 0)
    assert spans(values, by_time) == {1} and (np.diff(by_time[np.argsort(values)]) >= 0).all()
    assert by_time.max() > 0 or len(set(values)) == 1


def test_own_folds_come_as_numbers_or_as_scikit_learns_pairs():
    from sklearn.model_selection import KFold, TimeSeriesSplit

    assert as_folds(KFold(3).split(range(6)), 6).tolist() == [0, 0, 1, 1, 2, 2]
    assert as_folds([-1, 0, 0, 4], 4).tolist() == [-1, 0, 0, 4]
    with pytest.raises(tm.ConfigError, match="time_column"):
        as_folds(TimeSeriesSplit(2).split(range(6)), 6)
    with pytest.raises(tm.ConfigError, match="each of the 6"):
        as_folds([0, 1], 6)
