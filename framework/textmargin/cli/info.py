from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_sections, printable
from textmargin.errors import ConfigError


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
    from textmargin.model.summary import category_section, summary_sections, update_sections

    if sum(map(bool, (config, show, rules, as_json))) > 1:
        raise ConfigError("give only one of --config, --show, --rules and --json")
    loaded = load(model).only(targets)
    info = loaded.info()
    categories = {} if "targets" in info else info["categories"]
    for target, own in info.get("targets", {}).items():
        categories |= {f"{target}: {name}": facts for name, facts in own["categories"].items()}
    if as_json:
        print_json({"version": loaded.version, **info})
    elif config:
        print(info["config"], end="")
    elif show or rules:
        _print_fact(categories, (show or "rules").replace(" ", "_").replace("-", "_"))
    else:
        print(f"version:   {loaded.version}")
        print_sections(
            [*summary_sections(info), *update_sections(info), category_section(categories)]
        )
        print("\nTo repeat this training, pass train --config this file (also: info --config):\n")
        print(info["config"], end="")


def _print_fact(categories: dict[str, dict[str, Any]], key: str) -> None:
    from textmargin.model.summary import describe_fact

    keys = dict.fromkeys(key for facts in categories.values() for key in facts)
    if key not in keys:
        raise ConfigError(f"this model has no {key}; it can show {', '.join(keys)}")
    for name, facts in categories.items():
        value = facts.get(key)
        items = value if isinstance(value, list) else [describe_fact(value)]
        print(*map(printable, [f"{name}:", *(f"  {item}" for item in items)]), sep="\n")
