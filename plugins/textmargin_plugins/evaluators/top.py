"""Measures of each document's best few categories, whatever the threshold."""

from typing import Any

import attrs
import numpy as np

from textmargin.protocols import Outcome

_DEPTHS = (1, 3, 5)


@attrs.frozen
class PrecisionAt:
    """Precision and normalised discounted cumulative gain (nDCG) of the best 1, 3 and 5."""

    def measure(self, outcome: Outcome) -> dict[str, Any]:
        truth = outcome.true_labels
        hits = outcome.shortlist.best(max(_DEPTHS)).gather(truth)
        gains = 1 / np.log2(np.arange(max(_DEPTHS)) + 2)
        ideal = np.append(np.inf, np.cumsum(gains))
        sizes = np.diff(truth.indptr)
        gained = hits * gains[: hits.shape[1]]
        return {
            "precision_at": {str(k): hits[:, :k].sum() / (k * len(hits)) for k in _DEPTHS},
            "ndcg_at": {
                str(k): np.mean(gained[:, :k].sum(axis=1) / ideal[np.minimum(sizes, k)])
                for k in _DEPTHS
            },
        }
