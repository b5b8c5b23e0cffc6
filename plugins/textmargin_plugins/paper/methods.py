"""What the paper ran, and the figures that it published."""

import csv
from importlib import resources
from typing import Any

import attrs

BASELINES = ("bayes", "rocchio", "c45", "knn")


@attrs.frozen
class Method:
    learner: str
    kernel: str | None = None
    terms: int | None = None
    """How many of the best terms by information gain; None for all."""

    @property
    def selector(self) -> str | None:
        return None if self.terms is None else f"ig:k={self.terms}"

    @property
    def weighting(self) -> str:
        return "tf:normalize=false" if self.learner == "bayes" else "tfidf"

    @property
    def evaluator(self) -> str:
        # Cosines with different prototypes do not compare.
        return f"breakeven:proportional={self.learner.startswith('rocchio')}"

    def __str__(self) -> str:
        terms = "all terms" if self.terms is None else f"{self.terms:,} terms"
        return ", ".join(filter(None, [self.learner, self.kernel, terms]))


@attrs.frozen
class Design:
    """The paper's experiment on one corpus."""

    sizes: tuple[int, int, int]
    """Training documents, test documents and categories."""
    degrees: tuple[str, ...]
    gammas: tuple[str, ...]
    term_counts: tuple[int | None, ...]
    best_baselines: tuple[Method, ...]
    sign_test: str

    def methods(self) -> dict[str, Method]:
        methods = dict(zip(BASELINES, self.best_baselines, strict=True))
        for family, option, values in (
            ("poly", "degree", self.degrees),
            ("rbf", "gamma", self.gammas),
        ):
            for name, candidates in [*((x, x) for x in values), ("combined", "|".join(values))]:
                kernel = f"{family}:{option}={candidates}"
                methods[f"{family}-{name}"] = Method("svm:prune=1000", kernel)
        return methods

    def grid(self, baseline: str) -> list[Method]:
        learners = {
            "rocchio": [f"rocchio:beta={beta}" for beta in (0, 0.1, 0.25, 0.5, 1)],
            "knn": [f"knn:k={k}" for k in (1, 15, 30, 45, 60)],
        }.get(baseline, [baseline])
        return [Method(learner, terms=terms) for terms in self.term_counts for learner in learners]


DESIGNS = {
    "reuters": Design(
        sizes=(9603, 3299, 90),
        degrees=("1", "2", "3", "4", "5"),
        gammas=("0.6", "0.8", "1.0", "1.2"),
        term_counts=(500, 1000, 2000, 5000, None),
        best_baselines=(
            Method("bayes"),
            Method("rocchio:beta=1", terms=1000),
            Method("c45", terms=1000),
            Method("knn:k=30", terms=1000),
        ),
        sign_test="RBF beats k-NN on 62 of 90 categories, with 20 ties",
    ),
    "ohsumed": Design(
        sizes=(10_000, 10_000, 23),
        degrees=("1", "2", "3", "4"),
        gammas=("0.6", "0.8", "1.0"),
        term_counts=(500, 1000, 2000, 5000, 10_000, None),
        best_baselines=(
            Method("bayes"),
            Method("rocchio:beta=1"),
            Method("c45", terms=500),
            Method("knn:k=45"),
        ),
        sign_test="RBF beats k-NN on all 23 categories",
    ),
}


def published(corpus: str) -> dict[str, dict[str, Any]]:
    """The paper's breakevens as fractions, in the shape of `reproduce`'s results."""
    figures: dict[str, dict[str, Any]] = {}
    table = resources.files("textmargin_plugins.paper").joinpath("published.csv")
    for row in csv.DictReader(table.read_text("utf-8").splitlines()):
        if row["corpus"] == corpus:
            method = figures.setdefault(row["method"], {"micro": None, "categories": {}})
            place = method if row["category"] == "micro" else method["categories"]
            place[row["category"]] = round(float(row["breakeven"]) / 100, 3)
    return figures
