"""The `textmargin` command: finding the subcommand, and turning errors into exit codes."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from textmargin.cli.output import messages_on_stderr, printable
from textmargin.errors import TextmarginError

# Each is the function `command` in the module of its name.
_COMMANDS = (
    "demo",
    "train",
    "predict",
    "evaluate",
    "explain",
    "info",
    "inspect",
    "audit",
    "convert",
    "compare",
    "compress",
    "components",
    "new-plugin",
)
USER_MISTAKE, INTERRUPTED = 2, 130


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"textmargin {version('textmargin')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn to sort text into categories from labelled examples. Start with: textmargin demo"""


def _own_command(name: str) -> Callable[..., None]:
    return import_module(f"textmargin.cli.{name.replace('-', '_')}").command


def _commands(wanted: str) -> dict[str, Callable[..., None]]:
    """Only the wanted command if there is one by that name, since loading all slows start-up."""
    if wanted in _COMMANDS:
        return {wanted: _own_command(wanted)}
    from textmargin.components.registry import Registry

    registry = Registry.discover()
    added = {entry.name: entry.value for entry in registry.entries("command")}
    if wanted in added:
        return {wanted: registry.entry("command", wanted).value}
    own = {name: _own_command(name) for name in _COMMANDS}
    return own | {name: command for name, command in added.items() if name not in own}


def main(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code."""
    try:
        with messages_on_stderr():
            app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
            app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_root)
            for name, command in _commands(arguments[0] if arguments else "").items():
                app.command(name)(command)
            try:
                app(list(arguments) or ["--help"], prog_name="textmargin")
            finally:
                sys.stdout.flush()
    except SystemExit as ending:
        # typer ends with 1 when it meets a closed pipe, which is no failure.
        return 0 if isinstance(ending.__context__, BrokenPipeError) else int(ending.code or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError:
        return _fail("out of memory; lower --memory, or use fewer terms or documents")
    except (TextmarginError, OSError) as error:
        return _fail(str(error))
    return 0


def _fail(message: str) -> int:
    print("error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return USER_MISTAKE


def run() -> NoReturn:
    """The console script."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = main(sys.argv[1:])
    if code == INTERRUPTED:
        print("interrupted", file=sys.stderr, flush=True)
        os._exit(code)  # a normal exit would wait for threads that are still compiling
    sys.exit(code)
