"""What a reader plugin is given: a `Source` to read, and the user's `ReadOptions`."""

from textmargin.data.hierarchy import Hierarchy
from textmargin.data.judgement import Annotator, Judgement
from textmargin.data.layout import Layout
from textmargin.inputs.archives import path_order
from textmargin.inputs.databases import OWN_TABLES, database_errors, database_url
from textmargin.inputs.limits import MAX_DOCUMENT_SIZE
from textmargin.inputs.source import ReadOptions, Source
from textmargin.io.sheets.columns import sheet_columns

__all__ = [
    "MAX_DOCUMENT_SIZE",
    "OWN_TABLES",
    "Annotator",
    "Hierarchy",
    "Judgement",
    "Layout",
    "ReadOptions",
    "Source",
    "database_errors",
    "database_url",
    "path_order",
    "sheet_columns",
]
