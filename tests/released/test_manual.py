"""Whatever the released manual shows is still there, unless the changelog says what to do."""

import functools
import inspect
import pkgutil
import re
import typing
from pathlib import Path

import attrs
import pytest
import typer

import textmargin as tm
from textmargin.cli.main import _commands
from textmargin.components import hookspecs

HERE = Path(__file__).parent
ENTRIES = re.findall(r"^([^#\s].*?):(.*(?:\n .*)*)", (HERE / "manual.txt").read_text(), re.M)
SHOWN = {owner: names.split() for owner, names in ENTRIES}
DROPPED = [(owner, name[1:]) for owner in SHOWN for name in SHOWN[owner] if name[0] == "~"]

registry = functools.cache(tm.Registry.discover)
commands = functools.cache(lambda: _commands(""))


def members(owner):
    names = dir(owner)
    for base in owner.__mro__:
        names += inspect.get_annotations(base)
    if attrs.has(owner):
        names += attrs.fields_dict(owner)
    elif inspect.isfunction(owner.__init__):
        names += owner.__init__.__code__.co_names  # among them, the attributes that it sets
    return names


def flags(command):
    app = typer.Typer(add_completion=False)
    app.command()(commands()[command])
    declared = typer.main.get_command(app).params
    return [flag for each in declared for flag in (*each.opts, *each.secondary_opts)]


def keywords(function):
    """The names that it takes, with the keys of any `**settings: Unpack[Settings]`."""
    names = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.VAR_KEYWORD and "Unpack" in str(each.annotation):
            unpacked = each.annotation
            if isinstance(unpacked, str):
                unpacked = eval(unpacked, vars(inspect.getmodule(function)))
            names += typing.get_args(unpacked)[0].__annotations__
        elif each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            names.append(each.name)
    return names


def broken_parameters(function, shown):
    """Those that are gone, have changed place, or are new and required."""
    kept = [name for name in shown if name != "*" and name[0] != "~"]
    parameters = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
    by_place = [x.name for x in parameters if x.kind is x.POSITIONAL_OR_KEYWORD]
    were_by_place = [name for name in shown[: [*shown, "*"].index("*")] if name in kept]
    named = [x for x in parameters if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)]
    gone = set(kept) - set(keywords(function))
    moved = {name for at, name in enumerate(were_by_place) if by_place[at : at + 1] != [name]}
    required = {x.name for x in named if x.default is x.empty} - set(kept)
    return sorted(gone | moved | required)


def broken(owner, shown):
    """The names that a program of the release could no longer use."""
    kept = [name for name in shown if name[0] != "~"]
    match owner.split():
        case ["hooks"]:
            present = dir(hookspecs)
        case ["commands"]:
            present = commands()
        case ["command", name]:
            present = flags(name)
        case ["components", kind]:
            present = [entry.name for entry in registry().entries(kind)]
        case ["options", kind, name]:
            present = attrs.fields_dict(registry().entry(kind, name).value)
        case [name] if name.endswith("()"):
            return broken_parameters(pkgutil.resolve_name(name.removesuffix("()")), shown)
        case [name] if inspect.ismodule(module := pkgutil.resolve_name(name)):
            present = [name for name in kept if hasattr(module, name)]
        case [name]:
            present = members(pkgutil.resolve_name(name))
    return [name for name in kept if name not in present]


def is_dropped(owner):
    """Whether it is itself a dropped name, or lies within one."""
    gone = (f"{parent}.{name}" for parent, name in DROPPED)
    return any(owner == path or owner.startswith((f"{path}.", f"{path}(")) for path in gone)


@pytest.mark.parametrize("owner", [owner for owner in SHOWN if not is_dropped(owner)])
def test_it_keeps_its_names(owner):
    assert broken(owner, SHOWN[owner]) == []


@pytest.mark.parametrize(("owner", "name"), DROPPED)
def test_the_changelog_names_what_was_dropped(owner, name):
    code = re.findall(r"`[^`]+`", (HERE.parents[1] / "docs/changelog.md").read_text("utf-8"))
    assert re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", " ".join(code))


@pytest.mark.parametrize(
    "owner",
    [
        *("textmargin", "textmargin.Model", "textmargin.train()", "hooks", "commands"),
        *("command train", "components learner", "options learner svm"),
    ],
)
def test_the_check_misses_a_name_that_is_gone(owner):
    assert broken(owner, [*SHOWN[owner], "vanished"]) == ["vanished"]


def test_the_check_reads_a_generated_signature():
    def generated(*arguments, **keywords): ...

    for model, expected in [
        (lambda data, top=1, *, seed=0, more=0: 0, []),
        (lambda top, data, *, seed=0: 0, ["data", "top"]),
        (lambda data, *, top=1, seed=0: 0, ["top"]),
        (lambda data, top=1, *, seed=0, more: 0, ["more"]),
        (lambda data, top=1, **settings: 0, ["seed"]),
    ]:
        generated.__signature__ = inspect.signature(model)
        assert broken_parameters(generated, ["data", "top", "*", "seed"]) == expected
