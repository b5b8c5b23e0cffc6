"""What each SVM would have to do, counted from sizes alone. `auto` has a rate for each amount."""

import math

import numpy as np

from textmargin.protocols import TextKernel, Workload, supports

# These two are as in `linear_svm.py`.
_LANES = 16
_MAX_SOLVED_ALONE = 3
# The rates are those of a laptop with two cores.
_CORES = 2
# Going to a document costs as much as reading this many of its entries.
_ENTRIES_PER_VISIT = 10
_TIGHT_TOLERANCE = 0.5
_CACHED_ENTRIES = 1e6
# Beyond this the kernel matrix passes 2 GB, and recomputing rows makes trials too dear.
_MAX_KERNEL_DOCUMENTS = 22_000


def linear_work(size: Workload, tolerance: float, has_contrast: bool) -> dict[str, float]:
    problems = len(size.positives)
    work = {"entries weighted": size.entries}
    # Embeddings all overlap, so coordinate descent takes about three times the passes.
    read = size.entries + 2 * size.dense_entries + _ENTRIES_PER_VISIT * size.documents
    read = size.share * read
    lanes = problems * size.fits
    if lanes <= _MAX_SOLVED_ALONE:
        return work | {"entries alone": read * math.ceil(lanes / _CORES)}
    read *= max(math.ceil(lanes / _LANES) / _CORES, 1)
    fetched = 2 * read if has_contrast else read
    return work | {
        "entries in lanes": read,
        "entries with contrast": read if has_contrast else 0,
        "entries to a tight tolerance": fetched if tolerance < _TIGHT_TOLERANCE else 0,
        # Where categories are few, more documents lie near each one's boundary.
        "entries near a boundary": fetched * min(12 / problems, 1),
        "entries beyond the cache": fetched * math.log2(max(size.entries / _CACHED_ENTRIES, 1)),
    }


def kernel_work(size: Workload) -> dict[str, float]:
    if size.documents > _MAX_KERNEL_DOCUMENTS:
        return {"kernel values": math.inf}
    if any(supports(kernel, TextKernel) for kernel in size.kernels):  # as the subsequence kernel
        return {"letter pairs": size.characters**2}
    used = size.share * size.documents
    support_vectors = np.minimum(35 * (used * size.positives) ** 0.7, 0.8 * used).sum()
    # One problem has one core, and computes the whole of its rows.
    rows = (
        len(size.kernels) * size.documents * (1 if len(size.positives) > _MAX_SOLVED_ALONE else 2)
    )
    return {
        "entries weighted": size.entries,
        "kernel values": rows * size.documents,
        "kernel products": rows * size.entries,
        "kernel values read": rows * size.fits * float(support_vectors),
    }


def tree_work(size: Workload, trees: int) -> dict[str, float]:
    # A document is in one node at the root, and in up to one for each label further down.
    depth = math.log(max(len(size.positives), _LANES), _LANES)
    visits = 1 + (depth - 1) * size.positives.sum() ** 0.8
    entries = (size.entries + _ENTRIES_PER_VISIT * size.documents) * size.fits
    return {"entries clustered": entries, "entries in nodes": entries * visits * trees}
