"""Measures of the labels that a model gave."""

from typing import Any

import attrs
import numpy as np

from textmargin.protocols import Outcome


@attrs.frozen
class Accuracy:
    """The share of documents that got exactly their labels."""

    def measure(self, outcome: Outcome) -> dict[str, Any]:
        return {"accuracy": float(outcome.exactly_right.mean())}


@attrs.frozen
class F1:
    """Precision, recall and their harmonic mean."""

    def measure(self, outcome: Outcome) -> dict[str, Any]:
        truth = outcome.true_labels
        labels = outcome.given_labels
        hits = (truth * labels).sum(axis=0)
        given = labels.sum(axis=0)
        support = truth.sum(axis=0)
        measures = _measures(hits, given, support)
        # The same categories as scikit-learn averages over, so that published figures compare.
        averaged = np.count_nonzero(given + support) if outcome.one_label_each else len(support)
        columns = {
            key: values.tolist() for key, values in (measures | {"support": support}).items()
        }
        return {
            "micro": _measures(hits.sum(), given.sum(), support.sum()),
            "macro": {key: values.sum() / max(averaged, 1) for key, values in measures.items()},
            "categories": {
                name: {key: values[column] for key, values in columns.items()}
                for column, name in enumerate(outcome.categories)
            },
        }


def _measures(hits: np.ndarray, given: np.ndarray, support: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "precision": hits / np.maximum(given, 1),
        "recall": hits / np.maximum(support, 1),
        "f1": 2 * hits / np.maximum(given + support, 1),
    }
