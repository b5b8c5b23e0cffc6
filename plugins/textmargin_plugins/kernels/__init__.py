"""Measures of similarity between documents."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_kernels() -> dict[str, Any]:
    from textmargin_plugins.kernels.standard import RBF, Linear, Polynomial, Sigmoid
    from textmargin_plugins.kernels.subsequence import Subsequence

    on_vectors = {"linear": Linear, "poly": Polynomial, "rbf": RBF, "sigmoid": Sigmoid}
    return on_vectors | {"subsequence": Subsequence}


@textmargin.hookimpl
def textmargin_candidates() -> dict[str, dict[str, Any]]:
    return {"quadratic": {"summary": "A polynomial kernel of degree 2.", "kernel": "poly:degree=2"}}
