"""Results on stdout; notes, warnings and progress on stderr."""

from __future__ import annotations

import contextlib
import json
import logging
import re
import shlex
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from textmargin.display.formats import printable
from textmargin.runtime.context import Advance, progress_display

if TYPE_CHECKING:
    from textmargin.display.blocks import Section
    from textmargin.model.description import ModelInfo

_SECONDS_BEFORE_BAR = 0.5


def shell_word(text: str) -> str:
    """An argument as the user must type it in this system's shell."""
    if sys.platform != "win32":
        return shlex.quote(text)
    # cmd takes single quotes for letters, and `subprocess.list2cmdline` leaves | and < bare.
    if re.fullmatch(r"[\w+=:./\\-]+", text):
        return text
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", text).replace('"', '""')
    return f'"{escaped}"'


def print_json(value: Any) -> None:
    """Print a result as JSON."""
    print(json.dumps(value, indent=2, default=_plain))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, numbers to the right. Nothing is cut, so the output suits grep."""
    from textmargin.display.terminal import aligned

    print(aligned(header, rows))


def print_records(records: Sequence[Mapping[str, object]]) -> None:
    """Print a table with their keys as its header, less those whose value is None."""
    header = [key for key, value in records[0].items() if value is not None]
    print_table(header, ([record[key] for key in header] for record in records))


def print_summary(info: ModelInfo, indent: str = "") -> None:
    """Print what `train` says of a model, from its `info()`."""
    from textmargin.model.summary import summary_sections

    print_sections(summary_sections(info), indent)


def print_sections(sections: Iterable[Section], indent: str = "") -> None:
    from textmargin.display.terminal import terminal_lines

    for line in terminal_lines(sections):
        print(indent + line)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


class _Bars:
    """Progress bars that appear once work has proved slow; quick commands never import rich."""

    def __init__(self) -> None:
        self._display: Any = None

    @contextlib.contextmanager
    def __call__(self, title: str, total: int | None) -> Iterator[Advance]:
        started = time.monotonic()
        done = 0
        task = None

        def advance(amount: int) -> None:
            nonlocal done, task
            done += amount
            if task is not None:
                self._display.update(task, completed=done)
            elif time.monotonic() - started > _SECONDS_BEFORE_BAR and done != total:
                task = self._started().add_task(title, total=total, completed=done)

        try:
            yield advance
        finally:
            if task is not None and self._display is not None:
                self._display.remove_task(task)
                if not self._display.tasks:
                    self.close()

    def _started(self) -> Any:
        if self._display is None:
            from rich import console, progress

            self._display = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._display.start()
        return self._display

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
            self._display = None


@contextlib.contextmanager
def messages_on_stderr() -> Iterator[None]:
    """Show the library's notes, warnings and progress."""
    logger = logging.getLogger("textmargin")
    notes = _Notes()
    bars = _Bars()
    level = logger.level
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    token = progress_display.set(bars if sys.stderr.isatty() else None)
    shown = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {printable(message)}", file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            yield
    finally:
        bars.close()
        progress_display.reset(token)
        logger.removeHandler(notes)
        logger.setLevel(level)
