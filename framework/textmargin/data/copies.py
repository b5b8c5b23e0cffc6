"""Recognising copies of a document."""

import hashlib

import numpy as np

from textmargin.data.corpus import Corpus
from textmargin.data.document import Document

_ENTRIES_AT_ONCE = 2**14


def fingerprint(text: str) -> int:
    """A hash that ignores case and spacing, and is the same on any machine. 0 if it is empty."""
    content = " ".join(text.casefold().split()).encode(errors="replace")
    digest = hashlib.blake2b(content, digest_size=8).digest()
    return int.from_bytes(digest) >> 1 if content else 0


def fingerprint_of(document: Document) -> int:
    if document.vector is None:
        return fingerprint(document.text)
    columns, values = document.vector
    return int(
        _vector_fingerprints(np.asarray(columns), np.asarray(values), np.array([0, len(columns)]))[
            0
        ]
    )


def _vector_fingerprints(columns: np.ndarray, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum over each row's entries, each scrambled as in SplitMix64."""
    bits = values.astype(np.float32, copy=False).view(np.uint32)
    totals = np.zeros(len(starts), np.uint64)
    carried = np.zeros(1, np.uint64)
    for at in range(0, len(bits), _ENTRIES_AT_ONCE):
        own = slice(at, at + _ENTRIES_AT_ONCE)
        mixed = columns[own].astype(np.uint64) << 32 | bits[own]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            mixed ^= mixed >> shift
            mixed *= np.uint64(factor)
        mixed ^= mixed >> 31
        mixed[:1] += carried
        ending = slice(*np.searchsorted(starts, [at, at + len(mixed)], side="right"))
        sums = np.cumsum(mixed)
        totals[ending] = sums[starts[ending] - at - 1]
        carried = sums[-1:]
    return (np.diff(totals) >> 1).astype(np.int64)


def fingerprints(corpus: Corpus) -> np.ndarray:
    if corpus.vectors is None:
        return np.fromiter(map(fingerprint, corpus.texts), np.int64, len(corpus))
    return _vector_fingerprints(corpus.vectors.indices, corpus.vectors.data, corpus.vectors.indptr)


def first_copies(prints: np.ndarray) -> np.ndarray:
    """For each document, the first row that has its text. Empty texts are not copies."""
    _, first, place = np.unique(prints, return_index=True, return_inverse=True)
    return np.where(prints == 0, np.arange(len(prints)), first[place])
