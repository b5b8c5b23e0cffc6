"""The command line. These names are for plugins that add a command."""

from textmargin.cli.flags import Jobs, Json, Memory, Report, Seed
from textmargin.cli.output import print_json, print_table
from textmargin.runtime.files import check_output

__all__ = ["Jobs", "Json", "Memory", "Report", "Seed", "check_output", "print_json", "print_table"]
