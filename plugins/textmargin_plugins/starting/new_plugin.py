"""The `new-plugin` command."""

import re
import string
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from textmargin import ConfigError, Registry, TextmarginError
from textmargin.cli import core_commands, shell_word

_PREFIX = "textmargin-"
_VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_USES = {
    "reader": "textmargin inspect DATA --format $name",
    "writer": "textmargin convert DATA --to $name",
    "candidate": "textmargin train DATA -o MODEL --learner auto:candidates=true",
    "evaluator": "textmargin evaluate MODEL DATA --evaluator $name",
    "exporter": "textmargin export MODEL -o model.$name",
    "finetuner": "textmargin train DATA -o MODEL --preset hybrid --finetuner $name",
    "labeller": "textmargin train DATA -o MODEL --unlabelled TEXTS --labeller $name",
    "sampler": "textmargin suggest DATA --sampler $name",
    "clusterer": "textmargin discover DATA --clusterer $name",
    "teacher": "textmargin teach DATA --teacher $name --categories FILE -o FILE",
    "tuner": "textmargin train DATA -o MODEL --learner $name",
    "command": "textmargin $name DATA",
}


def command(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The component and its folder.")],
    kind: Annotated[
        str,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="Such as reader, tokenizer, kernel, learner, tuner or command. "
            "`textmargin components` lists every kind.",
        ),
    ],
) -> None:
    """Write an installable package with a working component and its tests."""
    words = _words(name.name, kind)
    if name.exists() and not (name.is_dir() and not any(name.iterdir())):
        raise TextmarginError(f"{name} exists already; choose another name, or remove it")
    module = words["module"]
    tests = {"reader": "test_reader", "selector": "test_selector"}.get(kind, "test")
    templates = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{module}/__init__.py": kind,
        f"tests/test_{module}.py": tests,
    }
    for path, template in templates.items():
        (name / path).parent.mkdir(parents=True, exist_ok=True)
        text = resources.files(__package__).joinpath(f"templates/{template}.txt")
        content = string.Template(text.read_text("utf-8")).substitute(words)
        (name / path).write_text(content, "utf-8")
    (name / module / "py.typed").touch()
    folder = shell_word(str(name) if name.is_absolute() else f"./{name}")
    print(
        f"Wrote the {kind} '{words['name']}' to {name / module / '__init__.py'}. Next:\n\n"
        f"   pip install -e {folder} pytest\n   pytest {folder}\n   {words['use']}"
    )


def _words(folder: str, kind: str) -> dict[str, str]:
    """What the templates' placeholders stand for."""
    name = folder.removeprefix(_PREFIX)
    hook = "learner" if kind == "tuner" else kind
    try:
        taken = {entry.name for entry in Registry.discover().entries(hook)}
    except ConfigError as error:  # it lists the registry's kinds, where a tuner is a learner
        raise ConfigError(f"{error}, or tuner") from None
    if not _VALID_NAME.fullmatch(name):
        raise ConfigError(
            f"'{folder}' cannot name a plugin; start with a letter, and use only letters, digits "
            "and hyphens"
        )
    # The bundled components' own package is textmargin_plugins.
    if (
        name in taken
        or name.lower() == "plugins"
        or (kind == "command" and name in core_commands())
    ):
        raise ConfigError(f"the name '{name}' is taken; choose another for this {kind}")
    parts = re.split("[-_]", name.lower())
    use = _USES.get(kind, f"textmargin train DATA -o MODEL --{kind} $name")
    # The kind at its end keeps the class's name apart from keywords and imported names.
    title = "".join(map(str.capitalize, parts)) + kind.capitalize()
    return {
        "name": name,
        "kind": hook,
        "suffix": name.lower(),
        "distribution": _PREFIX + "-".join(parts),
        "module": "_".join(["textmargin", *parts]),
        "Class": "My" + title if title in ("DotKernel", "BlockKernel") else title,
        "use": use.replace("$name", name),
    }
