"""Telling what share of a file a model was trained on, and little of any one text.

Each text's fingerprint gives it a bucket and a sign, and only the commonest sign of each bucket is
kept. There are as many buckets as texts. A training text then agrees with its bucket about 8 times
in 10, and any other text 5 times in 10. With fewer buckets, 60 training texts could pass for new.
"""

from __future__ import annotations

import attrs
import numpy as np

# Real traffic repeats some texts, so a share counts only if it is clearly above this.
_HARMLESS_SHARE = 0.1
# At that share. With no text in common they are several times rarer.
_FALSE_ALARMS = 0.008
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
    n_buckets: int = attrs.field()

    @n_buckets.default
    def _buckets_of_format_3(self) -> int:
        return max(self.texts // 4, 1)

    @classmethod
    def of(cls, fingerprints: np.ndarray) -> Sketch | None:
        if not len(prints := _distinct(fingerprints)):
            return None
        size = len(prints)
        buckets = (prints >> 1) % size
        signs = prints & 1
        commonest = np.bincount(buckets, 2 * signs - 1, size) > 0
        agreement = float(np.mean(commonest[buckets] == signs))
        return cls(np.packbits(commonest), len(prints), agreement, _digest(prints), size)

    def share(self, fingerprints: np.ndarray) -> float | None:
        """Of these texts, about how many were trained on; None unless clearly over a tenth."""
        prints = _distinct(fingerprints)
        lead = self.agreement - 0.5
        if (len(prints), _digest(prints)) == (self.texts, self.digest):
            return 1.0
        if not len(prints) or lead <= 0:
            return None
        agrees = np.unpackbits(self.signs)[(prints >> 1) % self.n_buckets] == prints & 1
        from scipy.special import bdtrc

        chance = bdtrc(agrees.sum() - 1, len(prints), 0.5 + _HARMLESS_SHARE * lead)
        return min(float(agrees.mean() - 0.5) / lead, 1.0) if chance <= _FALSE_ALARMS else None


def _distinct(fingerprints: np.ndarray) -> np.ndarray:
    ordered = np.sort(fingerprints)  # np.unique hashes, which takes ten times as long
    return ordered[np.diff(ordered, prepend=0) != 0]


def _digest(prints: np.ndarray) -> int:
    return int((prints % _DIGEST).sum() % _DIGEST)
