"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

_READING, _METHOD, _RUNNING = "Reading (detected when left out)", "Method", "Running"


def _spec(help: str) -> Any:
    return Option(metavar="SPEC", help=help, rich_help_panel=_METHOD)


Data = Annotated[str, Argument(metavar="DATA", help="A file, folder or glob; - reads stdin.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page to share.")]

Format = Annotated[
    str | None, Option(metavar="SPEC", help="The reader to use.", rich_help_panel=_READING)
]
Encoding = Annotated[
    str | None, Option(help="Such as utf-8, cp1252 or shift-jis.", rich_help_panel=_READING)
]
TextColumn = Annotated[
    list[str] | None,
    Option(help="Its name or number; repeat to join several.", rich_help_panel=_READING),
]
LabelColumn = Annotated[
    list[str] | None,
    Option(help="Its name or number; repeat for several.", rich_help_panel=_READING),
]
LabelSeparator = Annotated[
    str | None, Option(help="What separates labels in one cell.", rich_help_panel=_READING)
]

ConfigFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Settings in TOML; flags override them.", rich_help_panel=_METHOD),
]
Preset = Annotated[
    str | None,
    Option(metavar="NAME", help="Named settings to start from.", rich_help_panel=_METHOD),
]
Tokenizer = Annotated[list[str] | None, _spec("How to split text; repeat to combine several.")]
Embedder = Annotated[str | None, _spec("Sentence embeddings to add beside the terms.")]
Selector = Annotated[str | None, _spec("Which terms to keep, such as ig:k=1000.")]
Weighting = Annotated[str | None, _spec("How to weigh term counts.")]
Learner = Annotated[str | None, _spec("Such as svm:C=10. The default is auto.")]
Kernel = Annotated[
    list[str] | None, _spec("Implies --learner svm. Candidates: repeat, or 'rbf:gamma=0.5|1'.")
]
Decision = Annotated[str | None, _spec("How scores become labels.")]
Folds = Annotated[
    int | None,
    Option(
        metavar="N",
        help="Cross-validate, to calibrate probabilities and estimate quality.",
        rich_help_panel=_METHOD,
    ),
]

Executor = Annotated[
    str | None,
    Option(metavar="SPEC", help="Where work runs, such as dask.", rich_help_panel=_RUNNING),
]
Jobs = Annotated[
    int | None, Option(metavar="N", help="Threads; all cores by default.", rich_help_panel=_RUNNING)
]
Memory = Annotated[
    str | None,
    Option(
        metavar="SIZE",
        help="For caches, such as 2GB; by default half of what is free.",
        rich_help_panel=_RUNNING,
    ),
]
Seed = Annotated[
    int | None, Option(metavar="N", help="The same seed, the same model.", rich_help_panel=_RUNNING)
]


def reading_options(
    format: str | None,
    encoding: str | None,
    text_column: list[str] | None,
    label_column: list[str] | None,
    label_separator: str | None,
) -> dict[str, Any]:
    """The reading flags as keywords for `textmargin.read`."""
    return {
        "format": format,
        "encoding": encoding,
        "text_column": text_column or None,
        "label_column": label_column or None,
        "label_separator": label_separator,
    }
