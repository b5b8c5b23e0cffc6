import numpy as np
from scipy import sparse

import textmargin as tm
from textmargin.data.copies import fingerprints
from textmargin.training.vector_prints import vector_fingerprints


def test_compiled_fingerprints_are_the_plain_ones():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(300, 400)) * (rng.random((300, 400)) < 0.2)
    dense[[0, 7, -1]] = 0
    corpus = tm.Corpus(sparse.csr_array(dense))
    assert vector_fingerprints(corpus.vectors).tolist() == fingerprints(corpus).tolist()
