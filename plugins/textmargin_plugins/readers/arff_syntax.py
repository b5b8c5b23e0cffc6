"""The header and rows of an ARFF file. SciPy's parser refuses string attributes."""

import re
from collections.abc import Iterator

import attrs

from textmargin import DataError, setting
from textmargin.sources import Source
from textmargin_plugins.readers.common import Oddities

Values = dict[int, str | None]
"""A row's values by the position of their attribute; None for `?`."""

_TOKEN = re.compile(
    r"""'((?:[^'\\]++|\\.)*+)'|"((?:[^"\\]++|\\.)*+)"|%.*|[{},'"]|[^\s{},'"%][^\s{},%]*+"""
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric"}
_KINDS |= {"string": "string", "date": "date", "{": "nominal"}


@attrs.frozen
class Attribute:
    name: str
    kind: str
    values: tuple[str, ...] = ()

    @property
    def default(self) -> str:
        """The value that a sparse row leaves out."""
        return self.values[0] if self.values else "0" if self.kind == "numeric" else ""


class _Quoted(str):
    """A token that was in quotes, and so is neither punctuation nor a missing value."""


def _is(token: str, mark: str) -> bool:
    return token == mark and type(token) is str


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)


def _tokens(line: str) -> list[str]:
    """As in Weka, commas and spaces both separate values."""
    tokens: list[str] = []
    for found in _TOKEN.finditer(line):
        if found.lastindex:
            tokens.append(_Quoted(_ESCAPE.sub(_unescaped, found[found.lastindex])))
        elif found[0] in "'\"":
            raise ValueError("a quote is not closed")
        elif found[0][0] not in ",%":
            tokens.append(found[0])
    return tokens


class ArffFile:
    """Reads the header at once, and the rows as they are asked for."""

    def __init__(self, source: Source) -> None:
        self.relation = ""
        self.attributes: list[Attribute] = []
        self._source = source
        self._lines = enumerate(source.lines(), 1)
        for number, line in self._lines:
            try:
                if self._declare(_tokens(line)):
                    return
            except ValueError as error:
                raise DataError(f"{source.name}, line {number}: {error}") from None
        if self.attributes:
            raise DataError(f"{source.name} has no @data line; is it cut short?")

    def _declare(self, tokens: list[str]) -> bool:
        """Take in a line of the header; True at its end."""
        keyword = tokens[0].lower() if tokens else None
        if keyword == "@relation":
            self.relation = " ".join(tokens[1:])
        elif keyword == "@attribute" and len(tokens) > 2:
            if (kind := _KINDS.get(tokens[2].lower())) is None:
                raise ValueError(f"attributes of the type {tokens[2]!r} cannot be read")
            values = tuple(map(str, tokens[3:-1])) if kind == "nominal" else ()
            if kind == "nominal" and not _is(tokens[-1], "}"):
                raise ValueError("the list of values is not closed")
            self.attributes.append(Attribute(str(tokens[1]), kind, values))
        elif keyword not in (None, "@data"):
            raise ValueError(f"expected @relation, @attribute or @data; see {setting('format')}")
        if keyword == "@data" and len({x.name for x in self.attributes}) < len(self.attributes):
            raise ValueError("two of the attributes above have one name")
        return keyword == "@data"

    def rows(self) -> Iterator[tuple[int, Values]]:
        """Each row with its line. A sparse row has only the values that it lists."""
        oddities = Oddities(self._source.name, "line")
        allowed = [frozenset(attribute.values) for attribute in self.attributes]
        for number, line in self._lines:
            try:
                if not (tokens := _tokens(line)):
                    continue
                if len(tokens) > 3 and _is(tokens[-3], "{") and _is(tokens[-1], "}"):
                    oddities.note("the weight is ignored, and every row weighs the same", number)
                    del tokens[-3:]
                values = self._values(tokens)
                for at, value in values.items():
                    if allowed[at] and value is not None and value not in allowed[at]:
                        name = self.attributes[at].name
                        raise ValueError(f"{value[:40]!r} is not a declared value of {name!r}")
            except ValueError as error:
                raise DataError(f"{self._source.name}, line {number}: {error}") from None
            yield number, values
        oddities.report()

    def _values(self, tokens: list[str]) -> Values:
        width = len(self.attributes)
        if _is(tokens[0], "{"):
            indices = tokens[1:-1:2]
            values = tokens[2:-1:2]
            is_valid = all(index.isdecimal() and int(index) < width for index in indices)
            if not (
                is_valid
                and _is(tokens[-1], "}")
                and len(set(indices)) == len(values) == len(indices)
            ):
                raise ValueError(f"expected {{index value, ...}} with indices below {width}")
            pairs = zip(map(int, indices), values, strict=True)
        elif len(tokens) == width:
            pairs = zip(range(width), tokens, strict=True)
        else:
            raise ValueError(
                f"{len(tokens)} values where there are {width} attributes; "
                "put quotes around a value that holds a space or a comma"
            )
        return {at: None if _is(value, "?") else str(value) for at, value in pairs}
