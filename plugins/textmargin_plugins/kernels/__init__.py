"""Measures of similarity between vectors."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_kernels() -> dict[str, Any]:
    from textmargin_plugins.kernels.standard import RBF, Linear, Polynomial, Sigmoid

    return {"linear": Linear, "poly": Polynomial, "rbf": RBF, "sigmoid": Sigmoid}
