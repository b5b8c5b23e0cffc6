"""One text goes through plain arrays, which no plugin sees unless it asks for them."""

import attrs
import numpy as np
import pytest
from scipy import sparse

import textmargin as tm


def checked(matrix):
    assert type(matrix) is sparse.csr_array
    matrix.check_format(full_check=True)
    return matrix


@attrs.frozen
class Roots:
    def fit(self, statistics):
        return self

    def transform(self, counts):
        return checked(counts).sqrt()


@attrs.frozen(eq=False)
class Sums:
    coefficients: np.ndarray | None = None

    def fit(self, problem, context):
        return Sums((problem.vectors.T @ problem.targets).toarray())

    def scores(self, vectors):
        return checked(vectors) @ self.coefficients


@pytest.mark.parametrize("weighting", ["tfidf:sublinear=true", "bm25", "binary", "tf", Roots()])
@pytest.mark.parametrize("tokenizer", ["words", ["words", "chars"]])
@pytest.mark.parametrize("selector", [None, "df:k=20"])
def test_one_text_scores_as_in_a_batch(weighting, tokenizer, selector, tickets):
    method = {"weighting": weighting, "tokenizer": tokenizer, "selector": selector}
    model = tm.train(tickets, learner=Sums(), folds=0, **method)
    texts = [*tickets.texts[:5], "", "qzxv"]
    alone = np.vstack([model.scores([text]) for text in texts])
    assert alone == pytest.approx(model.scores(texts), rel=1e-5)
