"""The string subsequence kernel (Lodhi, Saunders, Shawe-Taylor, Cristianini and Watkins, 2002)."""

from collections.abc import Sequence

import attrs
import numpy as np

from textmargin import option


@attrs.frozen
class Subsequence:
    """On raw text: the runs of characters that two texts share, with gaps allowed at a price.

    Each occurrence of a subsequence counts as decay to the power of the characters that it spans.
    Values are normalised, so that a text has 1 with itself. Case and spacing are ignored. A value
    costs the product of the two lengths, so it suits a few thousand short texts.
    """

    length: int = option(4, "The characters in a subsequence.", at_least=1, at_most=20)
    decay: float = option(0.5, "The factor for each character of a gap.", above=0, at_most=1)
    max_characters: int = option(
        1000, "Only this much of each text is read.", at_least=1, at_most=100_000
    )

    def text_block(self, left: Sequence[str], right: Sequence[str]) -> np.ndarray:
        from textmargin_plugins.kernels.subsequence_loops import with_each, with_itself

        (left_codes, starts), others = self._encoded(left), self._encoded(right)
        values = np.zeros((len(left), len(right)))
        for row in range(len(left)):  # a call for each, so that Ctrl-C is seen between them
            text = left_codes[starts[row] : starts[row + 1]]
            with_each(text, *others, self.length, float(self.decay), values[row])
        for side, texts in ((values.T, (left_codes, starts)), (values, others)):
            norms = np.sqrt(with_itself(*texts, self.length, float(self.decay)))
            side /= np.where(norms > 0, norms, 1)
        return values.astype(np.float32)

    def _encoded(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """All the texts' code points, and where each text begins."""
        plain = [" ".join(text.casefold().split())[: self.max_characters] for text in texts]
        codes = np.frombuffer("".join(plain).encode("utf-32-le", "surrogatepass"), np.uint32)
        return codes.copy(), np.cumsum([0, *map(len, plain)])
