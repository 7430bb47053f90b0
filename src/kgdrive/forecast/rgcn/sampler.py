"""Draws readings so that the rare ones are seen often, with weights that restore the fleet's real proportions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.evaluation.labels import Outcomes
from kgdrive.graph.timeline import Timeline

_DAMAGED_ROWS, _QUIET_ROWS = 500_000, 200_000
_TROUBLED_RATIO = 4
_SHARES = (0.35, 0.35, 0.1, 0.2)  # before a failure, growing or troubled, damaged, quiet


@dataclass(frozen=True)
class TrainingSample:
    """The histories of every failing entity and of some others, without their ends. Training reads nothing else."""

    timeline: Timeline
    outcomes: Outcomes
    weights: Floats  # how many of the fleet's drive-days each row stands for
    troubled: Mask  # the entity shares a node, such as its model, with many that fail

    @classmethod
    def draw(
        cls,
        timeline: Timeline,
        outcomes: Outcomes,
        counters: Sequence[str],
        random: np.random.Generator,
        row_weights: Floats | float = 1,
    ) -> Self:
        """Draws the entities. `row_weights` says how many of the fleet's drive-days each row stands for."""
        learned = outcomes.before_the_end
        lengths = np.add.reduceat(learned, timeline.starts, dtype=np.int32)
        has_rows, fails = lengths > 0, outcomes.fails[timeline.starts]
        troubled = np.zeros(len(fails), bool)
        troubled[has_rows] = _troubled(timeline.take(timeline.starts[has_rows]), fails[has_rows])
        damaged = troubled | np.logical_or.reduceat(timeline.any_above_zero(counters) & learned, timeline.starts)
        weights, survives = fails.astype(np.float32), has_rows & ~fails
        for group, rows in ((survives & damaged, _DAMAGED_ROWS), (survives & ~damaged, _QUIET_ROWS)):
            entities = np.flatnonzero(group)
            size = min(len(entities), 1 + rows * len(entities) // max(lengths[entities].sum(), 1))
            weights[random.choice(entities, size, replace=False)] = len(entities) / max(size, 1)
        weights = timeline.per_row(weights) * row_weights
        keep = learned & (weights > 0)
        outcomes = Outcomes(outcomes.fails[keep], outcomes.days_left[keep])
        return cls(timeline.select(keep), outcomes, weights[keep], timeline.per_row(troubled)[keep])

    @cached_property
    def before_failure(self) -> Mask:
        """Each failing entity's last row."""
        return self.outcomes.fails & (np.diff(self.timeline.entity, append=-1) != 0)

    @property
    def failures(self) -> int:
        return int(self.before_failure.sum())

    def folds(self, count: int, random: np.random.Generator) -> Ints:
        """Each row's fold. An entity's rows stay together, and the failing ones are dealt out evenly."""
        order = np.lexsort((random.random(len(self.timeline.starts)), self.outcomes.fails[self.timeline.starts]))
        return self.timeline.per_row(np.argsort(order) % count)

    def samplers(
        self, folds: Ints, kinds: Sequence[Mask], device: torch.device
    ) -> Iterator[tuple["Sampler", "Sampler"]]:
        """Yields each fold's (training, validation) samplers. A row's stratum is the first of `kinds` that marks it."""
        strata = np.select(kinds, range(len(kinds)), len(kinds))

        def sampler(rows: Mask) -> Sampler:
            each = [torch.from_numpy(np.flatnonzero(rows & (strata == kind))) for kind in range(len(_SHARES))]
            return Sampler([stratum.to(device) for stratum in each], int(self.before_failure[rows].sum()))

        for fold in range(folds.max() + 1):
            yield sampler(folds != fold), sampler(folds == fold)


def _troubled(first_rows: Timeline, fails: Mask) -> Mask:
    """Marks the entities that share a node, such as their model, with unusually many that fail.

    A small group that fails often can top the ranking, so its rate must not rest on a few sampled survivors.
    `first_rows` and `fails` have one entry for each entity.
    """
    troubled = np.zeros(len(fails), bool)
    for link in first_rows.links.values():
        ratio = np.bincount(link.codes, fails[link.rows]) / (np.bincount(link.codes) * fails.mean() + 0.5)
        troubled[link.rows[ratio[link.codes] > _TROUBLED_RATIO]] = True
    return troubled


@dataclass(frozen=True)
class Sampler:
    """Draws rows on the device, a fixed share from each stratum."""

    strata: list[Tensor]
    failures: int

    def draw(self, size: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
        """Returns about `size` rows, and how many of the sample's rows each stands for."""
        rows, weights = [], []
        for stratum, share in zip(self.strata, _SHARES, strict=True):
            if (count := round(size * share)) < len(stratum):
                rows.append(stratum[torch.randint(len(stratum), (count,), generator=random, device=stratum.device)])
            else:
                rows.append(stratum)
            weights.append(torch.full_like(rows[-1], len(stratum) / max(len(rows[-1]), 1), dtype=torch.float32))
        return torch.cat(rows), torch.cat(weights)
