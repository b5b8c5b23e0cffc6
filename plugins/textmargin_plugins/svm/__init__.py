"""Support vector machines."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_learners() -> dict[str, Any]:
    from textmargin_plugins.svm.kernel_svm import KernelSVM
    from textmargin_plugins.svm.linear_svm import LinearSVM

    return {"svm": KernelSVM, "linear-svm": LinearSVM}
