"""Draw the plots of docs/paper.md, and print its tables, from the output of `reproduce --json`.

python examples/benchmarks/paper_figures.py docs/images reuters.json ohsumed.json
"""

import argparse
import json
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

# Text stays text, and the same figures give the same bytes.
mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "paper", "font.size": 9})
mpl.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})


def markdown_table(result):
    results = result["results"]
    published = result["published"]
    listed = list(dict.fromkeys(name for row in published.values() for name in row["categories"]))

    def cell(ours, theirs):
        return f"{100 * ours:.1f}" + ("" if theirs is None else f" ({100 * theirs:.1f})")

    rows = [["method", "micro-average", *listed], ["---", *["---:"] * (len(listed) + 1)]]
    for method, ours in results.items():
        theirs = published[method]
        each = [cell(ours["categories"][name], theirs["categories"].get(name)) for name in listed]
        rows.append([method, f"**{cell(ours['micro'], theirs['micro'])}**", *each])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def averages_figure(results):
    figure = Figure((4 * len(results), 3.6), layout="constrained")
    for axes, result in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results, strict=True
    ):
        methods = list(result["results"])
        ours, theirs = (
            [100 * result[side][method]["micro"] for method in methods]
            for side in ("results", "published")
        )
        axes.hlines(methods, ours, theirs, color="0.8", zorder=1)
        axes.plot(theirs, methods, "o", color="0.35", markerfacecolor="none", label="paper")
        axes.plot(ours, methods, ".", color="C0", label="textmargin")
        axes.invert_yaxis()
        axes.set(title=result["corpus"].capitalize(), xlabel="micro-averaged breakeven (%)")
        axes.legend(frameon=False, loc="lower left")
    return figure


def bands_figure(experiment):
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    bands = experiment["bands"]
    for number, band in enumerate(bands):
        colour = mpl.colormaps["viridis"](0.9 * number / len(bands))
        label = "{:,}–{:,}".format(*band["ranks"])
        axes.plot(band["recall"], band["precision"], color=colour, label=label)
    axes.axhline(experiment["chance"], color="0.5", linestyle="--", label="chance")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.set_title(f"Naive Bayes for {experiment['category']}")
    figure.legend(title="ranks of terms", frameon=False, loc="outside right center")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path, nargs="+")
    arguments = parser.parse_args()
    results = [json.loads(path.read_text()) for path in arguments.results]
    figures = {"paper-breakeven.svg": averages_figure(results)}
    for result in results:
        print(markdown_table(result), end="\n\n")
        if "few_irrelevant" in result:
            figures["paper-few-irrelevant.svg"] = bands_figure(result["few_irrelevant"])
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(arguments.folder / name, metadata={"Date": None})


if __name__ == "__main__":
    main()
