"""A timeline as a plain table, for trees and AutoML. It holds the facts that the RGCN reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_number
from kgdrive.evaluation.labels import Outcomes
from kgdrive.graph.activity import Activity
from kgdrive.graph.features import ChosenInputs, FeatureSettings
from kgdrive.graph.peers import with_peers
from kgdrive.graph.timeline import Timeline

_MOST_FLAGS = 8
_DAMAGED_WEIGHT = 4  # a row with errors is this much likelier to be drawn than one without


class FeatureTable(FeatureSettings):
    """Columns for the links, then each value and its changes, then the activity."""

    facts: ChosenInputs

    @property
    def sources(self) -> list[Sequence[str]]:
        """The facts behind each column."""
        flags = (name for name in self._flagged for _ in self.facts.links[name])
        values = (name for name in self.facts.values for _ in range(1 + len(self.windows)))
        return [*([name] for name in (*self._numbered, *flags, *values)), *Activity.sources(self)]

    @property
    def categorical(self) -> list[int]:
        return list(range(len(self._numbered)))

    @property
    def _flagged(self) -> list[str]:
        """A link with few nodes has a column for each, since a row may have several."""
        return [name for name, nodes in self.facts.links.items() if len(nodes) <= _MOST_FLAGS]

    @property
    def _numbered(self) -> list[str]:
        return [name for name in self.facts.links if name not in self._flagged]

    def matrix(self, timeline: Timeline, rows: Ints) -> Floats:
        """NaN where a value is missing or a node is unknown."""
        columns: list[Floats] = []
        for name in (*self._numbered, *self._flagged):
            link = self.facts.link(timeline, name, self).take(rows)
            if name in self._flagged:
                columns.append(np.zeros((len(rows), len(link.names)), np.float32))
                columns[-1][link.rows, link.codes] = 1
            else:
                columns.append(np.full((len(rows), 1), np.nan, np.float32))
                np.fmax.at(columns[-1][:, 0], link.rows, link.codes.astype(np.float32))
        activity = Activity.of(timeline, rows, self).columns()
        return np.hstack([*columns, self.facts.with_changes(timeline, rows, self), activity])

    def pieces(self, timeline: Timeline, since: date, size: int = 200_000) -> Iterator[tuple[Ints, Floats]]:
        """(rows, their matrix) for every row from `since`, about `size` rows at a time."""
        timeline = with_peers(timeline, self)
        for rows in timeline.batches(size):
            part = timeline.take(rows)
            if (wanted := np.flatnonzero(part.day >= day_number(since))).size:
                yield rows[wanted], self.matrix(part, wanted)


@dataclass(frozen=True)
class Examples:
    """Every positive row and a sample of the others, weighted back to the fleet's real failure rate."""

    table: FeatureTable
    matrix: Floats
    positive: Mask
    weights: Floats
    entity: Ints

    @classmethod
    def draw(
        cls, timeline: Timeline, until: date, horizon: int, recipe: FeatureSettings, seed: int, size: int = 200_000
    ) -> Self:
        timeline, outcomes = Outcomes.before_the_end(with_peers(timeline.until(until), recipe))
        table = FeatureTable(facts=ChosenInputs.choose(timeline, recipe.counters), **recipe.model_dump())
        positive = outcomes.positive(horizon)
        # A row of the last horizon is known only if it fails, so it counts for the share of it that was followed.
        followed = np.where(positive, 1, np.minimum(outcomes.days_left / horizon, 1))
        chance = np.where(timeline.any_above_zero(table.counters), _DAMAGED_WEIGHT, 1.0)
        chance = np.where(positive, 1, np.minimum(chance * size / chance.sum(), 1))
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(timeline)) < chance)
        weights = followed[rows] / chance[rows]
        return cls(table, table.matrix(timeline, rows), positive[rows], weights, timeline.entity[rows])
