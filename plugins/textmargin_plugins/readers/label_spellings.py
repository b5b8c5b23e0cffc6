"""Labels that are written otherwise than the rest of their column: 1.0, 1,0, a dash, `fees.`."""

import re
from collections import Counter

from textmargin_plugins.readers.common import MISSING, without_exponent

_NO_NUMBER = frozenset(("nan", "NaN", "-", "\u2013", "\u2014"))
_NARROW = {ord(x) + 0xFEE0: x for x in "0123456789."}  # from their full-width forms
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]\d+)?")
_WHOLE = re.compile(r"(-?\d+)(\.0|,00?)")


class Spellings:
    """How the first cells of a column spell its labels."""

    def __init__(self, cells: Counter[str], commas_separate: bool) -> None:
        self._counts = cells
        self.changed: dict[str, str] = {}
        """The labels that gained or lost a full stop."""
        values = cells.keys() - MISSING - _NO_NUMBER
        numbers = {x for x in values if _NUMBER.fullmatch(x.translate(_NARROW))}
        self._are_numbers = bool(values) and numbers == values
        # pandas writes whole numbers so beside a missing one. Beside a 2, 1,0 may be two labels.
        self._are_whole = bool(values) and all(
            _WHOLE.fullmatch(x.translate(_NARROW)) for x in values
        )
        self._are_whole &= not (commas_separate and any("," in value for value in values))
        others = sum(cells[cell] for cell in values - numbers)
        is_stray = others == 1 and sum(cells[cell] for cell in numbers) >= 10
        self.stray = min(values - numbers) if is_stray else None
        """The one cell that is not a number, as all the others are."""

    def of_cell(self, cell: str) -> str:
        """Among numbers, a dash or NaN is blank."""
        if not self._are_numbers:
            return cell
        cell = cell.translate(_NARROW)
        if self._are_whole and (whole := _WHOLE.fullmatch(cell)):
            return whole[1]
        return "" if cell in _NO_NUMBER else without_exponent(cell)

    def of_label(self, label: str) -> str:
        """With or without a last full stop, whichever is commoner."""
        bare = label.removesuffix(".")
        if not bare[-1:].isalnum() or not self._counts[bare] + self._counts[f"{bare}."]:
            return label
        usual = f"{bare}." if self._counts[f"{bare}."] > self._counts[bare] else bare
        if usual != label:
            self.changed[label] = usual
        return usual
