"""Recognising copies of a document."""

import hashlib

import numpy as np

from textmargin.data.corpus import Corpus, Document


def fingerprint(content: str | bytes) -> int:
    """Equal for texts that differ only in case and spacing, on any machine. 0 for an empty one."""
    if isinstance(content, str):
        content = " ".join(content.casefold().split()).encode(errors="replace")
    digest = hashlib.blake2b(content, digest_size=8).digest()
    return int.from_bytes(digest) >> 1 if content else 0


def fingerprint_of(document: Document) -> int:
    if document.vector is None:
        return fingerprint(document.text)
    columns, values = document.vector
    return fingerprint(np.asarray(columns, "<i8").tobytes() + np.asarray(values, "<f4").tobytes())


def fingerprints(corpus: Corpus) -> np.ndarray:
    if corpus.vectors is None:
        return np.fromiter(map(fingerprint, corpus.texts), np.int64, len(corpus))
    return np.fromiter(map(fingerprint_of, corpus.documents()), np.int64, len(corpus))


def first_copies(prints: np.ndarray) -> np.ndarray:
    """For each document, the first row that has its text. Empty texts are not copies."""
    _, first, place = np.unique(prints, return_index=True, return_inverse=True)
    return np.where(prints == 0, np.arange(len(prints)), first[place])
