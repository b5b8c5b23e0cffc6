"""The `demo` command. Listing the commands imports this, so it imports little."""

import contextlib
import csv
import io
import os
import shutil
import sysconfig
import time
from pathlib import Path
from typing import Annotated

import typer

import textmargin as tm
from textmargin.cli import print_summary, print_table, shell_word

_QUESTIONS = (
    "design a low-pass filter",
    "find the minimum of a function with constraints",
    "test whether two samples have the same mean",
)
_HELD_OUT_ONE_IN = 5


def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for its data, model and report.")
    ] = Path("demo-output"),
) -> None:
    """Train, evaluate and predict on real text, with nothing to download."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise tm.TextmarginError(f"cannot make the folder {out}: {error.strerror}") from error
    print("Which part of SciPy does a description belong to?\n")
    _write_data(out)

    print("\n2. Training. The first run also compiles the solvers.", flush=True)
    started = time.perf_counter()
    tm.train(out / "train.csv").save(out / "scipy.tm")
    seconds = time.perf_counter() - started
    model = tm.load(out / "scipy.tm")
    print_summary(model.info(), indent="   ")
    print(f"   Saved {out / 'scipy.tm'} after {seconds:.1f} s.")

    test = tm.read(out / "test.csv")
    evaluation = tm.evaluate(model, test)
    print(
        f"\n3. On the {len(test)} held-out descriptions: accuracy {evaluation['accuracy']:.1%}, "
        f"macro-F1 {evaluation['macro']['f1']:.1%}."
    )
    try:
        from textmargin.reports import write_evaluation_report

        write_evaluation_report(out / "report.html", model, test, evaluation)
        print(f"   Curves and the worst mistakes are in {out / 'report.html'}.")
    except tm.PluginError:
        print("   For a report in HTML too, in textmargin's folder: pip install '.[reports]'")

    print("\n4. Routing new questions:\n")
    answers = zip(_QUESTIONS, model.predict(_QUESTIONS), strict=True)
    print_table(["question", "goes to"], ([text, f"scipy.{labels[0]}"] for text, labels in answers))
    program = _program()
    print(
        "\nNow with your own file, which needs a column of texts and one of labels:\n\n"
        f"   {program} inspect yours.csv\n"
        f"   {program} train yours.csv -o yours.tm\n"
        f"   {program} evaluate yours.tm held-out.csv\n"
        f'   {program} predict yours.tm --text "a new text"'
    )


def _write_data(out: Path) -> None:
    import numpy as np

    from textmargin_plugins.starting.demo_corpus import scipy_descriptions

    corpus = scipy_descriptions()
    with tm.open_trainer(corpus, folds=_HELD_OUT_ONE_IN) as (trainer, config):
        held = trainer.folds(config) == 0
    _write_csv(out / "train.csv", corpus.subset(np.flatnonzero(~held)))
    _write_csv(out / "test.csv", corpus.subset(np.flatnonzero(held)))
    print(
        f"1. Took {len(corpus):,} descriptions in {len(corpus.categories)} subpackages from "
        f"SciPy's docstrings.\n   Wrote {out / 'train.csv'}, and {out / 'test.csv'} to hold out."
    )


def _write_csv(path: Path, corpus: "tm.Corpus") -> None:
    table = io.StringIO()
    rows = zip(corpus.texts, (labels[0] for labels in corpus.labels), strict=True)
    csv.writer(table, lineterminator="\n").writerows([("text", "label"), *rows])
    with tm.atomic_write(path) as file:
        file.write(table.getvalue().encode())


def _program() -> str:
    """How to call this program again, even if its environment is not activated."""
    script = shutil.which("textmargin", path=sysconfig.get_path("scripts"))
    if shutil.which("textmargin") or script is None:
        return "textmargin"
    with contextlib.suppress(ValueError):  # no relative path leads to another drive
        script = min(script, os.path.join(".", os.path.relpath(script)), key=len)
    return shell_word(script)
