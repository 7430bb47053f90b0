"""Features for how recently, how often and how much the error counters grew. Growth says more than size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Floats, Ints, ranges
from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.timeline import InputTraits, Timeline


@dataclass(frozen=True)
class Activity:
    """Sums over each row's past, one for each half-life, in which older days weigh less."""

    levels: Floats  # [row, counter]; a missing counter is 0
    growth: Floats  # [row, counter, half-life]
    bad_days: Floats  # [row, half-life]: days of new damage
    unseen: Floats  # [row, half-life]: a guess at the growth before the history began, from the damage seen

    @classmethod
    def of(cls, timeline: Timeline, rows: Ints, settings: FeatureSettings) -> "Activity":
        """Computes the sums for `rows`, which must be in ascending order."""
        levels = np.zeros((len(timeline), len(settings.counters)), np.float32)
        for column, name in enumerate(settings.counters):
            levels[:, column] = timeline.filled(name, settings.fill_days)
        is_damage = np.array([name not in timeline.traits.not_damage for name in settings.counters], bool)
        gap = np.diff(timeline.day, prepend=timeline.day[:1])
        begins = (np.diff(timeline.entity, prepend=-1) != 0) | (gap > settings.bridge_days)
        rise = np.where(begins[:, None], 0, np.fmax(np.diff(levels, axis=0, prepend=levels[:1]), 0))
        grew = np.flatnonzero(rise.any(1))
        # Across a gap, only the size of the growth hints at the number of days that it took.
        damage = rise[grew][:, is_damage].max(1, initial=0)
        bad_days = np.where(damage > 0, np.clip(np.cbrt(damage), 1, gap[grew]), 0)
        sums = _fading_sums(timeline, rows, grew, np.column_stack([rise[grew], bad_days]), gap[grew], settings)

        first, levels = np.flatnonzero(begins), np.fmax(levels[rows], 0)
        unseen = _fading_sums(timeline, rows, first, np.ones((len(first), 1)), np.ones(len(first)), settings)[:, 0]
        worst = levels[:, is_damage].max(1, initial=0, keepdims=True)
        return cls(levels, sums[:, :-1], sums[:, -1], unseen * (np.sign(worst) / 2 + np.log1p(worst) / 6))

    def columns(self) -> Floats:
        return np.hstack([flatten(self.growth), self.bad_days, self.unseen])

    @staticmethod
    def sources(settings: FeatureSettings, traits: InputTraits) -> list[Sequence[str]]:
        """Returns, for each of `columns`, the counters that it is computed from."""
        damage = [name for name in settings.counters if name not in traits.not_damage]
        each: list[Sequence[str]] = [[name] for name in settings.counters for _ in settings.half_lives]
        return each + [damage] * 2 * len(settings.half_lives)


def flatten(cube: Floats) -> Floats:
    return cube.reshape(len(cube), cube.shape[1] * cube.shape[2])


def _fading_sums(
    timeline: Timeline, rows: Ints, events: Ints, sizes: Floats, spans: Floats | Ints, settings: FeatureSettings
) -> Floats:
    """Sums, for each of `rows`, the `sizes` of its entity's earlier `events`, weighted by their age.

    An event is a row of the timeline. It is taken to have been spread evenly over the days of its span.
    """
    first, end = (np.searchsorted(rows, ends) for ends in (events, timeline.end_within(events, settings.reach_days)))
    event, receiver = np.repeat(np.arange(len(events)), end - first), ranges(first, end - first)
    age = timeline.day[rows[receiver]] - timeline.day[events[event]]
    sums = np.empty((len(rows), sizes.shape[1], len(settings.half_lives)), np.float32)
    for place, half_life in enumerate(settings.half_lives):
        keep = 0.5 ** (1 / half_life)
        fading = keep ** np.arange(settings.reach_days + 1)
        fading = (fading - fading[-1]) / (1 - fading[-1])  # so that the weight falls smoothly to 0 at reach_days
        weights = fading[age] * ((1 - keep**spans) / (spans * (1 - keep)))[event]
        for column, size in enumerate(sizes.T):
            sums[:, column, place] = np.bincount(receiver, weights * size[event], len(rows))
    return sums
