"""The learners that the paper compares support vector machines with."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_learners() -> dict[str, Any]:
    from textmargin_plugins.baselines.bayes import NaiveBayes
    from textmargin_plugins.baselines.c45.learner import C45
    from textmargin_plugins.baselines.knn import NearestNeighbours
    from textmargin_plugins.baselines.rocchio import Rocchio

    return {"bayes": NaiveBayes, "rocchio": Rocchio, "knn": NearestNeighbours, "c45": C45}
