"""Define a kernel in place, check it, and use it on a rule that no linear model can learn."""

import itertools

import attrs
import numpy as np

import textmargin as tm
from textmargin.testing import check_component


@attrs.frozen
class ArcCosine:
    """The kernel of an infinitely wide layer of rectified linear units."""

    def from_dots(self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray) -> np.ndarray:
        lengths = np.sqrt(left_sq * right_sq)
        angle = np.arccos(np.clip(dots / np.maximum(lengths, 1e-12), -1, 1))
        return lengths * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi


check_component("kernel", ArcCosine)
registry = tm.Registry.discover()
registry.add("kernel", "arc-cosine", ArcCosine)

# "never" turns the verdict round, so no word means anything alone.
things = ["food", "service", "music", "coffee", "view", "wine", "staff", "room"]
reviews = list(itertools.product(things, ["always", "never"], ["good", "bad"]))
corpus = tm.Corpus(
    [f"the {thing} is {when} {verdict}" for thing, when, verdict in reviews],
    ["praise" if (when == "always") == (how == "good") else "blame" for _, when, how in reviews],
)
train = corpus.subset(range(24))
test = corpus.subset(range(24, 32))
for kernel in ("linear", "arc-cosine"):
    model = tm.train(train, learner="svm:C=1000", kernel=kernel, registry=registry)
    print(f"{kernel}: accuracy {tm.evaluate(model, test)['accuracy']:.0%}")
