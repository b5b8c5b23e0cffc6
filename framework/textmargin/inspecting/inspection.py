"""What a data file holds, and what in it would trouble training."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from textmargin.data.copies import fingerprint_of
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.data.document import Document
from textmargin.data.families import families_of, find_families
from textmargin.data.label_forms import respellings
from textmargin.data.shingles import Shingles, window_for
from textmargin.io.batching import batches
from textmargin.io.spool import Spool

_EXCERPT_CHARACTERS = 80
_AT_ONCE = 1000


def families(documents: Corpus | Sequence[str]) -> list[int]:
    """For each document, the position from 0 of the first in its family.

    A family is the documents that are not independent: copies, texts that differ only in their
    numbers, texts that quote each other, and the mails of one thread.
    """
    return families_of(as_corpus(documents)).tolist()


def summarise(documents: Iterable[Document]) -> dict[str, Any]:
    """The counts, and the families. The texts wait on disk, so they need not fit in memory."""
    ids: list[str] = []
    prints: list[int] = []
    threads: dict[int, Sequence[str]] = {}
    characters = 0

    with Spool[str]() as texts:

        def noted() -> Iterator[Document]:
            nonlocal characters
            for batch in batches(documents, _AT_ONCE):
                texts.extend(document.text for document in batch)
                for document in batch:
                    if document.thread:
                        threads[len(ids)] = document.thread
                    ids.append(document.id)
                    prints.append(fingerprint_of(document))
                    characters += len(document.text)
                    yield document

        counts = _counts(noted())
        shingles = Shingles.of(texts, window_for(characters))
        found = find_families(shingles, np.array(prints, np.int64), threads)
        return counts | _describe_families(found, ids, texts)


def _describe_families(found: np.ndarray, ids: list[str], texts: Iterable[str]) -> dict[str, Any]:
    """Their number, and those with several documents, the largest first."""
    sizes = np.bincount(found, minlength=len(found))
    is_first = (sizes > 1).tolist()
    related: dict[int, dict[str, Any]] = {
        row: {"text": _excerpt(text), "ids": []}
        for row, text in itertools.compress(enumerate(texts), is_first)
    }
    for row in np.flatnonzero(sizes[found] > 1).tolist():
        related[found[row]]["ids"].append(ids[row])
    return {
        "families": int(np.count_nonzero(sizes)),
        "related": sorted(related.values(), key=lambda family: -len(family["ids"])),
    }


def _excerpt(text: str) -> str:
    return " ".join(text.split())[:_EXCERPT_CHARACTERS]


def _counts(documents: Iterable[Document]) -> dict[str, Any]:
    """Counts per category, empty documents, and duplicates, with their labels where they differ."""
    categories: Counter[str] = Counter()
    label_counts: Counter[int] = Counter()
    empty = []
    duplicates = 0
    waiting = 0
    first_seen: dict[bytes, tuple[str, tuple[str, ...], bool | None]] = {}
    repeated: dict[bytes, dict[str, Any]] = {}
    for document in documents:
        categories.update(document.labels)
        label_counts[len(document.labels)] += 1
        waiting += not (document.labels or document.labelled)
        content = _content(document)
        if not content:
            empty.append(document.id)
            continue
        key = hashlib.blake2b(content, digest_size=12).digest()
        entry = document.id, tuple(sorted(document.labels)), document.labelled
        first = first_seen.setdefault(key, entry)
        if first is not entry:
            duplicates += 1
            group = repeated.setdefault(key, {"text": _excerpt(document.text), "copies": [first]})
            group["copies"].append(entry)
    changes = respellings(categories)
    for spelling, name in changes.items():
        categories[name] += categories.pop(spelling)
    conflicts = []
    for group in repeated.values():
        # A copy that nobody has labelled contradicts nothing.
        judged = [(name, labels) for name, labels, sure in group["copies"] if labels or sure]
        if len({frozenset(changes.get(x, x) for x in labels) for _, labels in judged}) > 1:
            copies = [{"id": name, "labels": list(labels)} for name, labels in judged]
            conflicts.append({"text": group["text"], "documents": copies})
    return {
        "documents": label_counts.total(),
        "categories": dict(sorted(categories.items(), key=lambda item: (-item[1], item[0]))),
        "unlabelled": label_counts[0],
        "not_labelled_yet": waiting,
        "multi_label": label_counts.total() - label_counts[0] - label_counts[1],
        "empty": empty,
        "duplicates": duplicates,
        "conflicts": conflicts,
    }


def _content(document: Document) -> bytes:
    """Equal for texts that differ only in case or spacing."""
    if document.vector is None:
        return " ".join(document.text.casefold().split()).encode("utf-8", "surrogatepass")
    return np.asarray(document.vector, np.float64).tobytes()
