"""Sparse vectors in the format of SVMlight and LIBSVM."""

import contextlib
import json
import re
from collections.abc import Iterator

import attrs
import numpy as np

from textmargin import DataError, Document
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import refuse_columns, sample_lines

MAX_INDEX = 2**24
_LARGEST_VALUE = float(np.finfo(np.float32).max)
_FEATURE = r"\d{1,18}:[^\s:]+"
_FEATURES = re.compile(rf"(?:{_FEATURE}(?:\s+|$))*+", re.ASCII)
_ROW = re.compile(r"\s*((?:[^\s:,]+,\s*)*[^\s:]+(?:\s+|$))?(?:(?:qid|sid|cost):\S+\s*)*")
_LIKELY_ROW = re.compile(r"\s*([^\s:]+\s+)?(qid:\d+\s+)?(\d+:[-+.\deE]+(\s+|$))++")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(\.0*)?")
_NAMED_LABEL = re.compile(r'# label (\d+) is (".*")\s*')
_SIZES = re.compile(r"\d+ \d+ \d+\s*")


@attrs.frozen
class SvmLight:
    """A vector on each line: labels with commas between them, then index:value pairs."""

    def sniff(self, source: Source) -> float:
        lines = [line.partition("#")[0] for line in sample_lines(source, 100)]
        rows = [line for line in lines if len(line.split()) > 1 or ":" in line]
        likely = sum(_LIKELY_ROW.fullmatch(row) is not None for row in rows)
        if lines and source.suffix in (".svm", ".svmlight", ".libsvm"):
            return 0.87
        return 0.75 if likely and 2 * likely >= len(rows) and source.suffix != ".csv" else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "svmlight")
        number = 0
        names: dict[str, str] = {}  # as `convert` notes them in comments
        for place, line in enumerate(source.lines(), 1):
            if named := _NAMED_LABEL.fullmatch(line):
                with contextlib.suppress(ValueError):
                    names[named[1]] = json.loads(named[2])
            content = line.partition("#")[0].rstrip("\r\n")
            # scikit-learn writes a row with neither label nor feature as one space.
            if not content.strip() and (content != " " or "#" in line):
                continue
            if place == 1 and _SIZES.fullmatch(content):  # extreme classification sets start so
                continue
            start = _ROW.match(content)
            assert start is not None  # every part is optional
            try:
                vector = _vector(content[start.end() :])
            except ValueError as error:
                raise DataError(f"{source.name}, line {place}: {error}") from None
            number += 1
            labels = dict.fromkeys(map(_label, (start[1] or "").replace(",", " ").split()))
            labels = dict.fromkeys(names.get(label, label) for label in labels)
            yield Document(str(number), "", list(labels), vector)


def _label(written: str) -> str:
    number = _WHOLE_NUMBER.fullmatch(written)
    return number[1] if number else written


def _vector(features: str) -> tuple[np.ndarray, np.ndarray]:
    end = _FEATURES.match(features).end()  # type: ignore[union-attr]  # it matches ""
    if features[end:].strip():
        raise ValueError(
            f"expected index:value, not {features[end:].split()[0][:40]!r}; "
            "if this is not an SVMlight file, name its format with --format"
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
