"""Flags that several commands share, one at a time and in groups."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import attrs
from typer import Argument, Option

from textmargin.components.specs import parse_spec
from textmargin.errors import warn

_READING, _METHOD, _RUNNING = "Reading (detected when left out)", "Method", "Running"
_FEW, _AIMS, _COLUMNS = "Few labels", "When to answer", "Further columns"


def _spec(help: str) -> Any:
    return Option(metavar="SPEC", help=help, rich_help_panel=_METHOD)


Data = Annotated[str, Argument(metavar="DATA", help="A file, folder or glob; - reads stdin.")]
ManyData = Annotated[
    list[str], Argument(metavar="DATA...", help="Files, folders or globs; - reads stdin.")
]
AnyData = Annotated[
    list[str] | None,
    Argument(metavar="[DATA]...", help="Files, folders or globs; - reads stdin."),
]
OptionalData = Annotated[
    str | None, Argument(metavar="[DATA]", help="A file, folder or glob; - reads stdin.")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
CORRECTIONS_HELP = "Write those rows to a sheet to correct, which train reads beside the data."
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
BlankLabels = Annotated[
    str | None,
    Option(
        metavar="unlabelled|none",
        help="Whether a blank label means not labelled yet, or in no category.",
        rich_help_panel=_READING,
    ),
]

ConfigFile = Annotated[
    Path | None,
    Option(
        metavar="FILE|MODEL",
        help="Settings in TOML, or a model whose method to repeat; flags override them.",
        rich_help_panel=_METHOD,
    ),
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
Exemplars = Annotated[
    int | None,
    Option(
        metavar="N",
        help="Documents of each category whose features the model keeps for in_scope; 100.",
        rich_help_panel=_METHOD,
    ),
]
Unlabelled = Annotated[
    list[str] | None,
    Option(metavar="DATA", help="Texts without labels to learn from too.", rich_help_panel=_FEW),
]
Categories = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A name on each line, or a table with name and description.",
        rich_help_panel=_FEW,
    ),
]
Labeller = Annotated[
    str | None,
    Option(metavar="SPEC", help="How to learn from unlabelled texts.", rich_help_panel=_FEW),
]
Precision = Annotated[
    float | None,
    Option(
        metavar="P",
        help="Give no label when unsure, so that this share of the labels given is right.",
        rich_help_panel=_AIMS,
    ),
]
Recall = Annotated[
    list[str] | None,
    Option(
        metavar="CATEGORY=R",
        help="Find this share of a category's documents; repeat for several.",
        rich_help_panel=_AIMS,
    ),
]


def _column(help: str, *names: str) -> Any:
    return Option(*names, metavar="COLUMN", help=help, rich_help_panel=_COLUMNS)


FeatureColumns = Annotated[
    list[str] | None,
    _column("Categories or numbers to learn from beside the text; repeatable.", "--feature-column"),
]
GroupColumn = Annotated[str | None, _column("Estimate on groups that training has not seen.")]
TimeColumn = Annotated[str | None, _column("Estimate on the latest documents.")]
WeightColumn = Annotated[str | None, _column("How many times each document counts.")]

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


@attrs.frozen
class FlagGroup:
    """Flags that go together. Each field is a flag, named as the keyword that it stands for."""

    def keywords(self) -> dict[str, Any]:
        """The flags that were given."""
        given = attrs.asdict(self, recurse=False).items()
        return {name: value for name, value in given if value not in (None, [])}

    def warn_if_given(self, circumstance: str) -> None:
        """Say that each given flag has no effect, such as "with --text"."""
        for name in self.keywords():
            warn(f"--{name.replace('_', '-')} has no effect {circumstance}")

    def files(self) -> list[str]:
        """Whatever in them may name a file to be read, for `check_output`."""
        values = [x for value in self.keywords().values() for x in _as_list(value)]
        specs = [parse_spec(x, "component")[1] for x in values if _has_options(x)]
        paths = [x for x in values if isinstance(x, Path)]
        return [*map(str, paths), *(x for options in specs for x in options.values() if x != "-")]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _has_options(value: Any) -> bool:
    return isinstance(value, str) and "=" in value.partition(":")[2].partition(",")[0]


@attrs.frozen
class ReadingFlags(FlagGroup):
    """How to read documents; `keywords()` suit `textmargin.read`."""

    format: Format = None
    encoding: Encoding = None
    text_column: TextColumn = None
    label_column: LabelColumn = None
    label_separator: LabelSeparator = None


@attrs.frozen
class LabelledReadingFlags(ReadingFlags):
    """How to read documents whose labels matter."""

    blank_labels: BlankLabels = None


@attrs.frozen
class SharedMethodFlags(FlagGroup):
    """The method, less the learner and the folds, for a command with its own flags for those."""

    config: ConfigFile = None
    preset: Preset = None
    tokenizer: Tokenizer = None
    embedder: Embedder = None
    selector: Selector = None
    weighting: Weighting = None
    kernel: Kernel = None
    decision: Decision = None
    seed: Seed = None
    feature_columns: FeatureColumns = None
    group_column: GroupColumn = None
    time_column: TimeColumn = None
    weight_column: WeightColumn = None


@attrs.frozen
class MethodFlags(SharedMethodFlags):
    """How to train; `keywords()` suit `textmargin.train` and `textmargin.open_trainer`."""

    learner: Learner = None
    folds: Folds = None


@attrs.frozen
class AimFlags(FlagGroup):
    """When to answer; `keywords()` suit `textmargin.train` and `textmargin.calibrate`."""

    precision: Precision = None
    recall: Recall = None


@attrs.frozen
class RunningFlags(FlagGroup):
    """Where training runs, and with how much."""

    executor: Executor = None
    jobs: Jobs = None
    memory: Memory = None


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command have parameters that are annotated with a group, such as `ReadingFlags`."""
    groups: dict[str, type[FlagGroup]] = {}
    own: list[inspect.Parameter] = []
    shared: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        kind = parameter.annotation
        if inspect.isclass(kind) and attrs.has(kind) and issubclass(kind, FlagGroup):
            groups[name] = kind
            shared += inspect.signature(kind).parameters.values()
        else:
            own.append(parameter)

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{key: given.pop(key) for key in attrs.fields_dict(group)})
        command(**given)

    # typer reads both of these.
    flat = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared)]
    vars(gathering)["__signature__"] = inspect.Signature(flat)
    gathering.__annotations__ = {each.name: each.annotation for each in flat}
    return gathering
