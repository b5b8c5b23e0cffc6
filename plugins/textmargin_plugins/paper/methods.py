"""What the paper ran, and the figures that it published."""

import csv
from importlib import resources
from typing import Any, NamedTuple

import attrs

BASELINES = ("bayes", "rocchio", "c45", "knn")


@attrs.frozen
class PaperMethod:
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


class CorpusSizes(NamedTuple):
    train: int
    test: int
    categories: int


@attrs.frozen
class Design:
    """The paper's experiment on one corpus."""

    sizes: CorpusSizes
    degrees: tuple[str, ...]
    gammas: tuple[str, ...]
    term_counts: tuple[int | None, ...]
    best_baselines: tuple[PaperMethod, ...]
    sign_test: str

    def methods(self) -> dict[str, PaperMethod]:
        methods = dict(zip(BASELINES, self.best_baselines, strict=True))
        for family, option, values in (
            ("poly", "degree", self.degrees),
            ("rbf", "gamma", self.gammas),
        ):
            choices = {value: value for value in values} | {"combined": "|".join(values)}
            for name, candidates in choices.items():
                kernel = f"{family}:{option}={candidates}"
                methods[f"{family}-{name}"] = PaperMethod("svm:prune=1000", kernel)
        return methods

    def grid(self, baseline: str) -> list[PaperMethod]:
        learners = {
            "rocchio": [f"rocchio:beta={beta}" for beta in (0, 0.1, 0.25, 0.5, 1)],
            "knn": [f"knn:k={k}" for k in (1, 15, 30, 45, 60)],
        }.get(baseline, [baseline])
        return [
            PaperMethod(learner, terms=terms) for terms in self.term_counts for learner in learners
        ]


DESIGNS = {
    "reuters": Design(
        sizes=CorpusSizes(train=9603, test=3299, categories=90),
        degrees=("1", "2", "3", "4", "5"),
        gammas=("0.6", "0.8", "1.0", "1.2"),
        term_counts=(500, 1000, 2000, 5000, None),
        best_baselines=(
            PaperMethod("bayes"),
            PaperMethod("rocchio:beta=1", terms=1000),
            PaperMethod("c45", terms=1000),
            PaperMethod("knn:k=30", terms=1000),
        ),
        sign_test="RBF beats k-NN on 62 of 90 categories, with 20 ties",
    ),
    "ohsumed": Design(
        sizes=CorpusSizes(train=10_000, test=10_000, categories=23),
        degrees=("1", "2", "3", "4"),
        gammas=("0.6", "0.8", "1.0"),
        term_counts=(500, 1000, 2000, 5000, 10_000, None),
        best_baselines=(
            PaperMethod("bayes"),
            PaperMethod("rocchio:beta=1"),
            PaperMethod("c45", terms=500),
            PaperMethod("knn:k=45"),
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
