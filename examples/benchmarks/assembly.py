"""Counts the packed arithmetic in each hot loop's machine code, on x86-64."""

import re
from collections.abc import Iterator

import numba
import numpy as np
from harness import Row

import textmargin as tm
from textmargin_plugins.svm import descent, rounds, smo

_PACKED = re.compile(
    r"^\s*(v(?:f\w+|add|sub|mul|div|max|min)p[sd]|vpm(?:ax|in)sq|vpcmpgtq)\s.*%[yz]mm", re.M
)


def vectorisation() -> Iterator[Row]:
    corpus = tm.Corpus(np.eye(4), list("abcd"))
    for learner in ("svm", "linear-svm"):
        tm.train(corpus, learner=learner)
    steps = smo.extremes, smo.select, smo.optimise, smo.update_gradient
    for function in (rounds.run, *steps, descent._epoch):  # the first loads the steps
        # Code from numba's cache cannot be inspected, so it is compiled again.
        fresh = numba.jit(function.signatures[0], **function.targetoptions)(function.py_func)
        found = _PACKED.findall(fresh.inspect_asm(fresh.signatures[0]))
        if not found:
            raise RuntimeError(f"{function.__name__} is not vectorised")
        yield {
            "loop": function.__name__,
            "packed": len(found),
            "kinds": " ".join(sorted(set(found))),
        }
