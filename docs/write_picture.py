"""Draw the README's picture, docs/images/terminal.svg, from real runs on the demo's files.

Run it as `python docs/write_picture.py`. It needs a POSIX system, since `predict` aligns its
table only in a terminal.
"""

import contextlib
import os
import pty
import re
import shlex
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path

PICTURE = Path(__file__).parent / "images/terminal.svg"
QUESTION = "find the minimum of a function with constraints"
# Each command, and a pattern for the lines of its output that the picture shows.
STEPS = {
    "train train.csv -o scipy.tm": "auto:|data:|estimate:|baseline:|Saved",
    "evaluate scipy.tm test.csv": "documents:|accuracy:",
    f'predict scipy.tm --text "design a low-pass filter" --text "{QUESTION}"': ".",
    f'explain scipy.tm --text "{QUESTION}"': " +(labels|for|against):",
}
COLUMNS = 112
# Sizes in pixels.
FONT_SIZE = 13
CHARACTER_WIDTH = 7.8
LINE_HEIGHT = 19
MARGIN = 20
BACKGROUND = "#161b22"
COMMAND_COLOUR = "#7ee787"
OUTPUT_COLOUR = "#e6edf3"


def output_of(command: str, folder: Path) -> list[str]:
    """The lines that the command prints in a terminal."""
    reader, writer = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "textmargin", *shlex.split(command)],
        cwd=folder,
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
    )
    os.close(writer)
    printed = b""
    with contextlib.suppress(OSError):  # how Linux says that the terminal has closed
        while chunk := os.read(reader, 4096):
            printed += chunk
    os.close(reader)
    _, notes = process.communicate()
    if process.returncode:
        sys.exit(f"textmargin {command} failed:\n{notes}")
    return notes.splitlines() + printed.decode().splitlines()


def shortened(line: str) -> str:
    if len(line) <= COLUMNS:
        return line
    return line[: COLUMNS - 4].rpartition(" ")[0] + " ..."


def transcript(folder: Path) -> list[str]:
    output_of("demo --out .", folder)
    lines = []
    for command, pattern in STEPS.items():
        lines.append(f"$ textmargin {command}")
        lines += [shortened(line) for line in output_of(command, folder) if re.match(pattern, line)]
        lines.append("")
    return lines[:-1]


def svg_of(lines: list[str]) -> str:
    width = round(2 * MARGIN + CHARACTER_WIDTH * max(map(len, lines)))
    height = 2 * MARGIN + LINE_HEIGHT * len(lines)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-size="{FONT_SIZE}" '
        'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">',
        f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
    ]
    for number, line in enumerate(lines):
        if line:
            colour = COMMAND_COLOUR if line.startswith("$") else OUTPUT_COLOUR
            baseline = MARGIN + FONT_SIZE + LINE_HEIGHT * number
            parts.append(
                f'<text x="{MARGIN}" y="{baseline}" fill="{colour}" xml:space="preserve">'
                f"{escape(line, quote=False)}</text>"
            )
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PICTURE.write_text(svg_of(transcript(Path(scratch))), "utf-8")
