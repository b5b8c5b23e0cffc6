"""The `textmargin` command: finding the subcommand, and turning errors into exit codes."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from textmargin.cli.commands import core_commands, group_of, in_order
from textmargin.cli.output import messages_on_stderr, printable, shell_word
from textmargin.cli.streams import prepared
from textmargin.components.settings import flag_of
from textmargin.errors import TextmarginError, wording_settings
from textmargin.runtime.files import discard_unfinished

USER_MISTAKE = 2
INTERRUPTED = 130


class _Terminated(BaseException):
    """A signal asked the program to end. Raising this lets it clean up first."""


def _terminate(number: int, _: object) -> NoReturn:
    raise _Terminated(number)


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
    return import_module(f"textmargin.cli.{name}").command


def _commands(wanted: str) -> dict[str, Callable[..., None]]:
    """Only the wanted command if there is one by that name, since loading all slows start-up."""
    if wanted in core_commands():
        return {wanted: _own_command(wanted)}
    from textmargin.components.registry import Registry

    registry = Registry.discover()
    added = {entry.name: entry.value for entry in registry.entries("command")}
    if wanted in added:
        return {wanted: registry.entry("command", wanted).value}
    commands = added | {name: _own_command(name) for name in core_commands()}
    return {name: commands[name] for name in in_order(commands)}


def _as_flag(name: str, value: str | None) -> str:
    flag = flag_of(name)
    return flag if value in (None, "True") else f"{flag} {shell_word(value or '')}"


@wording_settings(_as_flag)
def main(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code."""
    try:
        with messages_on_stderr():
            app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
            app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_root)
            for name, command in _commands(arguments[0] if arguments else "").items():
                app.command(name, rich_help_panel=group_of(name))(command)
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
    gc.set_threshold(50_000)  # importing makes many objects that last, and almost no garbage
    sys.stdout = prepared(sys.stdout)
    sys.stderr = prepared(sys.stderr)
    for number in signal.valid_signals():
        is_request = getattr(number, "name", "") in ("SIGTERM", "SIGHUP", "SIGBREAK")
        if is_request and signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP
            signal.signal(number, _terminate)
    try:
        code = main(sys.argv[1:])
    except _Terminated as ending:
        _exit_at_once(128 + ending.args[0])
    if code == INTERRUPTED:
        print("interrupted", file=sys.stderr)
        _exit_at_once(code)
    if any(thread.name == "textmargin-input" for thread in threading.enumerate()):
        _exit_at_once(code)  # it waits for more input, and holds the lock that closing stdin needs
    gc.freeze()  # or exiting would search every module for garbage, several times
    sys.exit(code)


def _exit_at_once(code: int) -> NoReturn:
    """A normal exit would wait for other threads, which may be compiling."""
    discard_unfinished()
    sys.stderr.flush()
    os._exit(code)
