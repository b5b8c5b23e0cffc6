"""A sample of a stream of documents, in memory that does not grow with the stream."""

from __future__ import annotations

import heapq
from collections.abc import Container, Iterable

import attrs

from textmargin.data.copies import fingerprint_of
from textmargin.data.document import Document

_ODD = 0x9E3779B97F4A7C15
# What one character costs in memory once its terms are counted, weighted and joined.
BYTES_PER_CHARACTER = 200


@attrs.frozen(eq=False)
class Sample:
    documents: list[Document]
    positions: list[int]
    """Each one's place in the stream."""
    total: int
    """How many the stream had."""


def sample_documents(
    documents: Iterable[tuple[int, Document]],
    size: int,
    characters: int,
    seed: int,
    leave_out: Container[int] = (),
) -> Sample:
    """Up to `size` different texts, none empty or with a fingerprint in `leave_out`.

    Texts are ranked by a hash, so the sample does not depend on their order, and is itself in a
    random order.
    """
    heap: list[tuple[int, int, Document]] = []
    held: set[int] = set()
    length = 0
    total = 0
    floor = -1
    for position, document in documents:
        total += 1
        key = fingerprint_of(document)
        rank = (key ^ seed * _ODD) * _ODD % 2**64
        if rank <= floor or not key or rank in held or key in leave_out:
            continue
        heapq.heappush(heap, (rank, position, document))
        held.add(rank)
        length += _length(document)
        while len(heap) > size or (length > characters and len(heap) > 1):
            floor, _, dropped = heapq.heappop(heap)
            held.remove(floor)
            length -= _length(dropped)
    heap.sort(reverse=True)
    return Sample([each[2] for each in heap], [each[1] for each in heap], total)


def _length(document: Document) -> int:
    return len(document.text if document.vector is None else document.vector[0])
