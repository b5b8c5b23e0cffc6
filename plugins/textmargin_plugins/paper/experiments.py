"""Running the paper's experiments."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

import textmargin as tm
from textmargin.protocols import progress
from textmargin_plugins.paper import corpora
from textmargin_plugins.paper.methods import (
    BASELINES,
    DESIGNS,
    CorpusSizes,
    Design,
    PaperMethod,
    published,
)

# The category of the paper's figure 2, and the ranks at which its bands of terms are cut.
_BAND_CATEGORY = "acq"
_BAND_EDGES = (0, 200, 500, 1000, 2000, 4000)
# The method that the sign tests compare with each baseline.
_CHAMPION = "rbf-combined"
_BAYES_ON_COUNTS: dict[str, Any] = {"learner": "bayes", "weighting": "tf:normalize=false"}


@attrs.frozen(eq=False)
class CountedCorpus:
    """Both sides of a corpus as term counts, so that the texts are split and stemmed only once."""

    train: tm.Corpus
    test: tm.Corpus
    terms: int
    running: Mapping[str, Any]

    @classmethod
    def of(cls, train: tm.Corpus, test: tm.Corpus, **running: Any) -> "CountedCorpus":
        counter = tm.train(train, tokenizer="porter", **_BAYES_ON_COUNTS, **running)
        sides = [tm.Corpus(counter.vectors(side), side.labels, side.ids) for side in (train, test)]
        return cls(sides[0], sides[1], counter.info()["terms"], running)

    def run(self, method: PaperMethod) -> tm.Evaluation:
        model = tm.train(
            self.train,
            selector=method.selector,
            weighting=method.weighting,
            learner=method.learner,
            kernel=method.kernel,
            **self.running,
        )
        return tm.evaluate(model, self.test, evaluators=method.evaluator, jobs=self.running["jobs"])

    def bands(self, category: str) -> dict[str, Any]:
        """The paper's figure 2: naive Bayes on ever worse bands of terms, by information gain."""
        train, test = (
            tm.Corpus(side.vectors, [set(labels) & {category} for labels in side.labels])
            for side in (self.train, self.test)
        )
        edges = [*(edge for edge in _BAND_EDGES if edge < self.terms), self.terms]
        bands = []
        for skipped, last in itertools.pairwise(edges):
            selector = f"ig:skip={skipped},k={last - skipped}"
            model = tm.train(train, selector=selector, **_BAYES_ON_COUNTS, **self.running)
            evaluation = tm.evaluate(model, test, evaluators="curves:points=50")
            bands.append(
                {
                    "ranks": [skipped + 1, last],
                    "breakeven": evaluation["micro"]["breakeven"],
                    "recall": evaluation["curves"]["recall"],
                    "precision": evaluation["curves"]["micro"],
                }
            )
        chance = sum(map(bool, test.labels)) / len(test)
        return {"category": category, "chance": chance, "bands": bands}


def reproduce(
    corpus: str,
    data: Path | None,
    only: Sequence[str] | None,
    sweep: bool,
    jobs: int | None,
    memory: str | None,
) -> tuple[dict[str, Any], dict[str, tm.Evaluation]]:
    """The command's JSON, and each method's evaluation."""
    design = DESIGNS[corpus]
    candidates = {
        name: design.grid(name) if sweep and name in BASELINES else [method]
        for name, method in _chosen(design.methods(), only).items()
    }
    train, test = corpora.reuters(data) if corpus == "reuters" else corpora.ohsumed(data)
    counted = CountedCorpus.of(
        train, test, jobs=jobs, memory=memory, registry=tm.Registry.discover()
    )
    evaluations = {}
    results: dict[str, dict[str, Any]] = {}
    grids: dict[str, list[dict[str, Any]]] = {name: [] for name in candidates}
    with progress(f"reproducing {corpus}", sum(map(len, candidates.values()))) as advance:
        for name, methods in candidates.items():
            for method in methods:
                evaluation = counted.run(method)
                micro = evaluation["micro"]["breakeven"]
                grids[name].append(
                    {"learner": method.learner, "terms": method.terms, "micro": micro}
                )
                if name not in results or micro > results[name]["micro"]:
                    evaluations[name] = evaluation
                    results[name] = _result(method, evaluation)
                advance(1)
    sizes = CorpusSizes(len(train), len(test), len(train.categories))
    in_paper = published(corpus)
    result = {
        "corpus": corpus,
        "train": sizes.train,
        "test": sizes.test,
        "categories": sizes.categories,
        "terms": counted.terms,
        "results": results,
        "published": {name: in_paper[name] for name in results},
        "sign_test": _sign_tests(results),
    }
    if sweep:
        result["sweep"] = {name: grid for name, grid in grids.items() if name in BASELINES}
    if corpus == "reuters" and (sweep or only is None) and _BAND_CATEGORY in train.categories:
        result["few_irrelevant"] = counted.bands(_BAND_CATEGORY)
    return result | {"notes": _notes(result, design, sizes)}, evaluations


def _chosen(methods: dict[str, PaperMethod], only: Sequence[str] | None) -> dict[str, PaperMethod]:
    for name in only or ():
        if name not in methods:
            raise tm.ConfigError(f"unknown method '{name}'. Valid: {', '.join(methods)}")
    return {name: method for name, method in methods.items() if only is None or name in only}


def _result(method: PaperMethod, evaluation: tm.Evaluation) -> dict[str, Any]:
    return {
        "micro": evaluation["micro"]["breakeven"],
        "categories": {name: row["breakeven"] for name, row in evaluation["categories"].items()},
        "settings": str(method),
    }


def _sign_tests(results: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The combined RBF against each baseline."""
    return {
        name: tm.sign_test(results[_CHAMPION]["categories"], results[name]["categories"])
        for name in BASELINES
        if name in results and _CHAMPION in results
    }


def _notes(result: Mapping[str, Any], design: Design, sizes: CorpusSizes) -> list[str]:
    notes = []
    if sizes != design.sizes:
        notes.append(
            f"This copy differs from the paper's: it has {sizes.train:,} training documents, "
            f"{sizes.test:,} test documents and {sizes.categories} categories, where the paper had "
            f"{design.sizes.train:,}, {design.sizes.test:,} and {design.sizes.categories}."
        )
        if result["corpus"] == "ohsumed":
            notes[-1] += (
                " It lacks the abstracts that have no disease category. With fewer negatives the "
                "task is easier, so most figures come out 1 to 5 points above the paper's."
            )
    if result.get("sweep"):
        notes.append(
            "As in the paper, each baseline is shown at the settings that did best on the test "
            "set, which flatters it."
        )
    elif any(name in result["results"] for name in BASELINES):
        notes.append(
            "The baselines have the settings that the paper found best on its test set, which "
            "flatters them. --sweep tries its whole grid."
        )
    if "rocchio" in result["results"]:
        notes.append("Rocchio's micro-average uses proportional assignment, as in the paper.")
    if any(name.endswith("combined") for name in result["results"]):
        notes.append(
            "A combined row has, for each category, the kernel parameter with the least VC "
            "estimate, chosen from the training data alone."
        )
    if "knn" in result["sign_test"]:
        notes.append(f"The paper's sign test: {design.sign_test}.")
    return notes
