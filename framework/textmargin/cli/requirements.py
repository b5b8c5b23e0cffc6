"""Ending a command that is a gate."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import typer

from textmargin.cli.output import printable

FAILED_CONDITION = 1


def print_and_judge(show: Callable[[], None], result: Mapping[str, Any]) -> None:
    """Show a result, and then what became of any requirements. It exits with 1 if one failed."""
    try:
        show()
        sys.stdout.flush()
    except BrokenPipeError:  # a reader that stops early must not open the gate
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if "requirements" not in result:
        return
    from textmargin.evaluating.gate import describe

    requirements = result["requirements"]
    for each in requirements:
        if not each["passed"]:
            print(f"failed: {printable(describe(each))}", file=sys.stderr)
    passed = sum(each["passed"] for each in requirements)
    print(f"{passed:,} of {len(requirements):,} requirements passed", file=sys.stderr)
    if passed < len(requirements):
        raise typer.Exit(FAILED_CONDITION)
