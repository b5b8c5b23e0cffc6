import attrs
import numpy as np
from scipy import sparse

import textmargin
from textmargin.protocols import State, TermStatistics, Weighting


@attrs.frozen(eq=False)
class Fitted:
    factors: np.ndarray

    def transform(self, counts: sparse.csr_array) -> sparse.csr_array:
        vectors = counts.sqrt() @ sparse.diags_array(self.factors)
        lengths = np.sqrt(vectors.multiply(vectors).sum(axis=1))
        return sparse.csr_array(vectors.multiply(1 / np.maximum(lengths, 1e-12)[:, None]))

    def state(self) -> State:
        return {"factors": self.factors}


@attrs.frozen
class FirstWeightingWeighting:
    """The root of each count, times a power of the term's rarity, at unit length."""

    power: float = textmargin.option(0.25, "How much rarity matters.", at_least=0)

    def fit(self, statistics: TermStatistics) -> Fitted:
        return Fitted((statistics.documents / (statistics.document_frequency + 1)) ** self.power)

    def restore(self, state: State) -> Fitted:
        return Fitted(state["factors"])


@textmargin.hookimpl
def textmargin_weightings() -> dict[str, type[Weighting]]:
    return {"first-weighting": FirstWeightingWeighting}
