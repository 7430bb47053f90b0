"""Scores a drive's reading once: its risk is kept in the cache, under a digest of the model and of the history."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.days import day_date
from kgdrive._common.parallel import Result, in_threads, single_threaded_blas
from kgdrive._common.progress import progress_bar
from kgdrive.fleet.news import NeighbourNews
from kgdrive.fleet.past import FleetPast
from kgdrive.fleet.spans import Spans
from kgdrive.forecast.predictors import SavedModel
from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.packed import PackedRows
from kgdrive.graph.peers import with_peers
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.vocabulary import is_input

_ROWS_AT_ONCE = 400_000
_Rows = tuple[list[PackedRows], Callable[[Ints], Timeline]]
_NO_PAST = FeatureSettings(windows=(), reach_days=0, bridge_days=0, fill_days=0)  # for a rule


class KeptRisks:
    """Gives the risks of one model. The model is opened only when a risk is not in the cache.

    A narrowed past uses the cache only for the neighbours' news. Its few drives are quicker to score than to look up.
    """

    def __init__(self, past: FleetPast, model: SavedModel, whole: "KeptRisks | None" = None) -> None:
        self._past, self._model, self._narrowed_from = past, model, whole
        self._known: dict[int, tuple[Ints, Floats]] = {}  # for each block, the `_keys` of its scored rows, and risks

    def __call__(self, drives: Ints, days: Ints) -> Floats:
        """Returns the risk of each of some hard disks' readings, which are given by drive and day."""
        keys, places = np.unique(_keys(drives, days), return_inverse=True)
        firsts = [block.first for block in self._past.blocks.all]
        block_of = np.searchsorted(firsts, _drives_and_days(keys)[1], side="right") - 1
        order = np.argsort(block_of, kind="stable")
        indices, starts = np.unique(block_of[order], return_index=True)
        by_block = dict(zip(indices.tolist(), np.split(order, starts[1:]), strict=False))
        risks, is_new = np.zeros(len(keys), np.float32), np.ones(len(keys), bool)
        for index, rows in by_block.items():
            known, kept = self._of_block(index)
            _, found, among = np.intersect1d(keys[rows], known, assume_unique=True, return_indices=True)
            risks[rows[found]], is_new[rows[found]] = kept[among], False
        if is_new.any():
            risks[is_new] = self._scored(keys[is_new])
            for index, rows in by_block.items():
                if (new := rows[is_new[rows]]).size:
                    self._keep(index, keys[new], risks[new])
        return risks[places]

    @property
    def settings(self) -> FeatureSettings:
        return self._model.predictor.settings or _NO_PAST

    def with_inputs(
        self, drives: Ints, firsts: Ints, lasts: Ints, work: Callable[[Timeline], Result]
    ) -> Iterator[Result]:
        """Calls `work` with all that the model reads to score the ascending `drives` from one day each to another.

        The drives are taken a few at a time, in several threads. The results come in their order.
        """
        settings, past = self.settings, self._past
        parts, join = self._with_peers(drives, firsts, lasts) if settings.peers else self._alone(drives, firsts, lasts)
        heard_from = np.zeros(len(past.census.roster), np.int32)
        heard_from[drives] = firsts - settings.lag_days
        add_news = self._whole._news.between(int(heard_from[drives].min()), int(lasts.max()), parts)

        def batch(some: Ints) -> Result:
            disks = join(some)
            return work(past.without_misread(add_news(disks, disks.day >= heard_from[disks.entity])))

        rows = sum(map(len, parts))
        if (count := min(-(-rows // _ROWS_AT_ONCE), len(drives))) == 1 or self._model.predictor.is_slow_to_start:
            yield batch(drives)
            return
        with single_threaded_blas(count):
            yield from in_threads(batch, np.array_split(drives, count))

    @property
    def _whole(self) -> "KeptRisks":
        return self._narrowed_from or self

    @cached_property
    def _news(self) -> NeighbourNews:
        return NeighbourNews(self._past, self.settings, self._model.predictor.inputs.neighbours)

    def _alone(self, drives: Ints, firsts: Ints, lasts: Ints) -> _Rows:
        """Returns the drives' rows, and a function that joins those of some of them."""
        settings, starts, reads = self.settings, firsts - self.settings.own_days, self._model.predictor.reads
        limits = starts - settings.bridge_days - settings.fill_days
        spans = Spans(drives, starts, lasts, limits, rows_before=1, fill_days=settings.fill_days, inputs=reads)
        parts = self._past.select(spans, disks_only=True)
        return parts, lambda some: self._past.timeline([_between(part, some) for part in parts], reads.__contains__)

    def _with_peers(self, drives: Ints, firsts: Ints, lasts: Ints) -> _Rows:
        """Does the same for a model that reads a drive's peers on every day that it remembers, and so all drives."""
        whole, every = self._whole._past, np.arange(len(self._past.census.roster))
        first, last = np.full(len(every), firsts.min() - self.settings.memory_days), np.full(len(every), lasts.max())
        parts = whole.select(Spans(every, first, last), disks_only=True)
        disks, ends = with_peers(whole.timeline(parts, is_input), self.settings), np.full(len(every), -1)
        ends[drives] = lasts
        disks = disks.select(disks.day <= ends[disks.entity])
        return parts, lambda some: disks.take(np.arange(*np.searchsorted(disks.entity, [some[0], some[-1] + 1])))

    def _scored(self, keys: Ints) -> Floats:
        drives, days = _drives_and_days(keys)
        own, starts, counts = np.unique(drives, return_index=True, return_counts=True)

        def score(disks: Timeline) -> Floats:
            wanted = slice(*np.searchsorted(drives, [disks.entity[0], disks.entity[-1] + 1]))
            rows = disks.last_row_until(drives[wanted], days[wanted])
            # A model scores all rows from one day on, and goes by the days between rows, not by their dates. So each
            # drive's days are shifted until its first wanted row falls on that day.
            firsts, common_day = disks.first_and_last(rows)[0], days.max()
            shifted = replace(disks, day=disks.day + disks.per_row(common_day - disks.day[firsts]))
            return self._model.predictor.risk(shifted, day_date(common_day))[rows]

        batches = []
        with progress_bar("Scoring", len(keys)) as advance:
            for risks in self.with_inputs(own, days[starts], days[starts + counts - 1], score):
                batches.append(risks)
                advance(len(risks))
        return np.concatenate(batches)

    def _of_block(self, index: int) -> tuple[Ints, Floats]:
        census = self._past.census
        if index not in self._known:
            day = self._past.blocks.all[index].days[-1]
            if not self._past.is_narrowed and (stored := census.cache.get(day, "risks", *self._key)):
                keys = _keys(census.roster.from_stored(stored["drive"]), stored["day"].to_numpy())
                self._known[index] = keys, stored["risk"].to_numpy()
        return self._known.get(index, (np.zeros(0, np.int64), np.zeros(0, np.float32)))

    def _keep(self, index: int, keys: Ints, risks: Floats) -> None:
        census, (known, kept) = self._past.census, self._of_block(index)
        keys, order = np.unique(np.append(known, keys), return_index=True)
        risks = np.append(kept, risks)[order]
        self._known[index] = keys, risks
        if not self._past.is_narrowed:
            drives, days = _drives_and_days(keys)
            arrays = {"drive": census.roster.to_stored(drives), "day": days.astype(np.int32), "risk": risks}
            census.cache.put(self._past.blocks.all[index].days[-1], "risks", *self._key, arrays=arrays)

    @cached_property
    def _key(self) -> tuple[object, ...]:
        """What a risk rests on besides the days up to its own: the model, and values that later proved misread."""
        census = self._past.census
        return self._model.digest, census.columns.misread(census.roster)


def _between(part: PackedRows, drives: Ints) -> PackedRows:
    """Returns the rows from the first of `drives` to the last."""
    bounds = np.array([drives[0], drives[-1] + 1], part.entity.dtype)
    return part.view(slice(*np.searchsorted(part.entity, bounds)))


def _keys(drives: Ints, days: Ints) -> Ints:
    """Returns one number for each reading. They sort by drive and then by day."""
    return drives.astype(np.int64) * 2**32 + days


def _drives_and_days(keys: Ints) -> tuple[Ints, Ints]:
    return np.divmod(keys, 2**32)
