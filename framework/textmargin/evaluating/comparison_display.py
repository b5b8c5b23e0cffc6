"""What a comparison shows, in a terminal, a notebook or a report."""

from collections.abc import Mapping
from typing import Any

from textmargin.data.uncertainty import Quality, describe_baseline
from textmargin.display.blocks import Column, Section, Table, share_column
from textmargin.display.formats import MISSING, percent_range
from textmargin.evaluating.structure import structure_lines

# Even winning all of five categories has p = 0.06.
_MIN_FOR_SIGNIFICANCE = 6


def comparison_sections(figures: Mapping[str, Any], of_best: Quality) -> dict[str, Section]:
    learners = figures["learners"]
    best = figures["best"]
    sections = {
        "basis": Section("", [_basis(figures)]),
        "learners": Section("Learners", [_learner_table(learners, best)]),
    }
    if structure := _structure_table(learners):
        title = "At each level" if "levels" in learners[best] else "Along the scale"
        sections["structure"] = Section(title, [structure], joined=True)
    verdict = [f"Best by micro-F1: {best}.", f"Baseline: {describe_baseline(of_best)}."]
    sections["best"] = Section("", verdict)
    sections["tests"] = Section("", _about_tests(len(learners[best]["categories"])), joined=True)
    return sections


def _basis(figures: Mapping[str, Any]) -> str:
    folds = figures["folds"]
    train = f"{figures['train']:,} documents"
    split = f", {figures['split']}" if figures["split"] else ""
    if folds == 1:
        return f"Measured on {figures['documents']:,} of {train}{split}."
    if folds:
        return f"{folds}-fold cross-validation on {train}{split}. Times are for one fold."
    return f"Trained on {train}, measured on {figures['documents']:,}."


def _learner_table(learners: Mapping[str, Any], best: str) -> Table:
    rows = learners.values()

    def against_best(test: str, form: str) -> list[str]:
        return [MISSING if row[test] is None else form.format_map(row[test]) for row in rows]

    measures = [
        Column("learner", list(learners)),
        share_column("accuracy", (row["accuracy"] for row in rows)),
        share_column("micro-F1", (row["micro"]["f1"] for row in rows)),
        share_column("macro-F1", (row["macro"]["f1"] for row in rows)),
        share_column("breakeven", (row["micro"]["breakeven"] for row in rows)),
        Column("training", [f"{row['train_seconds']:.2f} s" for row in rows]),
        Column("predicting", [f"{row['predict_seconds']:.2f} s" for row in rows]),
    ]
    documents = against_best("paired_test", "{better}/{worse}")
    categories = against_best("sign_test", "{wins}/{losses}/{ties}")
    tests = [
        Column("accuracy within", [percent_range(row["intervals"]["accuracy"]) for row in rows]),
        Column("better/worse", documents, "documents better/worse"),
        Column("p", against_best("paired_test", "{p_value:.2g}"), "p over documents"),
        Column("won/lost/tied", categories, "categories won/lost/tied"),
        Column("p", against_best("sign_test", "{p_value:.2g}"), "p over categories"),
    ]
    return Table(measures, tests, bold_rows=[list(learners).index(best)])


def _structure_table(learners: Mapping[str, Any]) -> Table | None:
    found = {name: lines for name, row in learners.items() if (lines := structure_lines(row))}
    if not found:
        return None
    columns = [Column("learner", list(found))]
    for label in dict.fromkeys(label for lines in found.values() for label in lines):
        columns.append(Column(label, [lines.get(label, MISSING) for lines in found.values()]))
    return Table(columns, as_sentences=True)


def _about_tests(n_categories: int) -> list[str]:
    return [
        "The intervals are 95%. Better/worse is a paired test against the best, over documents; "
        "where p is above 0.05, the difference may be chance.",
        "The last two columns are a sign test against it, over the categories' F1.",
        "With so few categories, it cannot tell a real difference from chance."
        if n_categories < _MIN_FOR_SIGNIFICANCE
        else "Where p is above 0.05, the difference in categories won may be chance.",
    ]
