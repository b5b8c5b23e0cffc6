"""What the estimators share in taking `X`."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.data.corpus import Corpus
from textmargin.data.judgements import Judgements
from textmargin.data.label_forms import as_labels
from textmargin.errors import DataError, TextmarginError


@contextlib.contextmanager
def as_data_errors() -> Iterator[None]:
    try:
        yield
    except TextmarginError:
        raise
    except ValueError as error:
        raise DataError(str(error)) from error


def text_corpus(X: Any) -> Corpus:
    if getattr(X, "ndim", 1) == 2:
        if sparse.issparse(X) or X.shape[1] != 1:
            raise DataError(f"X must be texts or one column of them, not of the shape {X.shape}")
        X = np.asarray(X, object)[:, 0]
    return Corpus(X)


def with_labels(corpus: Corpus, labels: list[list[str]], classes: list[str]) -> Corpus:
    """In scikit-learn every row is labelled, and classes that differ only in case are still two."""
    if not all(map(str.strip, classes)):  # a blank is no category
        labels = list(map(as_labels, labels))
    return corpus.with_judgements(Judgements.of_classes(labels, classes))


def takes_texts(tags: Any) -> Any:
    tags.input_tags.string = True
    tags.input_tags.two_d_array = False
    return tags
