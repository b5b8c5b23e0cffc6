"""Printing a reproduction."""

import textwrap
from collections.abc import Mapping
from typing import Any

from textmargin.cli import print_table


def print_result(result: Mapping[str, Any]) -> None:
    print(
        f"{result['corpus'].capitalize()}: {result['train']:,} training and {result['test']:,} "
        f"test documents, {result['categories']} categories, {result['terms']:,} terms"
    )
    _print_categories(result["results"], result["published"])
    for name, grid in result.get("sweep", {}).items():
        _print_grid(name, grid)
    if "few_irrelevant" in result:
        _print_bands(result["few_irrelevant"])
    if result["sign_test"]:
        print("\nSign test over categories: rbf-combined against each baseline\n")
        print_table(
            ["baseline", "wins", "losses", "ties", "p"],
            (
                [name, test["wins"], test["losses"], test["ties"], f"{test['p_value']:.2g}"]
                for name, test in result["sign_test"].items()
            ),
        )
    _print_averages(result["results"], result["published"])
    for note in result["notes"]:
        print(f"\n{textwrap.fill(note, 100)}")


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def _print_categories(results: Mapping[str, Any], published: Mapping[str, Any]) -> None:
    listed = dict.fromkeys(name for row in published.values() for name in row["categories"])

    def cell(method: str, name: str) -> str:
        ours = results[method]["categories"].get(name)
        theirs = published[method]["categories"].get(name)
        if ours is None or theirs is None:
            return _percent(ours)
        return f"{_percent(ours)} ({_percent(theirs)})"

    if listed:
        print("\nBreakeven in the categories that the paper lists, with its figures in brackets\n")
        print_table(
            ["method", *listed],
            ([method, *(cell(method, n) for n in listed)] for method in results),
        )


def _print_averages(results: Mapping[str, Any], published: Mapping[str, Any]) -> None:
    print("\nMicro-averaged breakeven over all categories\n")
    rows = []
    for method, row in results.items():
        ours = row["micro"]
        theirs = published[method]["micro"]
        gap = f"{100 * (ours - theirs):+z.1f}"
        rows.append([method, _percent(ours), _percent(theirs), gap, row["settings"]])
    print_table(["method", "here", "paper", "difference", "settings"], rows)


def _print_grid(name: str, grid: list[Mapping[str, Any]]) -> None:
    print(f"\nSweep of {name}: micro-averaged breakeven on the test set, by number of terms\n")
    micro = {(run["learner"], run["terms"]): run["micro"] for run in grid}
    learners = dict.fromkeys(run["learner"] for run in grid)
    counts = dict.fromkeys(run["terms"] for run in grid)
    print_table(
        ["learner", *("all" if count is None else f"{count:,}" for count in counts)],
        ([learner, *(_percent(micro[learner, count]) for count in counts)] for learner in learners),
    )


def _print_bands(experiment: Mapping[str, Any]) -> None:
    print(
        f"\nFew terms are irrelevant: naive Bayes for {experiment['category']} on bands of terms "
        "ranked by information gain\n"
    )
    rows = [
        ["{:,}-{:,}".format(*band["ranks"]), _percent(band["breakeven"])]
        for band in experiment["bands"]
    ]
    print_table(["ranks", "breakeven"], [*rows, ["chance", _percent(experiment["chance"])]])
