from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_summary, print_table, printable
from textmargin.errors import ConfigError

_LISTED_ITEMS = 5


def command(
    model: flags.ModelPath,
    config: Annotated[
        bool, typer.Option("--config", help="Print only the TOML that repeats this training.")
    ] = False,
    show: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Print one of the table's columns in full."),
    ] = None,
    rules: Annotated[bool, typer.Option("--rules", help="The same as --show rules.")] = False,
    targets: flags.Targets = None,
    as_json: flags.Json = False,
) -> None:
    """Show how a model was trained, and what it learnt for each category."""
    from textmargin.model.model import load

    if sum(map(bool, (config, show, rules, as_json))) > 1:
        raise ConfigError("give only one of --config, --show, --rules and --json")
    info = load(model).only(targets).info()
    categories = {} if "targets" in info else info["categories"]
    for target, own in info.get("targets", {}).items():
        categories |= {f"{target}: {name}": facts for name, facts in own["categories"].items()}
    if as_json:
        print_json(info)
    elif config:
        print(info["config"], end="")
    elif show or rules:
        _print_fact(categories, (show or "rules").replace(" ", "_").replace("-", "_"))
    else:
        print_summary(info)
        print()
        keys = list(dict.fromkeys(key for facts in categories.values() for key in facts))
        print_table(
            ["category", *(key.replace("_", " ") for key in keys)],
            ([name, *(_cell(facts.get(k)) for k in keys)] for name, facts in categories.items()),
        )
        print("\nTo repeat this training, pass train --config this file (also: info --config):\n")
        print(info["config"], end="")


def _print_fact(categories: dict[str, dict[str, Any]], key: str) -> None:
    keys = dict.fromkeys(key for facts in categories.values() for key in facts)
    if key not in keys:
        raise ConfigError(f"this model has no {key}; it can show {', '.join(keys)}")
    for name, facts in categories.items():
        value = facts.get(key)
        items = value if isinstance(value, list) else [_cell(value)]
        print(*map(printable, [f"{name}:", *(f"  {item}" for item in items)]), sep="\n")


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, list) and any(" " in str(item) for item in value):
        return str(len(value))  # sentences would not fit a cell
    if isinstance(value, list):
        more = f" and {len(value) - _LISTED_ITEMS} more" if len(value) > _LISTED_ITEMS else ""
        return ", ".join(map(str, value[:_LISTED_ITEMS])) + more or "-"
    return str(value)
