"""How lately, how often and how much a drive's error counters grew. Old errors that stand still say little."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgdrive._common.arrays import Floats, Ints, ranges
from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.timeline import Timeline

# Timeouts come in bursts that sweep a whole machine, so they are not counted as a day of new damage.
_NOT_DAMAGE = ("smart188",)


@dataclass(frozen=True)
class Activity:
    """Sums over each row's past, in which a day's weight halves with each of the recipe's half-lives."""

    levels: Floats  # [row, counter]; a missing counter is 0
    growth: Floats  # [row, counter, half-life]
    bad_days: Floats  # [row, half-life]: days of new damage
    unseen: Floats  # [row, half-life]: the weight of the days before the history begins, times the damage

    @classmethod
    def of(cls, timeline: Timeline, rows: Ints, recipe: FeatureSettings) -> "Activity":
        """`rows` are in ascending order."""
        levels = np.zeros((len(timeline), len(recipe.counters)), np.float32)
        for column, name in enumerate(recipe.counters):
            levels[:, column] = timeline.filled(name, recipe.fill_days)
        is_damage = np.array([name not in _NOT_DAMAGE for name in recipe.counters], bool)
        gap = np.diff(timeline.day, prepend=timeline.day[:1])
        begins = (np.diff(timeline.entity, prepend=-1) != 0) | (gap > recipe.bridge_days)
        rise = np.where(begins[:, None], 0, np.fmax(np.diff(levels, axis=0, prepend=levels[:1]), 0))
        grew = np.flatnonzero(rise.any(1))
        # Across a gap, only the size of the growth hints at the number of days that it took.
        damage = rise[grew][:, is_damage].max(1, initial=0)
        bad_days = np.where(damage > 0, np.clip(np.cbrt(damage), 1, gap[grew]), 0)
        sums = _fading_sums(timeline, rows, grew, np.column_stack([rise[grew], bad_days]), gap[grew], recipe)

        first, levels = np.flatnonzero(begins), np.fmax(levels[rows], 0)
        unseen = _fading_sums(timeline, rows, first, np.ones((len(first), 1)), np.ones(len(first)), recipe)[:, 0]
        worst = levels[:, is_damage].max(1, initial=0, keepdims=True)
        return cls(levels, sums[:, :-1], sums[:, -1], unseen * (np.sign(worst) / 2 + np.log1p(worst) / 6))

    def columns(self) -> Floats:
        return np.hstack([flatten(self.growth), self.bad_days, self.unseen])

    @staticmethod
    def sources(recipe: FeatureSettings) -> list[Sequence[str]]:
        """The counters behind each of `columns`."""
        damage = [name for name in recipe.counters if name not in _NOT_DAMAGE]
        each: list[Sequence[str]] = [[name] for name in recipe.counters for _ in recipe.half_lives]
        return each + [damage] * 2 * len(recipe.half_lives)


def flatten(cube: Floats) -> Floats:
    return cube.reshape(len(cube), cube.shape[1] * cube.shape[2])


def _fading_sums(
    timeline: Timeline, rows: Ints, events: Ints, sizes: Floats, spans: Floats | Ints, recipe: FeatureSettings
) -> Floats:
    """An edge runs from each event to its entity's later rows. An event is spread evenly over its span of days."""
    first, end = (np.searchsorted(rows, ends) for ends in (events, timeline.end_within(events, recipe.reach_days)))
    event, receiver = np.repeat(np.arange(len(events)), end - first), ranges(first, end - first)
    age = timeline.day[rows[receiver]] - timeline.day[events[event]]
    sums = np.empty((len(rows), sizes.shape[1], len(recipe.half_lives)), np.float32)
    for place, half_life in enumerate(recipe.half_lives):
        keep = 0.5 ** (1 / half_life)
        fading = keep ** np.arange(recipe.reach_days + 1)
        fading = (fading - fading[-1]) / (1 - fading[-1])  # no step where the memory ends
        weights = fading[age] * ((1 - keep**spans) / (spans * (1 - keep)))[event]
        for column, size in enumerate(sizes.T):
            sums[:, column, place] = np.bincount(receiver, weights * size[event], len(rows))
    return sums
