"""Every setting of reading and training, declared once.

Its keyword, its flag, its key in a TOML file and its parameter in scikit-learn's estimators follow
from that. Commands import this as they start, so the types are named only as text.
"""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypedDict

import attrs

from textmargin.errors import ConfigError, setting

if TYPE_CHECKING:
    from textmargin.contracts.config import Block, Tuner
    from textmargin.contracts.executors import Executor
    from textmargin.contracts.features import Embedder, Selector, Tokenizer, Weighting
    from textmargin.contracts.finetuning import Finetuner
    from textmargin.contracts.kernels import Kernel
    from textmargin.contracts.learning import Decision, Learner
    from textmargin.contracts.unlabelled import Labeller
    from textmargin.data.labels import BlankLabels

Spec: TypeAlias = str | Mapping[str, Any]
"""A component's name and options, as in "svm:C=10" or {"name": "svm", "C": 10}."""
Columns: TypeAlias = str | int | Sequence[str | int] | None
Folds: TypeAlias = int | Iterable[int] | Iterable[tuple[Any, Any]] | None
"""How many; or each document's fold, -1 if it is never held out; or training and test rows."""


@attrs.frozen
class Setting:
    help: str
    metavar: str | None = None
    flag_type: Any = str
    """A list for a flag that can be repeated, and None if there is no flag."""
    flag: str | None = None
    """Its flag, where that is not its name."""
    usual: bool = False
    """Whether `--help` shows it among the first."""
    check: Callable[[Any, str], Any] | None = None
    """For a plain value that goes to the field of `Config` with the same name."""
    estimators: Literal["all", "text"] | None = None
    """The scikit-learn classifiers that have it as a parameter."""


def whole_number(value: Any, name: str) -> int:
    if not isinstance(value, numbers.Integral) or value < 0:
        raise ConfigError(f"{name} must be a whole number, 0 or more, not {value!r}")
    return int(value)


def true_or_false(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise ConfigError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def column_name(column: Any, name: str) -> str:
    if not isinstance(column, str | int):
        raise ConfigError(
            f"{setting(name)} takes a column's name or number, not {type(column).__name__}"
        )
    return str(column)


class TextReadSettings(TypedDict, total=False):
    format: Annotated[Any, Setting("The reader to use.", "SPEC")]
    encoding: Annotated[str | None, Setting("Such as utf-8, cp1252 or shift-jis.")]
    text_column: Annotated[
        "Columns",
        Setting("Its name or number; repeat to join several.", "COLUMN", list[str], usual=True),
    ]
    label_column: Annotated[
        "Columns",
        Setting("Its name or number; repeat for several.", "COLUMN", list[str], usual=True),
    ]
    label_separator: Annotated[str | None, Setting("What separates labels in one cell.")]


class ReadSettings(TextReadSettings, total=False):
    """The keywords of `read` that other functions pass on."""

    blank_labels: Annotated[
        "BlankLabels | None",
        Setting("Whether a blank means not labelled yet, or in no category.", "unlabelled|none"),
    ]
    level_columns: Annotated[
        "Columns",
        Setting(
            "A level of a hierarchy; repeat, from the top down.",
            "COLUMN",
            list[str],
            flag="--level-column",
        ),
    ]
    path_separator: Annotated[
        str | None, Setting("What separates the levels of a hierarchy in a label.", "SEP")
    ]
    annotator_column: Annotated[
        str | int | None,
        Setting("Who gave the label, where each row is one vote on its text.", "COLUMN"),
    ]
    vote_columns: Annotated[
        "Columns",
        Setting(
            "The votes of one person, model or rule; repeat for each.",
            "COLUMN",
            list[str],
            flag="--vote-column",
        ),
    ]


class RenamingSettings(TypedDict, total=False):
    label_map: Annotated[
        Any,
        Setting(
            "A table with from and to, which renames, merges or retires categories.", "FILE", Path
        ),
    ]


class TargetSettings(TypedDict, total=False):
    targets: Annotated[
        "Sequence[str] | Mapping[str, Mapping[str, Any]] | None",
        Setting(
            "A column to predict; repeat for several in one model.",
            "COLUMN",
            list[str],
            flag="--target",
            usual=True,
        ),
    ]
    order: Annotated[
        "str | Sequence[str] | None",
        Setting("The scale of ordered categories; repeatable.", "'low<medium<high'", list[str]),
    ]


class SharedMethodSettings(TypedDict, total=False):
    preset: Annotated[
        str | None,
        Setting(
            "Named settings to start from, such as hybrid.", "NAME", usual=True, estimators="text"
        ),
    ]
    tokenizer: Annotated[
        "Spec | Tokenizer | Sequence[Spec | Tokenizer] | None",
        Setting("How to split text; repeat for several.", "SPEC", list[str], estimators="text"),
    ]
    embedder: Annotated[
        "Spec | Embedder | None",
        Setting("Sentence embeddings to add beside the terms.", "SPEC", estimators="text"),
    ]
    finetuner: Annotated[
        "Spec | Finetuner | None",
        Setting(
            "How the embedder learns from the labels, such as supervised:minutes=20.",
            "SPEC",
            estimators="text",
        ),
    ]
    selector: Annotated[
        "Spec | Selector | None",
        Setting("Which terms to keep, such as ig:k=1000.", "SPEC", estimators="all"),
    ]
    weighting: Annotated[
        "Spec | Weighting | None", Setting("How to weigh term counts.", "SPEC", estimators="all")
    ]
    features: Annotated[
        "Sequence[Block | Mapping[str, Any]] | None",
        Setting("Blocks of features, each with its own components.", flag_type=None),
    ]
    kernel: Annotated[
        "Spec | Kernel | Sequence[Spec | Kernel] | None",
        Setting(
            "Implies --learner svm. Candidates: repeat, or 'rbf:gamma=0.5|1'.",
            "SPEC",
            list[str],
            estimators="all",
        ),
    ]
    decision: Annotated[
        "Spec | Decision | None", Setting("How scores become labels.", "SPEC", estimators="all")
    ]
    seed: Annotated[
        int | None,
        Setting("The same seed, the same model.", "N", int, check=whole_number, estimators="all"),
    ]
    feature_columns: Annotated[
        "Columns",
        Setting(
            "Categories or numbers to learn from beside the text; repeatable.",
            "COLUMN",
            list[str],
            flag="--feature-column",
        ),
    ]
    group_column: Annotated[
        str | int | None,
        Setting("Estimate on groups that training has not seen.", "COLUMN", check=column_name),
    ]
    time_column: Annotated[
        str | int | None, Setting("Estimate on the latest documents.", "COLUMN", check=column_name)
    ]
    weight_column: Annotated[
        str | int | None,
        Setting("How many times each document counts.", "COLUMN", check=column_name),
    ]


class MethodSettings(SharedMethodSettings, total=False):
    learner: Annotated[
        "Spec | Learner | Tuner[Any] | None",
        Setting("Such as svm:C=10. The default is auto.", "SPEC", estimators="all"),
    ]
    folds: Annotated[
        "Folds",
        Setting(
            "Cross-validate, to calibrate probabilities and estimate quality.",
            "N",
            int,
            check=whole_number,
            estimators="all",
        ),
    ]


class AimSettings(TypedDict, total=False):
    precision: Annotated[
        float | None,
        Setting(
            "Give no label when unsure, so that this share of the labels given is right.",
            "P",
            float,
            usual=True,
        ),
    ]
    recall: Annotated[
        Mapping[str, float] | None,
        Setting("Find this share of a category's documents; repeatable.", "CATEGORY=R", list[str]),
    ]


class FewLabelSettings(TypedDict, total=False):
    unlabelled: Annotated[
        Any, Setting("Texts without labels to learn from too.", "DATA", list[Path], usual=True)
    ]
    categories: Annotated[
        Any,
        Setting(
            "A name on each line, or a table with name and description.", "FILE", Path, usual=True
        ),
    ]
    labeller: Annotated[
        "Spec | Labeller | None", Setting("How to learn from unlabelled texts.", "SPEC")
    ]


class KeepingSettings(TypedDict, total=False):
    exemplars: Annotated[
        int | None,
        Setting(
            "Documents of each category that in_scope rests on, as means of five; 100.",
            "N",
            int,
            check=whole_number,
        ),
    ]
    keep_excerpts: Annotated[
        bool | None,
        Setting(
            "With svm or knn, keep the start of each stored document, for explain.",
            flag_type=bool,
            check=true_or_false,
            estimators="text",
        ),
    ]


class RunningSettings(TypedDict, total=False):
    executor: Annotated[
        "Spec | Executor | object | None",
        Setting("Where work runs, such as dask.", "SPEC", estimators="all"),
    ]
    jobs: Annotated[
        int | None, Setting("Threads; all cores by default.", "N", int, estimators="all")
    ]
    memory: Annotated[
        int | str | None,
        Setting(
            "For caches, such as 2GB; by default half of what is free.", "SIZE", estimators="all"
        ),
    ]


class SharedSettings(
    SharedMethodSettings, TargetSettings, RunningSettings, ReadSettings, total=False
):
    """The keywords of `train` that several learners can share."""


class Settings(
    MethodSettings,
    FewLabelSettings,
    AimSettings,
    KeepingSettings,
    RenamingSettings,
    SharedSettings,
    total=False,
):
    """The keywords of `train`, for the functions that pass them on."""


def declared(group: type) -> dict[str, Setting]:
    return {name: kind.__metadata__[0] for name, kind in group.__annotations__.items()}


SETTINGS = declared(Settings)


def flag_of(name: str) -> str:
    """The flag for a setting, or for any other keyword."""
    if name in SETTINGS and (flag := SETTINGS[name].flag):
        return flag
    if name in ("learners", "evaluators"):  # a flag that is repeated names one at a time
        name = name.removesuffix("s")
    return f"-{name}" if len(name) == 1 else "--" + name.replace("_", "-")


def given(settings: Mapping[str, Any], group: type) -> dict[str, Any]:
    """Those of a group's settings that have a value."""
    names = group.__annotations__
    return {name: value for name, value in settings.items() if name in names and value is not None}
