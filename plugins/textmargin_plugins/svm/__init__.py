"""Support vector machines."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_learners() -> dict[str, Any]:
    from textmargin_plugins.svm.kernel_svm import KernelSVM
    from textmargin_plugins.svm.linear_svm import LinearSVM
    from textmargin_plugins.svm.tree.learner import LabelTree

    return {"svm": KernelSVM, "linear-svm": LinearSVM, "label-tree": LabelTree}
