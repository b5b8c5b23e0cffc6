"""Which texts share passages, and which of those are quotations.

A passage that a few texts share ties them together. One that more texts have as their own is a
form, a signature or a disclaimer, and says nothing of how they are related.
"""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from textmargin.data.shingles import Shingles
from textmargin.data.spans import Spans

# A shingle is common if more texts than this have it without marking it as a quotation, or if more
# than that have it at all, as when customers quote an automatic reply.
_MOST_WRITERS = 5
_MOST_HOLDERS = 20
# Two texts are linked by this share of the shorter one's shingles, or else by this many.
_LINKING_SHARE = 0.5
_LINKING_SHINGLES = 25
# Or by this many that are marked as a quotation.
_LINKING_QUOTED = 6
# Fewer shingles than this are a stock phrase, unless they are all that the text has.
_FEWEST_SHINGLES = 4


class Links(NamedTuple):
    """Pairs of rows, the surest first."""

    first: np.ndarray
    second: np.ndarray


@attrs.frozen(eq=False)
class Sharing:
    """The shingles that occur more than once.

    Texts are ranked from the shortest, since a quotation comes from a shorter text than the one
    that it is in. The arrays have an entry for each occurrence: those of one shingle side by
    side, in the order of their texts' ranks.
    """

    shingles: Shingles
    row_of_rank: np.ndarray
    places: np.ndarray
    """Its place among the `shingles`."""
    ranks: np.ndarray
    begins: np.ndarray
    """Whether it is its shingle's first occurrence."""

    @classmethod
    def of(cls, shingles: Shingles, tie_breaks: np.ndarray) -> Sharing:
        row_of_rank = np.lexsort((tie_breaks, shingles.lengths))
        counts = shingles.counts[row_of_rank]
        moves = (np.cumsum(shingles.counts) - shingles.counts)[row_of_rank]
        moves -= np.cumsum(counts) - counts
        ranks = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        # With each one's position in its low bits, a plain sort does, at a fifth of the time.
        low_bits = np.uint64(2 ** len(ranks).bit_length() - 1)
        positions = np.arange(len(ranks))
        keys = shingles.hashes[positions + moves[ranks]] & ~low_bits
        keys |= positions.view(np.uint64)
        keys.sort()
        is_as_before = np.zeros(len(keys) + 1, bool)
        is_as_before[1:-1] = keys[1:] ^ keys[:-1] <= low_bits
        repeated = np.flatnonzero(is_as_before[:-1] | is_as_before[1:])
        positions = (keys[repeated] & low_bits).view(np.int64)
        ranks = ranks[positions]
        return cls(shingles, row_of_rank, positions + moves[ranks], ranks, ~is_as_before[repeated])

    def private_spans(self) -> Spans:
        """The long numbers and addresses, and each passage that a shorter text has too."""
        first_ranks = self.ranks[self.begins][np.cumsum(self.begins) - 1]
        is_repeat = np.zeros(len(self.shingles.hashes), bool)
        is_repeat[self.places[self.ranks != first_ranks]] = True
        # Five words recur by chance, so a passage is two runs together, or else a line.
        is_run = is_repeat & ~self.shingles.is_passage
        is_paired = np.zeros(len(is_run) + 1, bool)
        is_paired[1:-1] = is_run[:-1] & is_run[1:]
        is_repeat &= self.shingles.is_passage | is_paired[:-1] | is_paired[1:]
        rows = np.repeat(np.arange(len(self.row_of_rank), dtype=np.int32), self.shingles.counts)
        identifiers = self.shingles.identifiers
        return Spans.covering(
            np.concatenate([rows[is_repeat], identifiers.rows]),
            np.concatenate([self.shingles.starts[is_repeat], identifiers.starts]),
            np.concatenate([self.shingles.ends[is_repeat], identifiers.ends]),
        )

    def links(self, is_distinct: np.ndarray) -> Links:
        """The links between texts of which one quotes the other, or both a third.

        Only the rows where `is_distinct` take part, so that copies make no passage common.
        """
        holders = _Holders.of(self, is_distinct)
        is_common = (holders.writers > _MOST_WRITERS) | (holders.counts > _MOST_HOLDERS)
        rows = np.repeat(np.arange(len(self.row_of_rank), dtype=np.int32), self.shingles.counts)
        sizes = np.bincount(rows[self.shingles.is_linking], minlength=len(self.row_of_rank))
        sizes = sizes[self.row_of_rank]
        rare_sizes = sizes - np.bincount(
            holders.ranks[is_common & holders.is_linking], minlength=len(sizes)
        )
        pairs = [
            _links_by_rare_shingles(holders, is_common, sizes, rare_sizes),
            _links_of_wholly_common_texts(holders, rare_sizes),
        ]
        return Links(
            self.row_of_rank[np.concatenate([pair.first for pair in pairs])],
            self.row_of_rank[np.concatenate([pair.second for pair in pairs])],
        )


@attrs.frozen(eq=False)
class _Holders:
    """An entry for each shared shingle and each text that has it, in the order of `Sharing`."""

    ranks: np.ndarray
    is_linking: np.ndarray
    is_quoted: np.ndarray
    shortest: np.ndarray
    """The entry of the shingle's shortest holder."""
    counts: np.ndarray
    """How many holders the shingle has."""
    writers: np.ndarray
    """How many of those do not mark it as a quotation."""

    @classmethod
    def of(cls, sharing: Sharing, is_distinct: np.ndarray) -> _Holders:
        is_new_text = sharing.begins | (np.diff(sharing.ranks, prepend=-1) != 0)
        kept = np.flatnonzero(is_new_text & is_distinct[sharing.row_of_rank][sharing.ranks])
        numbers = np.cumsum(sharing.begins)[kept]
        starts = np.flatnonzero(np.diff(numbers, prepend=-1))
        counts = np.diff(starts, append=len(kept))
        is_quoted = sharing.shingles.is_quoted[sharing.places[kept]]
        writers = np.add.reduceat(~is_quoted, starts, dtype=np.int32)
        return cls(
            ranks=sharing.ranks[kept],
            is_linking=sharing.shingles.is_linking[sharing.places[kept]],
            is_quoted=is_quoted,
            shortest=np.repeat(starts, counts),
            counts=np.repeat(counts, counts),
            writers=np.repeat(writers, counts),
        )


def _links_by_rare_shingles(
    holders: _Holders, is_common: np.ndarray, sizes: np.ndarray, rare_sizes: np.ndarray
) -> Links:
    """The links between texts that share enough rare shingles.

    Each holder of a shingle is compared only with the shortest, so the work stays linear.
    """
    is_later = holders.shortest != np.arange(len(holders.ranks))
    counted = np.flatnonzero(is_later & ~is_common & holders.is_linking[holders.shortest])
    shorter = holders.ranks[holders.shortest[counted]].astype(np.int64)
    pairs, pair_of = np.unique(shorter * len(sizes) + holders.ranks[counted], return_inverse=True)
    shared = np.bincount(pair_of, minlength=len(pairs))
    is_quoted = holders.is_quoted[counted] | holders.is_quoted[holders.shortest[counted]]
    quoted = np.bincount(pair_of, is_quoted, len(pairs))
    shorter, longer = np.divmod(pairs, len(sizes))
    shares = shared / np.maximum(rare_sizes[shorter], 1)
    is_enough = (shared >= np.minimum(sizes[shorter] - 1, _FEWEST_SHINGLES)) | (shares >= 1)
    is_long = (shared >= _LINKING_SHINGLES) | (quoted >= _LINKING_QUOTED)
    linked = np.flatnonzero(is_long | (is_enough & (shares >= _LINKING_SHARE)))
    linked = linked[np.argsort(-(shares * shared)[linked], kind="stable")]
    return Links(shorter[linked], longer[linked])


def _links_of_wholly_common_texts(holders: _Holders, rare_sizes: np.ndarray) -> Links:
    """The first mails of a long thread are quoted so often that all their shingles are common.

    Each such text is linked to the longer holders of its least common shingle. If those are many,
    it may be an empty form, so it is linked only to the next longer one.
    """
    has_next = np.append(holders.shortest[1:] == holders.shortest[:-1], False)[: len(holders.ranks)]
    entries = np.flatnonzero(has_next & holders.is_linking & (rare_sizes[holders.ranks] == 0))
    entries = entries[np.lexsort((holders.counts[entries], holders.ranks[entries]))]
    entries = entries[np.diff(holders.ranks[entries], prepend=-1) != 0]
    n_longer = holders.shortest[entries] + holders.counts[entries] - entries - 1
    n_linked = np.where(holders.counts[entries] > _MOST_HOLDERS, 1, n_longer)
    own = np.repeat(entries, n_linked)
    steps = np.arange(len(own)) - np.repeat(np.cumsum(n_linked) - n_linked, n_linked) + 1
    return Links(holders.ranks[own], holders.ranks[own + steps])
