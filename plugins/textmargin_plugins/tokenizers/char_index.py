"""Finding one text's character n-grams in a vocabulary, without making a string of each."""

from collections.abc import Sequence

import numpy as np


def _codes(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


class CharIndex:
    """Each n-gram is a number whose digits are its characters. No digit is 0, so none collide."""

    def __init__(self, terms: Sequence[str], shortest: int, longest: int) -> None:
        codes = _codes("".join(terms))
        lengths = np.fromiter(map(len, terms), np.int64, len(terms))
        is_used = np.append(np.bincount(codes) > 0, False)
        self._digits = np.where(is_used, np.cumsum(is_used) + 1, 1)  # 1 for any other character
        base = int(self._digits.max()) + 1
        longest_term = int(lengths.max(initial=0))
        self.is_usable = lengths.min(initial=1) > 0 and base ** max(longest, longest_term) < 2**63
        if not self.is_usable:
            return
        self._powers = [base ** np.arange(size) for size in range(shortest, longest + 1)]
        starts = np.cumsum(lengths) - lengths
        places = np.arange(len(codes)) - starts.repeat(lengths)
        keys = np.add.reduceat(self._digits[codes] * base**places, starts) if terms else starts
        order = np.argsort(keys)
        self._keys = np.append(keys[order], 2**63 - 1)
        self._columns = np.append(order, -1).astype(np.int32)

    def columns(self, text: str) -> np.ndarray:
        digits = self._digits.take(_codes(text), mode="clip")
        grams = [np.correlate(digits, x) for x in self._powers if len(x) <= len(digits)]
        keys = np.concatenate(grams) if grams else digits[:0]
        keys.sort()  # which makes the search quicker
        places = self._keys.searchsorted(keys)
        return np.where(self._keys.take(places) == keys, self._columns.take(places), -1)
