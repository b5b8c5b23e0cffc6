"""Draws the speed chart from bench-output: python examples/benchmarks/chart.py OUTPUT.svg"""

import json
import sys
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

PANELS = (
    ("kernels", "RBF, Reuters", "train_s", "Training an RBF SVM"),
    ("kernels", "RBF, Reuters", "predict_s", "Predicting with it"),
    ("linear", "linear, Reuters", "train_s", "Training a linear SVM"),
)


def draw(output: str) -> None:
    figure = Figure(figsize=(7, 5.2), layout="constrained")
    figure.suptitle("Reuters, 90 categories, 2 cores")
    for axes, (name, work, key, title) in zip(figure.subplots(3, sharex=True), PANELS, strict=True):
        rows = json.loads(Path(f"bench-output/{name}.json").read_text())
        rows = [row for row in rows if row["work"] == work and "third" not in row["who"]]
        rows.sort(key=lambda row: -row[key])
        for place, row in enumerate(rows):
            colour = "#1f6fb2" if row["who"] == "textmargin" else "#777777"
            axes.plot(row[key], place, "o", color=colour, markersize=8)
            label = f"{row[key]:.3g} s"
            axes.annotate(label, (row[key], place), (8, 0), textcoords="offset points", va="center")
        axes.set_yticks(range(len(rows)), [row["who"] for row in rows])
        axes.set(xscale="log", xlim=(0.03, 600), ylim=(-0.6, len(rows) - 0.4))
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="x", color="#e4e4e4")
    axes.set_xlabel("seconds, on a logarithmic scale")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "textmargin"}):
        figure.savefig(output, metadata={"Date": None} if output.endswith(".svg") else None)


if __name__ == "__main__":
    draw(sys.argv[1])
