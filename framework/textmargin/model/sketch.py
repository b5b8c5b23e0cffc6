"""Telling what share of a file a model was trained on, and nearly nothing of any one text.

Each text's fingerprint gives it a bucket and a sign. Only the commonest sign of each bucket, which
has about four texts, is kept. A training text then agrees with its bucket about 7 times in 10, and
any other text 5 times in 10.
"""

from __future__ import annotations

import math

import attrs
import numpy as np

_TEXTS_PER_BUCKET = 4
# A share counts if it is above the first by this many standard errors: 1 false alarm in 1,000.
_HARMLESS_SHARE, _ERRORS = 0.1, 3.1
_DIGEST = 2**16


@attrs.frozen(eq=False)
class Sketch:
    signs: np.ndarray
    """A bit for each bucket."""
    texts: int
    agreement: float
    """The share of the training texts that have their bucket's sign."""
    digest: int
    """Of all the texts together, which recognises a file too small for the signs to."""

    @classmethod
    def of(cls, fingerprints: np.ndarray) -> Sketch | None:
        if not len(prints := _distinct(fingerprints)):
            return None
        size = _n_buckets(len(prints))
        buckets, signs = (prints >> 1) % size, prints & 1
        commonest = np.bincount(buckets, 2 * signs - 1, size) > 0
        agreement = float(np.mean(commonest[buckets] == signs))
        return cls(np.packbits(commonest), len(prints), agreement, _digest(prints))

    @property
    def n_buckets(self) -> int:
        return _n_buckets(self.texts)

    def share(self, fingerprints: np.ndarray) -> float | None:
        """Of these texts, about how many were trained on; None unless clearly over a tenth."""
        prints, lead = _distinct(fingerprints), self.agreement - 0.5
        if (len(prints), _digest(prints)) == (self.texts, self.digest):
            return 1.0
        if not len(prints) or lead <= 0:
            return None
        agrees = np.unpackbits(self.signs)[(prints >> 1) % self.n_buckets] == prints & 1
        share, error = (agrees.mean() - 0.5) / lead, 0.5 / math.sqrt(len(prints)) / lead
        return min(float(share), 1.0) if share - _ERRORS * error > _HARMLESS_SHARE else None


def _distinct(fingerprints: np.ndarray) -> np.ndarray:
    ordered = np.sort(fingerprints)  # np.unique hashes, which takes ten times as long
    return ordered[np.diff(ordered, prepend=0) != 0]


def _n_buckets(texts: int) -> int:
    return max(texts // _TEXTS_PER_BUCKET, 1)


def _digest(prints: np.ndarray) -> int:
    return int((prints % _DIGEST).sum() % _DIGEST)
