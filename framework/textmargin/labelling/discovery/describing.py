"""The terms and examples of groups that somebody else has made, or has changed since."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from textmargin.components.registry import Registry
from textmargin.data.boilerplate import Boilerplate, find_boilerplate
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.families import by_family, families_of
from textmargin.labelling.discovery.naming import describe_groups
from textmargin.labelling.discovery.result import EXAMPLE_CHARACTERS, EXAMPLES, Group

_SEARCHED_TEXTS = 3000
_TEXTS_OF_A_GROUP = 100


@attrs.frozen(eq=False, slots=False)
class Describer:
    """It finds the forms and signatures once, so that groups are soon described again."""

    corpus: Corpus
    registry: Registry

    @functools.cached_property
    def _prints(self) -> np.ndarray:
        return fingerprints(self.corpus)

    def _some(self, rows: Sequence[int], count: int) -> Corpus:
        """Different texts, drawn by their hashes."""
        own = np.array(rows, int)
        firsts = np.unique(self._prints[own], return_index=True)[1]
        return self.corpus.subset(own[firsts[:count]].tolist())

    @functools.cached_property
    def _boilerplate(self) -> Boilerplate:
        sample = self._some(range(len(self.corpus)), _SEARCHED_TEXTS)
        return find_boilerplate(sample.texts, families_of(sample))

    def describe(self, groups: Mapping[str, Sequence[int]]) -> list[Group]:
        """`groups` has the rows of each."""
        samples = [self._some(rows, _TEXTS_OF_A_GROUP) for rows in groups.values()]
        texts = [
            by_family(list(map(self._boilerplate.own_words, x.texts)), families_of(x))
            for x in samples
        ]
        described = describe_groups(texts, self.registry)
        return [
            Group(
                name=name,
                size=len(rows),
                terms=own.terms,
                mixed=own.is_mixed,
                examples=_examples([family[0] for family in families], own.terms),
                ids=[self.corpus.ids[row] for row in rows],
            )
            for (name, rows), own, families in zip(groups.items(), described, texts, strict=True)
        ]


def _examples(texts: Sequence[str], terms: Sequence[str]) -> list[str]:
    """Those that begin with the most of the group's first terms."""

    def weight(start: str) -> float:
        return sum(1 / rank for rank, term in enumerate(terms, 2) if term in start.lower())

    starts = [text[:EXAMPLE_CHARACTERS] for text in texts if text]
    return sorted(starts, key=weight, reverse=True)[:EXAMPLES]
