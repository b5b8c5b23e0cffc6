"""What a data file holds, and what in it would trouble training."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from textmargin.data.corpus import Document
from textmargin.data.label_forms import respellings

_EXCERPT_CHARACTERS = 80


def summarise(documents: Iterable[Document]) -> dict[str, Any]:
    """Counts per category, empty documents, and duplicates, with their labels where they differ."""
    categories: Counter[str] = Counter()
    label_counts: Counter[int] = Counter()
    empty, duplicates, waiting = [], 0, 0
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
            excerpt = " ".join(document.text.split())[:_EXCERPT_CHARACTERS]
            group = repeated.setdefault(key, {"text": excerpt, "copies": [first]})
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
