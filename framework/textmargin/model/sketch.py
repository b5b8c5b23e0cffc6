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
# A text that is added later sets its bucket's sign this often, and so also agrees 8 times in 10.
_SETTING_SHARE = 0.6
# Beyond this many texts for each bucket, the earliest would be all but forgotten.
_MOST_LOAD = 1.5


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

    def with_more(self, fingerprints: np.ndarray) -> list[Sketch]:
        """One that knows these texts too; or, if it has no room, itself and a further one."""
        prints = _distinct(fingerprints)
        if self.texts + len(prints) <= _MOST_LOAD * self.n_buckets:
            return [self._overwritten(prints)]
        size = max(self.texts, self.n_buckets)
        if 2 * len(prints) >= size:
            return list(filter(None, [self, Sketch.of(prints)]))
        signs = np.packbits(np.random.default_rng(self.digest).random(size) < 0.5)
        return [self, Sketch(signs, 0, 0.5, 0, size)._overwritten(prints)]

    def _overwritten(self, prints: np.ndarray) -> Sketch:
        if not len(prints):
            return self
        signs = np.unpackbits(self.signs)
        buckets = (prints >> 1) % self.n_buckets
        is_set = np.random.default_rng(self.digest).random(len(prints)) < _SETTING_SHARE
        signs[buckets[is_set]] = prints[is_set] & 1
        # Expected leads, since a measured one would tell of the few texts of a small update.
        kept = np.exp(-_SETTING_SHARE * len(prints) / self.n_buckets)
        leads = [(self.agreement - 0.5) * kept, _SETTING_SHARE / 2 * (1 + kept) / 2]
        agreement = 0.5 + float(np.average(leads, weights=[self.texts, len(prints)]))
        digest = (self.digest + _digest(prints)) % _DIGEST
        texts = self.texts + len(prints)
        return Sketch(np.packbits(signs), texts, agreement, digest, self.n_buckets)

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
