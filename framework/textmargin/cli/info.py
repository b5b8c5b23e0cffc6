from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_table, printable

_LISTED_ITEMS = 5


def command(
    model: flags.ModelPath,
    config: Annotated[
        bool, typer.Option("--config", help="Print only the TOML that repeats this training.")
    ] = False,
    rules: Annotated[
        bool, typer.Option("--rules", help="Print the rules of a model that has rules.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Show how a model was trained, and what it learnt for each category."""
    from textmargin.model.description import summary_lines
    from textmargin.model.model import load

    info = load(model).info()
    if as_json:
        print_json(info)
    elif config:
        print(info["config"], end="")
    elif rules:
        _print_rules(info["categories"])
    else:
        print(*map(printable, summary_lines(info)), "", sep="\n")
        categories = info["categories"]
        keys = list(dict.fromkeys(key for facts in categories.values() for key in facts))
        print_table(
            ["category", *(key.replace("_", " ") for key in keys)],
            ([name, *(_cell(k, facts.get(k)) for k in keys)] for name, facts in categories.items()),
        )
        print("\nTo repeat this training, pass train --config this file (also: info --config):\n")
        print(info["config"], end="")


def _print_rules(categories: dict[str, dict[str, Any]]) -> None:
    from textmargin.errors import ConfigError

    if not any("rules" in facts for facts in categories.values()):
        raise ConfigError("this model has no rules; a rule learner such as c45 makes them")
    for name, facts in categories.items():
        lines = [f"{name}:", *(f"  {rule}" for rule in facts.get("rules", ()))]
        print(*map(printable, lines), sep="\n")


def _cell(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if key == "rules":
        return str(len(value))
    if isinstance(value, list):
        more = f" and {len(value) - _LISTED_ITEMS} more" if len(value) > _LISTED_ITEMS else ""
        return ", ".join(map(str, value[:_LISTED_ITEMS])) + more or "-"
    return str(value)
