import sys

import numpy as np
import pytest
from scipy import sparse

from textmargin_plugins.executors.sizes import size_of


def test_a_matrix_counts_its_arrays_once():
    matrix = sparse.csr_array(np.ones((1000, 100), np.float32))
    assert size_of([matrix, matrix]) == pytest.approx(100_000 * (4 + 4), rel=0.02)


def test_a_large_vocabulary_is_judged_by_a_sample():
    terms = {f"term{number:06}": f"word{number:06}" for number in range(50_000)}
    expected = sys.getsizeof(terms) + 100_000 * sys.getsizeof("term000000")
    assert size_of(terms) == pytest.approx(expected, rel=0.01)
