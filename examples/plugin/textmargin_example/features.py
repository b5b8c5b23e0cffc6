"""A tokenizer and a selector."""

import re

import attrs
import numpy as np
from scipy import sparse

import textmargin
from textmargin.protocols import Context


@attrs.frozen
class WordShapes:
    """Words with every digit turned into 0, so that all codes of one shape are one term."""

    keep_case: bool = textmargin.option(False, "Tell capitals from small letters.")

    def tokens(self, text: str) -> list[str]:
        shapes = re.sub(r"\d", "0", text if self.keep_case else text.casefold())
        return re.findall(r"\w+(?:-\w+)*", shapes)


@attrs.frozen
class OddsRatio:
    """The terms whose odds inside some category most exceed their odds outside it."""

    k: int = textmargin.option(1000, "How many terms to keep.", at_least=1)

    def select(
        self, counts: sparse.csr_array, targets: sparse.csc_array, context: Context
    ) -> np.ndarray:
        present = (counts != 0).astype(np.int32)
        documents = counts.shape[0]
        frequency = present.sum(axis=0)
        best = np.zeros(counts.shape[1])
        for category in range(targets.shape[1]):
            members = targets[:, [category]].toarray().ravel()
            inside = members @ present
            outside = frequency - inside
            # Half a document in each cell keeps the odds finite.
            odds_inside = (inside + 0.5) / (members.sum() - inside + 0.5)
            odds_outside = (outside + 0.5) / (documents - members.sum() - outside + 0.5)
            best = np.maximum(best, odds_inside / odds_outside)
        return np.argsort(-best, kind="stable")[: self.k]
