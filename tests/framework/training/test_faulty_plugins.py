"""A plugin that breaks its protocol is named, and its mistake goes no further."""

import attrs
import numpy as np
import pytest

import textmargin as tm


def made_of(name, **methods):
    return attrs.frozen(type(name, (), {key: staticmethod(x) for key, x in methods.items()}))()


def fitting(name, **methods):
    return made_of("Outer", fit=lambda *_: made_of(name, **methods))


def selector(chosen):
    return {"selector": made_of("Theirs", select=lambda *_: chosen)}


def scoring(scores):
    return {"learner": fitting("Theirs", scores=lambda vectors: scores(vectors.shape[0]))}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tokenizer": made_of("Theirs", tokens=lambda text: [1])}, "must give strings"),
        (selector([]), "kept no term"),
        (selector([-1]), "must give column numbers from 0"),
        (selector([True, False]), "must give column numbers from 0"),
        (selector([[0], [1]]), "or one for each category"),
        ({"weighting": fitting("Theirs", transform=lambda x: x[:, 1:])}, "changed the shape"),
        ({"kernel": made_of("Theirs", from_dots=lambda x, *_: x[:, 1:])}, "gave the shape"),
        ({"kernel": made_of("Theirs", text_block=lambda *_: [[1.0]])}, "gave the shape"),
        (scoring(lambda size: np.zeros((size, 2))), "gave the shape"),
        (scoring(lambda size: np.full((size, 3), np.nan)), "gave NaN"),
        ({"decision": fitting("Theirs", adjust=lambda x: x[:, :1])}, "changed the shape"),
    ],
)
def test_the_error_names_the_class(tickets, settings, message):
    with pytest.raises(tm.TextmarginError, match=f"Theirs.* {message}"):
        tm.train(tickets, **{"learner": "svm"} | settings).predict(tickets)


@pytest.mark.parametrize("memory", ["1GB", 1])
def test_a_kernels_own_error_ends_every_thread(tickets, memory):
    failing = made_of("Theirs", from_dots=lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tm.train(tickets, kernel=failing, jobs=3, memory=memory)
