"""Sparse vectors in the format of SVMlight and LIBSVM."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Literal

import attrs
import numpy as np

from textmargin import DataError, Document, option, setting
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import (
    Oddities,
    ignore_separator,
    refuse_columns,
    sample_lines,
    warn,
)

MAX_INDEX = 2**24
_LARGEST_VALUE = float(np.finfo(np.float32).max)
_FEATURE = r"\d{1,18}:[^\s:]+"
_FEATURES = re.compile(rf"(?:{_FEATURE}(?:\s+|$))*+", re.ASCII)
_ROW = re.compile(r"\s*((?:[^\s:,]+,\s*)*[^\s:]+(?:\s+|$))?")
_NOT_FEATURE = re.compile(r"(?<!\S)(?:qid|sid|cost):\S+\s*")
_LIKELY_ROW = re.compile(r"\s*([^\s:]+\s+)?((\d+|qid|sid|cost):[-+.\deE]+(\s+|$))++")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(\.0*)?")
_NAMED_LABEL = re.compile(r'# label ([-+]?\d+) is (".*"|null)\s*')
_SIZES = re.compile(r"\d+ \d+ \d+\s*")


@attrs.frozen
class SvmLight:
    """A vector on each line: labels with commas between them, then index:value pairs."""

    zero: Literal["class", "unlabelled"] | None = option(
        None, "What the target 0 means; by default unlabelled if the other targets are +1 and -1."
    )

    def sniff(self, source: Source) -> float:
        lines = [line.partition("#")[0] for line in sample_lines(source, 100)]
        rows = [line for line in lines if len(line.split()) > 1 or ":" in line]
        likely = sum(_LIKELY_ROW.fullmatch(row) is not None for row in rows)
        if lines and source.suffix in (".svm", ".svmlight", ".libsvm"):
            return 0.87
        return 0.75 if likely and 2 * likely >= len(rows) and source.suffix != ".csv" else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "svmlight")
        ignore_separator(source, options, "SVMlight separates labels with commas")
        zero_is_unlabelled = self.zero == "unlabelled"
        if self.zero is None and options.labelled is not False and _is_transductive(source):
            zero_is_unlabelled = True
            warn(
                f"{source.name} has the targets +1, -1 and 0, so 0 was read as unlabelled, as in "
                f"SVMlight; settle it with {setting('format', 'svmlight:zero=unlabelled')} or "
                "zero=class"
            )
        oddities = Oddities(source.name, "line")
        number = 0
        names: dict[str, str] = {}  # as `convert` notes them in comments
        for place, line in enumerate(source.lines(), 1):
            if named := _NAMED_LABEL.fullmatch(line):
                if named[2] != "null":
                    with contextlib.suppress(ValueError):
                        names[_label(named[1])] = json.loads(named[2])
                elif named[1] == "0" and self.zero is None:
                    zero_is_unlabelled = True
            content = line.partition("#")[0].rstrip("\r\n")
            # scikit-learn writes a row with neither label nor feature as one space.
            if not content.strip() and (content != " " or "#" in line):
                continue
            if place == 1 and _SIZES.fullmatch(content):  # extreme classification sets start so
                continue
            if "id:" in content or "cost:" in content:
                if "cost:" in content:
                    oddities.note("cost: is ignored, and every row weighs the same", place)
                content = _NOT_FEATURE.sub("", content)
            start = _ROW.match(content)
            assert start is not None  # every part is optional
            try:
                vector = _vector(content[start.end() :])
            except ValueError as error:
                raise DataError(f"{source.name}, line {place}: {error}") from None
            number += 1
            targets = _targets(start)
            if zero_is_unlabelled and targets == ["0"]:
                yield Document(str(number), "", [], vector, labelled=False)
                continue
            labels = dict.fromkeys(names.get(label, label) for label in targets)
            yield Document(str(number), "", list(labels), vector)
        oddities.report()


def _is_transductive(source: Source) -> bool:
    """Whether the targets are +1, -1 and 0. In any other file, 0 is a class."""
    source.spool()
    seen: set[str] = set()
    for line in source.lines():
        start = _ROW.match(line.partition("#")[0])
        targets = _targets(start) if start else []
        seen.update(targets)
        if len(targets) > 1 or not seen <= {"1", "-1", "0"} or line.startswith("# label 0 is "):
            return False
    return len(seen) == 3


def _targets(start: re.Match[str]) -> list[str]:
    return list(map(_label, (start[1] or "").replace(",", " ").split()))


def _label(written: str) -> str:
    number = _WHOLE_NUMBER.fullmatch(written)
    return number[1] if number else written


def _vector(features: str) -> tuple[np.ndarray, np.ndarray]:
    end = _FEATURES.match(features).end()  # type: ignore[union-attr]  # it matches ""
    if features[end:].strip():
        raise ValueError(
            f"expected index:value, not {features[end:].split()[0][:40]!r}; if this is not an "
            f"SVMlight file, name its format with {setting('format')}"
        )
    numbers = features.replace(":", " ").split()
    columns = np.array(list(map(int, numbers[::2])), np.int64)
    values = np.array(list(map(float, numbers[1::2])), np.float64)
    if columns.max(initial=0) > MAX_INDEX:
        raise ValueError(f"index {columns.max()} is over the limit of {MAX_INDEX:,}")
    if not np.abs(values).max(initial=0) <= _LARGEST_VALUE:
        raise ValueError("a value is NaN, infinite or too large")
    if len(set(columns.tolist())) < len(columns):
        raise ValueError("an index appears twice")
    return columns, values
