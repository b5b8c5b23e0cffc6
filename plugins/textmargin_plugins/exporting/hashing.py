"""Terms as numbers, since ONNX cannot cut or join strings.

A term's UTF-8 bytes are one long number, and the graph keeps its remainders by two primes. The
first gives a hidden term's hash, as in the model file. Both give a readable term's key of 62 bits.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from textmargin import ConfigError
from textmargin.protocols import State
from textmargin_plugins.exporting.graph import Tensor, concat

# Each is below 2**31, so that a product of two remainders fits in int64.
_PRIMES = 2_038_075_199, 1_846_390_103
# Powers of 256 are looked up by the digits of their exponent, for words of up to 2**30 bytes.
_RADIX = 64
_DIGITS = 5


def key_of(term: str) -> int:
    """The byte in front tells "ab" from "\\0ab"."""
    encoded = term.encode("utf-8", "surrogatepass")
    return int.from_bytes(encoded) % _PRIMES[0] << 31 | int.from_bytes(b"\1" + encoded) % _PRIMES[1]


@attrs.frozen(eq=False)
class Strings:
    """A row for each string, and a column for each prime."""

    values: Tensor
    shifts: Tensor
    """256 to the power of its length in bytes."""

    @classmethod
    def of_chars(cls, codes: Tensor) -> Strings:
        values, widths = _utf8(codes)
        shifts = codes.graph.tensor([[256**width % p for p in _PRIMES] for width in range(5)])
        return cls(values.reshape(-1, 1) % _PRIMES, shifts[widths])

    @classmethod
    def of_runs(cls, codes: Tensor, is_kept: Tensor, is_last: Tensor) -> Strings:
        """The kept characters of each run. The text's last character ends one."""
        values, widths = (part.where(is_kept, 0) for part in _utf8(codes))
        ends = widths.cumsum()
        run_ends = ends[is_last]
        to_come = run_ends[is_last.cumsum(exclusive=True)] - ends
        parts = values.reshape(-1, 1) * _powers(to_come) % _PRIMES
        totals = parts.cumsum()[is_last]
        sums = (totals - totals.previous([0, 0])) % _PRIMES
        return cls(sums, _powers(run_ends - run_ends.previous(0)))

    @classmethod
    def stacked(cls, parts: Sequence[Strings]) -> Strings:
        return cls(concat(*(x.values for x in parts)), concat(*(x.shifts for x in parts)))

    def __getitem__(self, index: slice | Tensor) -> Strings:
        return Strings(self.values[index], self.shifts[index])

    def __add__(self, other: Strings) -> Strings:
        values = (self.values * other.shifts + other.values) % _PRIMES
        return Strings(values, self.shifts * other.shifts % _PRIMES)

    def ngrams(self, longest: int, joiner: str = "") -> list[Strings]:
        """Those of each size from 1 on."""
        grams = [self]
        following = self
        if joiner and longest > 1:
            constants = [[ord(joiner)] * 2], [[256] * 2]
            following = Strings(*map(self.values.graph.tensor, constants)) + self
        for size in range(1, longest):
            grams.append(grams[-1][:-1] + following[size:])
        return grams

    def keys(self) -> Tensor:
        second = (_column(self.values, 1) + _column(self.shifts, 1)) % _PRIMES[1]
        return _column(self.values, 0) * 2**31 + second

    def columns(self, block: State) -> Tensor:
        """Each one's column in a block, counted from 1; 0 for an unknown term."""
        readable = list(map(key_of, block["terms"]))
        hidden = block["hidden"]
        if len(set(readable)) < len(readable):
            raise ConfigError("two of this model's terms would have the same number in ONNX")
        found = self.keys().look_up(readable, range(1, len(readable) + 1))
        if not len(hidden["hashes"]):
            return found
        # The top bits of checksum × salt modulo 2**64, by halves so that nothing overflows.
        checksums = _column(self.values, 0)
        high, low = divmod(hidden["salt"], 2**32)
        top = (checksums * high + checksums * low // 2**32) % 2**32
        columns = range(len(readable) + 1, len(readable) + len(hidden["hashes"]) + 1)
        for level in range(hidden["levels"]):
            bits = hidden["bits"] + 2 * level
            hashes = top // 2 ** (32 - bits)
            if level:
                hashes = hashes + 2**bits
            found = found.where(found > 0, hashes.look_up(hidden["hashes"].tolist(), columns))
        return found


def _column(matrix: Tensor, column: int) -> Tensor:
    return matrix.op("Gather", column, axis=1)


def _utf8(codes: Tensor) -> tuple[Tensor, Tensor]:
    """Each character's bytes as one number, and how many they are."""
    graph = codes.graph
    above = [(codes >= first).astype(np.int64) for first in (0x80, 0x800, 0x10000)]
    widths = above[0] + above[1] + above[2] + 1
    # Each group of six bits moves up into a byte of its own.
    spread = codes + codes // 64 * 192 + codes // 64**2 * (192 << 8) + codes // 64**3 * (192 << 16)
    marked = spread + graph.tensor([0, 0, 0xC080, 0xE08080, 0xF0808080])[widths]
    return marked.where(widths > 1, codes), widths


def _powers(exponents: Tensor) -> Tensor:
    graph = exponents.graph

    def of_digit(place: int) -> Tensor:
        unit = _RADIX**place
        table = [[pow(256, digit * unit, prime) for prime in _PRIMES] for digit in range(_RADIX)]
        return graph.tensor(table)[exponents // unit % _RADIX]

    def with_higher_digits(flat: Tensor) -> Tensor:
        powers = flat.reshape(-1, 2)
        for place in range(1, _DIGITS):
            powers = powers * of_digit(place) % _PRIMES
        return powers.reshape(-1)

    is_long = (exponents >= _RADIX).any()
    return graph.only_if(is_long, of_digit(0).reshape(-1), with_higher_digits).reshape(-1, 2)
