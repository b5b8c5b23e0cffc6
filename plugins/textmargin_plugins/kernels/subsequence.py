"""The string subsequence kernel (Lodhi, Saunders, Shawe-Taylor, Cristianini and Watkins, 2002)."""

from collections.abc import Sequence

import attrs
import numpy as np

from textmargin import option

_TEXTS_PER_GROUP = 64
_PADDING = -1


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
        left_groups = self._groups(left)
        right_groups = self._groups(right)
        values = np.zeros((len(left), len(right)))
        for rows, lefts in left_groups:
            for row, codes in zip(rows, lefts.T, strict=True):
                text = codes[codes != _PADDING, None]
                for columns, rights in right_groups:
                    values[row, columns] = self._values(text.repeat(len(columns), axis=1), rights)
        for side, groups in ((values.T, left_groups), (values, right_groups)):
            for places, codes in groups:
                # The second padding differs, so that it does not match the first.
                again = np.where(codes == _PADDING, codes - 1, codes)
                norms = np.sqrt(self._values(codes, again))
                side[:, places] /= np.where(norms > 0, norms, 1)
        return values.astype(np.float32)

    def _values(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        from textmargin_plugins.kernels.subsequence_loops import paired_values

        return paired_values(left, right, self.length, float(self.decay))

    def _groups(self, texts: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Texts of similar length: their places, and a padded column of code points for each."""
        plain = [" ".join(text.casefold().split())[: self.max_characters] for text in texts]
        order = np.argsort(list(map(len, plain)), kind="stable")
        groups = []
        for start in range(0, len(order), _TEXTS_PER_GROUP):
            places = order[start : start + _TEXTS_PER_GROUP]
            codes = np.full((len(plain[places[-1]]), len(places)), _PADDING, np.int32)
            for column, place in enumerate(places):
                encoded = plain[place].encode("utf-32-le", "surrogatepass")
                codes[: len(plain[place]), column] = np.frombuffer(encoded, "<i4")
            groups.append((places, codes))
        return groups
