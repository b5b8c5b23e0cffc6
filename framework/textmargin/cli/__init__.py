"""The command line. These names are for plugins that add a command."""

from textmargin.cli.commands import core_commands
from textmargin.cli.flags import (
    AimFlags,
    Categories,
    Data,
    Jobs,
    Json,
    LabelledReadingFlags,
    ManyData,
    Memory,
    MethodFlags,
    ModelPath,
    ReadingFlags,
    Report,
    RunningFlags,
    Seed,
    SharedMethodFlags,
    TargetFlags,
    TeacherFlags,
    with_flags,
)
from textmargin.cli.output import print_json, print_summary, print_table, printable, shell_word
from textmargin.errors import wording_settings
from textmargin.runtime.files import check_output

__all__ = [
    "AimFlags",
    "Categories",
    "Data",
    "Jobs",
    "Json",
    "LabelledReadingFlags",
    "ManyData",
    "Memory",
    "MethodFlags",
    "ModelPath",
    "ReadingFlags",
    "Report",
    "RunningFlags",
    "Seed",
    "SharedMethodFlags",
    "TargetFlags",
    "TeacherFlags",
    "check_output",
    "core_commands",
    "print_json",
    "print_summary",
    "print_table",
    "printable",
    "shell_word",
    "with_flags",
    "wording_settings",
]
