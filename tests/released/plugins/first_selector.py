import attrs
import numpy as np
from scipy import sparse

import textmargin
from textmargin.protocols import Context, Selector


@attrs.frozen
class FirstSelectorSelector:
    """The terms whose documents most often share one category."""

    k: int = textmargin.option(1000, "How many terms to keep.", at_least=1)

    def select(
        self, counts: sparse.csr_array, targets: sparse.csc_array, context: Context
    ) -> np.ndarray:
        present = (counts != 0).astype(np.int32)
        in_best_category = (present.T @ targets).max(axis=1).toarray().ravel()
        # Two imagined documents keep a term that was seen once from looking perfect.
        purity = in_best_category / (present.sum(axis=0) + 2)
        return np.argsort(-purity, kind="stable")[: self.k]


@textmargin.hookimpl
def textmargin_selectors() -> dict[str, type[Selector]]:
    return {"first-selector": FirstSelectorSelector}
