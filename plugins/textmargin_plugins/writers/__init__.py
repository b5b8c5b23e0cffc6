"""File formats to write."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_writers() -> dict[str, Any]:
    from textmargin_plugins.writers.delimited import Csv, Tsv
    from textmargin_plugins.writers.excel import Excel
    from textmargin_plugins.writers.fasttext import FastText
    from textmargin_plugins.writers.json_lines import JsonLines
    from textmargin_plugins.writers.parquet import Parquet
    from textmargin_plugins.writers.sql import Sql
    from textmargin_plugins.writers.svmlight import SVMlight

    return {
        "jsonl": JsonLines,
        "csv": Csv,
        "tsv": Tsv,
        "xlsx": Excel,
        "parquet": Parquet,
        "sql": Sql,
        "fasttext": FastText,
        "svmlight": SVMlight,
    }
