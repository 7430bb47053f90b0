"""What a row receives from its entity's earlier rows: their changes, summed over edges whose weight halves with age.

For the error counters, growth says more than size, so their rises are summed apart from their falls.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.pooling import pool
from kgdrive.graph.timeline import InputTraits, Timeline


@dataclass(frozen=True)
class Growth:
    """The rows on which an error counter was higher than on the row before.

    Attributes:
        gap: For every row, the days since the row before.
        is_first: For every row, whether it begins a history, or follows a gap too long to measure a change across.
        rows: The rows with growth. The remaining arrays have an entry for each.
        rises: How much each counter rose, of shape (counters, rows).
        damage: The largest rise of a counter whose growth means new damage.
        was_clean: Whether all such counters were zero before.
    """

    gap: Ints
    is_first: Mask
    rows: Ints
    rises: Floats
    damage: Floats
    was_clean: Mask

    @classmethod
    def of(cls, timeline: Timeline, settings: FeatureSettings) -> Self:
        gap, is_first = timeline.gaps(settings.bridge_days)
        levels, grew = _levels(timeline, settings), np.zeros(len(timeline), bool)
        for level in levels:
            grew[1:] |= level[1:] > level[:-1]
        rows = np.flatnonzero(grew & ~is_first)
        now, before = (_stacked(levels, each) for each in (rows, rows - 1))
        rises, is_damage = np.fmax(now - before, 0), _is_damage(timeline, settings)
        damage, was_clean = rises[is_damage].max(0, initial=0), np.fmax.reduce(before[is_damage], initial=0) == 0
        return cls(gap, is_first, rows, rises, damage, was_clean)


@dataclass(frozen=True)
class Activity:
    """Sums over each row's past, one for each half-life, in which older days weigh less."""

    levels: Floats  # [row, counter]; a missing counter is 0
    growth: Floats  # [row, counter, half-life]
    bad_days: Floats  # [row, half-life]: days of new damage
    unseen: Floats  # [row, half-life]: a guess at the growth before the history began, from the damage seen

    @classmethod
    def of(cls, timeline: Timeline, rows: Ints, settings: FeatureSettings) -> "Activity":
        growth = Growth.of(timeline, settings)
        spans = growth.gap[growth.rows]
        # Across a gap, only the size of the growth hints at the number of days that it took.
        bad_days = np.where(growth.damage > 0, np.clip(np.cbrt(growth.damage), 1, spans), 0)
        levels = np.fmax(_stacked(_levels(timeline, settings), rows), 0).T
        sums = np.zeros((len(rows), len(settings.counters) + 1, len(settings.half_lives)), np.float32)
        if (grew := np.flatnonzero(np.isin(timeline.entity[rows], timeline.entity[growth.rows]))).size:
            sizes = np.vstack([growth.rises, bad_days])
            sums[grew] = _fading_sums(timeline, rows[grew], growth.rows, sizes, spans, settings)

        worst = levels[:, _is_damage(timeline, settings)].max(1, initial=0, keepdims=True)
        first, worn, unseen = np.flatnonzero(growth.is_first), np.flatnonzero(worst), np.zeros_like(sums[:, -1])
        ones = np.ones(len(first))
        unseen[worn] = _fading_sums(timeline, rows[worn], first, ones[None], ones, settings)[:, 0]
        return cls(levels, sums[:, :-1], sums[:, -1], unseen * (np.sign(worst) / 2 + np.log1p(worst) / 6))

    def columns(self) -> Floats:
        return np.hstack([flatten(self.growth), self.bad_days, self.unseen])

    @staticmethod
    def sources(settings: FeatureSettings, traits: InputTraits) -> list[Sequence[str]]:
        """Returns, for each of `columns`, the counters that it is computed from."""
        damage = [name for name in settings.counters if name not in traits.not_damage]
        each: list[Sequence[str]] = [[name] for name in settings.counters for _ in settings.half_lives]
        return each + [damage] * 2 * len(settings.half_lives)


def pooled_changes(timeline: Timeline, rows: Ints, names: Sequence[str], settings: FeatureSettings) -> Floats:
    """Returns, for each of `rows`, each value's weighted mean change for each half-life, and then the total weights.

    A mean is the change that would come in one half-life. Without `settings.pooled` there are no columns.
    """
    if not settings.pooled:
        return np.zeros((len(rows), 0), np.float32)
    gap, is_first = timeline.gaps(settings.bridge_days)
    messages = np.zeros((len(names) + 1, len(timeline)), np.float32)
    messages[-1] = gap
    for change, name in zip(messages, names, strict=False):
        change[1:] = np.diff(timeline.filled(name, settings.fill_days))
        change -= timeline.traits.daily_change.get(name, 0) * messages[-1]
    messages[np.isnan(messages) | is_first] = 0
    edges = (timeline.entity, timeline.day), messages, (timeline.entity[rows], timeline.day[rows])
    sums = pool(*edges, settings.half_lives, settings.reach_days)
    sums[:, :-1] *= np.array(settings.half_lives, np.float32)[:, None, None] / (sums[:, -1:] + 1)
    return flatten(sums.transpose(2, 1, 0))


def flatten(cube: Floats) -> Floats:
    return cube.reshape(len(cube), cube.shape[1] * cube.shape[2])


def _levels(timeline: Timeline, settings: FeatureSettings) -> list[Floats]:
    return [timeline.filled(name, settings.fill_days).astype(np.float32, copy=False) for name in settings.counters]


def _stacked(columns: list[Floats], rows: Ints) -> Floats:
    return np.array([column[rows] for column in columns], np.float32).reshape(len(columns), len(rows))


def _is_damage(timeline: Timeline, settings: FeatureSettings) -> Mask:
    return np.array([name not in timeline.traits.not_damage for name in settings.counters], bool)


def _fading_sums(
    timeline: Timeline, rows: Ints, events: Ints, sizes: Floats, spans: Floats | Ints, settings: FeatureSettings
) -> Floats:
    """Sums, for each of `rows`, the `sizes` of its entity's earlier `events`, as (row, size, half-life).

    An event is a row of the timeline. It is taken to have been spread evenly over the days of its span.
    """
    half_lives = np.array(settings.half_lives, np.float64)
    keep = 0.5 ** (1 / half_lives[:, None, None])
    messages = np.tile(sizes * (1 - keep**spans) / (spans * (1 - keep)), (2, 1, 1))
    edges = (timeline.entity[events], timeline.day[events]), messages, (timeline.entity[rows], timeline.day[rows])
    both = pool(*edges, [*half_lives, *[np.inf] * len(half_lives)], settings.reach_days - 1)
    # Every weight is lowered by the one at `reach_days`, so that it falls smoothly to 0 there.
    fading, plain, floor = *np.split(both, 2), keep**settings.reach_days
    sums: Floats = ((fading - floor * plain) / (1 - floor)).transpose(2, 1, 0).astype(np.float32)
    return sums
