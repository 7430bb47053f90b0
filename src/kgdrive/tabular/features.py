"""Turns a timeline into a plain feature matrix for the trees and AutoML, with the same facts that the RGCN reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_number
from kgdrive._common.parallel import in_threads
from kgdrive.evaluation.failure_rate import row_weights
from kgdrive.evaluation.predictor import Predictor
from kgdrive.evaluation.training_rows import training_rows
from kgdrive.graph.activity import Activity, pooled_changes
from kgdrive.graph.features import ChosenInputs, FeatureSettings
from kgdrive.graph.neighbours import NEIGHBOURS, SIGNALS, surprise
from kgdrive.graph.timeline import InputTraits, Timeline

_MAX_ONE_HOT_NODES = 8
_ROWS_AT_ONCE = 100_000
_DAMAGED_WEIGHT = 4  # a row with errors is this much likelier to be drawn than one without


class FeatureTable(FeatureSettings):
    """The layout of the matrix: columns for the links, then each value and its changes, then the pooled ones."""

    facts: ChosenInputs = ChosenInputs(values=[], links={})

    def sources(self, traits: InputTraits) -> list[Sequence[str]]:
        """Returns, for each column, the inputs that it is computed from."""
        flags = (name for name in self._one_hot for _ in self.facts.links[name])
        values = (name for name in self.facts.values for _ in range(1 + len(self.windows)))
        sources = [*([name] for name in (*self._coded, *flags, *values)), *Activity.sources(self, traits)]
        if self.pooled:
            sources += [[name] for name in self.facts.values for _ in self.half_lives] + [[]] * len(self.half_lives)
        heard = len(self.neighbour_half_lives) * len(SIGNALS) + 1
        return sources + [[NEIGHBOURS + name] for name in self.facts.neighbours for _ in range(heard)]

    def rising(self, traits: InputTraits) -> list[bool]:
        """Marks the columns with which the risk must not fall: those from its own or its neighbours' errors."""
        own = [bool(names) and set(names) <= set(self.counters) for names in self.sources(traits)]
        heard = [True] * len(SIGNALS) * len(self.neighbour_half_lives) + [False]
        heard *= len(self.facts.neighbours)
        return own[: len(own) - len(heard)] + heard

    @property
    def categorical(self) -> list[int]:
        return list(range(len(self._coded)))

    @property
    def _one_hot(self) -> list[str]:
        """The links with few nodes. Each of their nodes gets a 0-or-1 column, since a row may have several."""
        return [name for name, nodes in self.facts.links.items() if len(nodes) <= _MAX_ONE_HOT_NODES]

    @property
    def _coded(self) -> list[str]:
        return [name for name in self.facts.links if name not in self._one_hot]

    def matrix(self, timeline: Timeline, rows: Ints) -> Floats:
        """Returns the features of `rows`, with NaN where a value is missing or a node is unknown."""
        columns: list[Floats] = []
        for name in (*self._coded, *self._one_hot):
            link = self.facts.link(timeline, name, self).take(rows)
            if name in self._one_hot:
                columns.append(np.zeros((len(rows), len(link.names)), np.float32))
                columns[-1][link.rows, link.codes] = 1
            else:
                columns.append(np.full((len(rows), 1), np.nan, np.float32))
                np.fmax.at(columns[-1][:, 0], link.rows, link.codes.astype(np.float32))
        columns += [self.facts.with_changes(timeline, rows, self), Activity.of(timeline, rows, self).columns()]
        columns.append(pooled_changes(timeline, rows, self.facts.values, self))
        for heard in (timeline.messages[name] for name in self.facts.neighbours):
            columns.append(surprise(heard.table[heard.lines[rows]], self.facts.usual_rates))
        return np.hstack(columns)

    def pieces(self, timeline: Timeline, since: date, among: Mask | bool = True) -> Iterator[tuple[Ints, Floats]]:
        """Yields the rows from `since` on that `among` marks, with their matrix, for a few entities at a time."""
        wanted = (timeline.day >= day_number(since)) & among

        def piece(rows: Ints) -> tuple[Ints, Floats]:
            return rows[wanted[rows]], self.matrix(timeline.take(rows), np.flatnonzero(wanted[rows]))

        return in_threads(piece, (rows for rows in timeline.batches(_ROWS_AT_ONCE) if wanted[rows].any()))


@dataclass(frozen=True)
class Examples:
    """Every positive row and a sample of the others, weighted back to the real failure rate."""

    matrix: Floats
    positive: Mask
    weights: Floats
    entity: Ints
    rising: list[bool]  # for each column, whether the risk must not fall as it rises


@dataclass
class TablePredictor(Predictor):
    """What the trees and AutoML share: the feature table, and the way that training rows are sampled."""

    settings: FeatureTable
    horizon: int = 30
    seed: int = 0
    failure_rate: float | None = None  # in percent a year, if the training rows' own rate is not the real one

    @property
    def reads(self) -> list[str]:
        return self.settings.facts.names(self.settings)

    @property
    def inputs(self) -> ChosenInputs:
        return self.settings.facts

    def draw_examples(self, timeline: Timeline, until: date, size: int = 200_000) -> Examples:
        """Chooses the table's inputs from the rows up to `until`, and samples about `size` of those rows."""
        timeline, outcomes, facts = training_rows(timeline, until, self.settings)
        self.settings = table = self.settings.model_copy(update={"facts": facts})
        learned, positive = outcomes.before_the_end, outcomes.positive(self.horizon)
        chance = np.where(timeline.any_above_zero(table.counters), _DAMAGED_WEIGHT, 1.0) * learned
        chance = np.where(positive, 1, np.minimum(chance * size / chance.sum(), 1))
        drawn = learned.copy()
        drawn[learned] = np.random.default_rng(self.seed).random(learned.sum()) < chance[learned]
        # A row that was followed for only part of the horizon, and did not fail, counts for that part.
        followed = np.where(positive[drawn], 1, np.minimum(outcomes.days_left[drawn] / self.horizon, 1))
        weights = followed / chance[drawn] * row_weights(timeline, outcomes, self.horizon, self.failure_rate)[drawn]
        matrix = np.vstack([matrix for _, matrix in table.pieces(timeline, date.min, drawn)])
        return Examples(matrix, positive[drawn], weights, timeline.entity[drawn], table.rising(timeline.traits))
