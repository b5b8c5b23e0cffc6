"""Flags that several commands share, one at a time and in groups."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import attrs
from typer import Argument, Option

from textmargin.components import settings
from textmargin.components.specs import parse_spec
from textmargin.errors import ConfigError, warn

_PANELS = {
    settings.ReadSettings: "Reading (detected when left out)",
    settings.TargetSettings: "What to predict",
    settings.RenamingSettings: "What to predict",
    settings.MethodSettings: "Method",
    settings.AimSettings: "When to answer",
    settings.FewLabelSettings: "Few labels",
    settings.KeepingSettings: "What the model keeps",
    settings.RunningSettings: "Running",
}
G = TypeVar("G", bound=type)


def _option(name: str) -> Any:
    declared = settings.SETTINGS[name]
    panel = next(title for group, title in _PANELS.items() if name in group.__annotations__)
    return Option(
        settings.flag_of(name),
        metavar=declared.metavar,
        help=declared.help,
        rich_help_panel=None if declared.usual else panel,
    )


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
ConfigFile = Annotated[
    Path | None,
    Option(
        metavar="FILE|MODEL",
        help="Settings in TOML, or a model whose method to repeat; flags override them.",
    ),
]
Categories = Annotated[Path | None, _option("categories")]
LabelMap = Annotated[Path | None, _option("label_map")]
Executor = Annotated[str | None, _option("executor")]
Targets = Annotated[
    list[str] | None,
    Option("--target", metavar="NAME", help="Only this one of the model's targets; repeatable."),
]
TargetColumns = Annotated[list[str] | None, _option("targets")]
DropAim = Annotated[
    bool, Option("--drop-aim", help="Give up its precision or recall; calibrate afterwards.")
]
Order = Annotated[list[str] | None, _option("order")]
TEACHER_HELP = "A language model to send texts to, such as openai:model=NAME,url=URL."
Teacher = Annotated[
    str | None, Option(metavar="SPEC", help=f"{TEACHER_HELP} It gets the model's abstentions.")
]
MaxCalls = Annotated[
    int | None,
    Option(metavar="N", min=0, help="The most calls to the teacher.", show_default="1000"),
]
KeepAnswers = Annotated[
    Path | None,
    Option(metavar="FILE", help="Add the teacher's answers, for update: .csv, .tsv or .jsonl."),
]
Jobs = Annotated[int | None, _option("jobs")]
Memory = Annotated[str | None, _option("memory")]
Seed = Annotated[int | None, _option("seed")]


@attrs.frozen(eq=False, repr=False, slots=False)
class FlagGroup:
    """Flags that go together. Each field is a flag, named as the keyword that it stands for."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def keywords(self) -> dict[str, Any]:
        """The flags that were given."""
        given = attrs.asdict(self, recurse=False).items()
        return {name: value for name, value in given if value not in (None, [])}

    def warn_if_given(self, circumstance: str) -> None:
        """Say that each given flag has no effect, such as "with --text"."""
        for name in self.keywords():
            warn(f"{settings.flag_of(name)} has no effect {circumstance}")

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


def _flags_for(*groups: type) -> Callable[[G], G]:
    """Give a class a field for each of these groups' flags that it does not inherit."""

    def with_fields(cls: G) -> G:
        fields = inspect.get_annotations(cls)
        for group in groups:
            for name, declared in settings.declared(group).items():
                if declared.flag_type is not None and not hasattr(cls, name):
                    fields[name] = Annotated[declared.flag_type | None, _option(name)]
                    setattr(cls, name, None)
        cls.__annotations__ = fields
        # Every command builds every group, and these methods would be half of that time.
        return attrs.frozen(cls, eq=False, repr=False, slots=False)

    return with_fields


@_flags_for(settings.TextReadSettings)
class ReadingFlags(FlagGroup):
    """How to read documents; `keywords()` suit `textmargin.read`."""


@_flags_for(settings.ReadSettings)
class LabelledReadingFlags(ReadingFlags):
    """How to read documents whose labels matter."""


@_flags_for(settings.SharedMethodSettings)
class SharedMethodFlags(FlagGroup):
    """The method, less the learner and the folds, for a command with its own flags for those."""

    config: ConfigFile = None


@_flags_for(settings.MethodSettings)
class MethodFlags(SharedMethodFlags):
    """How to train; `keywords()` suit `textmargin.train` and `textmargin.open_trainer`."""


@_flags_for(settings.TargetSettings)
class TargetFlags(FlagGroup):
    """What to predict; `keywords()` suit `textmargin.train`."""


@_flags_for(settings.AimSettings)
class AimFlags(FlagGroup):
    """When to answer; `keywords()` suit `textmargin.train` and `textmargin.calibrate`."""


@_flags_for(settings.RunningSettings)
class RunningFlags(FlagGroup):
    """Where training runs, and with how much."""


@_flags_for(settings.ReadSettings, settings.TargetSettings, settings.AimSettings, settings.Settings)
class TrainFlags(FlagGroup):
    config: ConfigFile = None


@attrs.frozen(eq=False, repr=False, slots=False)
class TeacherFlags(FlagGroup):
    """A teacher behind a model; `keywords()` suit `textmargin.Fallback`."""

    teacher: Teacher = None
    max_calls: MaxCalls = None
    keep_answers: KeepAnswers = None

    def __attrs_post_init__(self) -> None:
        if self.teacher is None and (given := self.keywords()):
            raise ConfigError(f"{settings.flag_of(min(given))} needs --teacher")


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
