import csv
import io
import os
import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textmargin.cli.output import print_table
from textmargin.errors import PluginError, TextmarginError
from textmargin.runtime.files import atomic_write

if TYPE_CHECKING:
    from textmargin.data.corpus import Corpus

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
    from textmargin.analysis.evaluation import evaluate
    from textmargin.io.reading import read
    from textmargin.model.model import load
    from textmargin.model.summary import summary_lines
    from textmargin.training.entry import train

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TextmarginError(f"cannot make the folder {out}: {error.strerror}") from error
    print("Which part of SciPy does a description belong to?\n")
    _write_data(out)

    print("\n2. Training. The first run also compiles the solvers.", flush=True)
    started = time.perf_counter()
    train(out / "train.csv").save(out / "scipy.tm")
    seconds, model = time.perf_counter() - started, load(out / "scipy.tm")
    print(*(f"   {line}" for line in summary_lines(model.info())), sep="\n")
    print(f"   Saved {out / 'scipy.tm'} after {seconds:.1f} s.")

    test = read(out / "test.csv")
    evaluation = evaluate(model, test)
    print(
        f"\n3. On the {len(test)} held-out descriptions: accuracy {evaluation['accuracy']:.1%}, "
        f"macro-F1 {evaluation['macro']['f1']:.1%}."
    )
    try:
        from textmargin.reports import write_evaluation_report

        write_evaluation_report(out / "report.html", model, test, evaluation)
        print(f"   Curves and the worst mistakes are in {out / 'report.html'}.")
    except PluginError:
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

    from textmargin.cli.demo_corpus import scipy_descriptions
    from textmargin.data.folds import stratified_folds

    corpus = scipy_descriptions()
    held = stratified_folds(corpus.targets(corpus.categories), _HELD_OUT_ONE_IN, seed=0) == 0
    _write_csv(out / "train.csv", corpus.subset(np.flatnonzero(~held)))
    _write_csv(out / "test.csv", corpus.subset(np.flatnonzero(held)))
    print(
        f"1. Took {len(corpus):,} descriptions in {len(corpus.categories)} subpackages from "
        f"SciPy's docstrings.\n   Wrote {out / 'train.csv'}, and {out / 'test.csv'} to hold out."
    )


def _write_csv(path: Path, corpus: "Corpus") -> None:
    table = io.StringIO()
    rows = zip(corpus.texts, (labels[0] for labels in corpus.labels), strict=True)
    csv.writer(table, lineterminator="\n").writerows([("text", "label"), *rows])
    with atomic_write(path) as file:
        file.write(table.getvalue().encode())


def _program() -> str:
    """How to call this program again, even if its environment is not activated."""
    script = Path(sys.executable).with_name("textmargin")
    if shutil.which("textmargin") or not script.exists():
        return "textmargin"
    return shlex.quote(min(str(script), os.path.join(".", os.path.relpath(script)), key=len))
