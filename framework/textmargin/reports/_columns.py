"""The columns that only a report has room for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from textmargin.display.blocks import Column, Section, Table, count_column, share_column
from textmargin.evaluating.comparison import Comparison
from textmargin.labelling.discovery.result import Discovery
from textmargin.model.description import ModelInfo
from textmargin.model.summary import largest_first
from textmargin.reports._curves import Curve
from textmargin.reports._map import nearest_groups


@attrs.frozen
class CurveColumn(Column):
    curves: Sequence[Curve | None] = attrs.field(kw_only=True)


@attrs.frozen
class GroupColumn(Column):
    groups: Sequence[int | None] = attrs.field(kw_only=True)
    """The place of the group to whose typical texts each cell leads."""


def category_table(section: Section, info: ModelInfo, curves: Mapping[str, Curve]) -> Table:
    table = _table_of(section)
    names = table.columns[0].cells
    trained = [str(info["categories"].get(name, {}).get("support", 0)) for name in names]
    drawn = CurveColumn("curve", [""] * len(names), curves=[curves.get(name) for name in names])
    return attrs.evolve(table, columns=[*table.columns, Column("in training", trained), drawn])


def f1_table(comparison: Comparison, scale: Sequence[str]) -> Table:
    """Each learner's F1 in each category that has a document."""
    measures = comparison.evaluations[comparison.best].categories
    names = [name for name in largest_first(measures, scale) if measures[name]["support"]]
    columns = [
        Column("category", names),
        count_column("documents", (measures[name]["support"] for name in names)),
    ]
    for learner, row in comparison.learners.items():
        columns.append(share_column(learner, (row["categories"][name] for name in names)))
    return Table(columns)


def group_table(found: Discovery) -> Table:
    [[names, sizes, *others]] = _table_of(found._sections()["groups"]).html_parts()
    n_open = found.documents - found.covered
    columns = [
        GroupColumn(names.heading, names.cells, groups=range(len(found.groups))),
        sizes,
        share_column("share", (group["size"] / n_open for group in found.groups)),
        *others,
    ]
    nearest = nearest_groups(found)
    if any(other is not None for other in nearest):
        others_names = ["" if other is None else names.cells[other] for other in nearest]
        likeness = [None if x is None else found.likeness[own, x] for own, x in enumerate(nearest)]
        columns.append(GroupColumn("most like", others_names, groups=nearest))
        columns.append(share_column("alike", likeness))
    return Table(columns)


def _table_of(section: Section) -> Table:
    return next(block for block in section.blocks if isinstance(block, Table))
