"""How the categories relate to each other: in a tree, or on a scale."""

from collections.abc import Sequence

import attrs

from textmargin.sources import Hierarchy


@attrs.frozen
class Structure:
    hierarchy: Hierarchy = attrs.Factory(Hierarchy)
    levels: int = 0
    """How many columns a path is written in, if not in one cell."""
    order: Sequence[str] = ()
    one_path: bool = False
    """Whether the output has no way to write several paths for a document."""

    def objection(self, names: Sequence[str]) -> str | None:
        """Why a document cannot have these labels, if it cannot."""
        if self.order and not (len(names) == 1 and names[0] in self.order):
            return f"Each document takes one step of the scale {' < '.join(self.order)}."
        if self.one_path and len(names) > 1:
            cure = "" if self.levels else " For several, start again with --label-separator."
            return f"The output holds one path for each document.{cure}"
        if self.levels and any(len(self.hierarchy.lineage(name)) > self.levels for name in names):
            return f"A path can have {self.levels} levels, one for each --level-column."
        return None
