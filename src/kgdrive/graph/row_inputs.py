"""The inputs of a dated task, in one form for a network and in another for trees. `gathering` makes them."""

from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.graph.path_columns import Columns, normal_scores, side_by_side, standard_scores


@dataclass(frozen=True)
class NeighbourMessages:
    """What the nodes at the end of one path have received.

    Attributes:
        lines: Each row's line in `columns`, or -1. Rows of one time that reach the same node share a line.
        columns: The pooled messages.
    """

    lines: Ints
    columns: Columns

    def lines_of(self, rows: Mask) -> Ints:
        return np.unique(self.lines[rows & (self.lines >= 0)])


@dataclass(frozen=True)
class RowInputs:
    """What each row may know. A column's name spells the path that gave it.

    Attributes:
        learnt: Marks the rows that chose the columns, and that set their scales.
        facts: The numbers and flags along each row's paths, with NaN where it has no such number.
        history: The pooled messages of the dated nodes that point to the row's node.
        neighbourhoods: One for each path.
        links: For each path to categories, the rows that reach one, and its code. All paths share one numbering.
    """

    learnt: Mask
    facts: Columns
    history: Columns
    neighbourhoods: dict[str, NeighbourMessages]
    links: dict[str, tuple[Ints, Ints]]

    @property
    def identities(self) -> int:
        """How many codes the links have."""
        return max((int(codes.max()) + 1 for _, codes in self.links.values()), default=0)

    @property
    def names(self) -> set[str]:
        pooled = (name for each in self.neighbourhoods.values() for name in each.columns)
        return {*self.facts, *self.history, *self.neighbourhoods, *pooled, *self.links}

    def scaled(self) -> tuple[Floats, list[tuple[Ints, Floats]]]:
        """Returns the rows' own features, and each neighbourhood's lines and table, scaled for a network."""
        own = [np.zeros(len(self.learnt), np.float32)] * (not self.facts and not self.history)
        for column in self.facts.values():
            is_flag = np.isin(known := column[self.learnt], (0, 1)).all()
            own.append(np.nan_to_num(column - known.mean() if is_flag else normal_scores(column, self.learnt)))
        own += [standard_scores(column, self.learnt) for column in self.history.values()]
        tables = []
        for each in self.neighbourhoods.values():
            lines = each.lines_of(self.learnt)
            columns = [standard_scores(column, lines) for column in each.columns.values()]
            tables.append((each.lines, side_by_side(columns, len(columns[0]))))
        return side_by_side(own, len(self.learnt)), tables

    def table(self, rows: Ints) -> Floats:
        """Returns one code of each link and then all other columns for some rows, with NaN for no value."""
        columns = []
        for linked, codes in self.links.values():
            column = np.full(len(self.learnt), np.nan, np.float32)
            np.fmin.at(column, linked, (codes - codes.min()).astype(np.float32))
            columns.append(column[rows])
        columns += [column[rows] for column in (*self.facts.values(), *self.history.values())]
        for each in self.neighbourhoods.values():
            lines = each.lines[rows]
            columns += [np.where(lines >= 0, column[lines], np.nan) for column in each.columns.values()]
        return side_by_side(columns or [np.zeros(len(rows))], len(rows))
