import inspect
import re

import pytest
import typer

import textmargin as tm
from textmargin.cli import commands
from textmargin.cli.main import _as_flag, _commands


def test_commands_are_grouped_by_job_with_the_specialists_last(cli):
    shown = re.sub(r"\x1b\[[\d;]*m", "", cli("--help").out)
    panels = re.findall(r"^\S\S (\w[\w ]*\w) .*\n((?:[│|].*\n)+)", shown, re.M)
    listed = {title: re.findall(r"^. ([a-z-]+) ", body, re.M) for title, body in panels[1:]}
    assert next(iter(listed.values()))[0] == "demo"
    assert "label" in listed["Label"]
    assert listed["Use a model"][:2] == ["predict", "serve"]
    assert list(listed.values())[-1] == ["compare", "reproduce", "components", "new-plugin"]
    assert sorted(name for names in listed.values() for name in names) == sorted(_commands(""))


def test_a_plugins_command_comes_before_the_specialists():
    assert commands.in_order(["compare", "mine", "train"]) == ["train", "mine", "compare"]


@pytest.fixture(scope="module")
def flags():
    app = typer.Typer(add_completion=False)
    for name, command in _commands("").items():
        app.command(name)(command)
    built = typer.main.get_command(app).commands
    return {name: {flag for x in each.params for flag in x.opts} for name, each in built.items()}


@pytest.mark.parametrize("command", ["train", "evaluate", "compare", "suggest", "calibrate"])
def test_each_python_keyword_is_worded_as_the_commands_own_flag(command, flags):
    parameters = inspect.signature(getattr(tm, command)).parameters.values()
    names = {each.name for each in parameters if not each.kind.name.startswith("VAR_")}
    names -= {
        "data",
        "corpus",
        "model",
        "registry",
        "features",
        "keep_fields",
    }  # these have no flag
    assert {_as_flag(name, None) for name in names} <= flags[command]


def test_every_setting_that_a_message_names_is_a_flag(flags, request):
    folders = (request.config.rootpath / name for name in ("framework", "plugins"))
    source = "".join(path.read_text("utf-8") for x in folders for path in x.rglob("*.py"))
    named = set(re.findall(r"""\bsetting\(["'](\w+)["']""", source))
    assert "label_column" in named
    assert {_as_flag(name, None) for name in named} <= set().union(*flags.values())
