"""Loads a model with as much of each drive's history as its verdict needs, and scores any of the loaded rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats, Ints, Mask, ranges
from kgdrive._common.days import day_date, day_number
from kgdrive.evaluation.predictor import Predictor
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.stored_values import with_stored_values
from kgdrive.fleet.verdicts import GROWTH_DAYS
from kgdrive.forecast.drift import model_warnings
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import load_predictor
from kgdrive.graph.features import FILL_DAYS
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import Card
from kgdrive.workspace.one_drive import SingleDriveView

PAST_VERDICT_DAYS = 28  # A verdict depends on the drive's verdicts of this many days before (`steady.py`).
RECENT_DAYS = 30  # A drive that has gone from its table is still judged for this long, so that its alarm is named.


@dataclass(frozen=True)
class ScoredFleet:
    """A fleet's census, its history and a model, loaded once, from which lists and explanations are made.

    The history holds every drive from `first_day` on, and some drives from earlier days.
    """

    workspace: Workspace
    manifest: Manifest
    card: Card
    predictor: Predictor
    census: Census
    fleet: FleetHistory
    first_day: date

    @classmethod
    def load(
        cls,
        workspace: Workspace,
        manifest: Manifest,
        model: str | None = None,
        device: str = "auto",
        history_days: int = 0,
        *,
        census: Census | None = None,
        only: int | Ints | None = None,
        full_days: Collection[date] = (),
    ) -> Self:
        """Loads a model, and the history that the drives' verdicts need.

        Args:
            workspace: The workspace.
            manifest: Its manifest.
            model: The name of a saved model, or None for the default.
            device: Where the model computes.
            history_days: The number of days before the newest on which verdicts are wanted too.
            census: A census of the workspace. By default one of all its days is taken.
            only: The positions in the census of one or more drives, to load no others where the model allows it.
            full_days: With `only`, the days on which all drives are loaded nevertheless.
        """
        census = census or Census(workspace, manifest)
        card, predictor = load_predictor(workspace, model, device)
        reach = _reach(predictor)
        first, end = day_number(census.newest) - history_days - reach, day_number(max(manifest.days))
        if only is None:
            drives = np.flatnonzero(worth_judging(census, history_days))
            starts, ends = _days_needed(census, drives, reach)
            full_days = [day for day in manifest.days if day_number(day) >= first]
            drives, starts, ends = drives[starts < first], starts[starts < first], ends[starts < first]
        else:
            drives, first = np.atleast_1d(only), end + 1
            starts, ends = _days_needed(census, drives, reach + history_days)

        days = {day: entry for day, entry in manifest.days.items() if day <= census.last}
        wanted = {day for day in days if ((starts <= day_number(day)) & (day_number(day) <= ends)).any()}
        loaded = manifest.model_copy(
            update={"days": {day: days[day] for day in sorted(wanted.union(full_days) & days.keys())}}
        )
        nodes = census.nodes.take(drives).to_pylist()
        view = workspace if predictor.hears_others else SingleDriveView(workspace, manifest, nodes, set(full_days))
        fleet = FleetHistory.load(view, loaded, min(loaded.days), census.last).with_others(predictor)
        first_day = day_date(max(first, day_number(min(manifest.days))))
        return cls(
            workspace, manifest, card, predictor, census, with_stored_values(fleet, workspace, manifest), first_day
        )

    @cached_property
    def disks(self) -> Timeline:
        return self.fleet.hard_disks()

    @cached_property
    def notes(self) -> list[str]:
        return list(model_warnings(self.card, self.disks, self.manifest, self.census.newest))

    def covers(self, serial: str, days: int) -> bool:
        """Tells whether all drives are loaded on the days that a drive's verdict needs, and on its last `days`."""
        if (drive := self.census.find([serial]))[0] < 0 or self.first_day == min(self.manifest.days):
            return True
        start = _days_needed(self.census, drive, max(days, _reach(self.predictor)))[0][0]
        return bool(start >= day_number(self.first_day))

    def rows_on(self, drives: Ints, days: Ints) -> Ints:
        """Returns the last row of each of the census's `drives` up to its day in `days`, or -1 if none is loaded."""
        return self.fleet.timeline.last_row_until(self._entities[drives], days)

    @cached_property
    def _entities(self) -> Ints:
        """The timeline's number for each drive of the census, or -1."""
        timeline = self.fleet.timeline
        found = pc.index_in(self.census.serials, self.fleet.names(self.fleet.serials, timeline.starts))
        entities: Ints = pa.array(timeline.entity[timeline.starts]).take(found).fill_null(-1).to_numpy()
        return entities

    def disk_rows(self, rows: Ints) -> Ints:
        """Converts row numbers of the whole fleet to row numbers of `disks`, with -1 for other rows."""
        known = self.fleet.hard_disk_rows
        places = np.searchsorted(known, rows)
        return np.where(np.searchsorted(known, rows, side="right") > places, places, -1)

    def risk(self, rows: Ints) -> Floats:
        """Returns the risk of each of `rows`, or NaN where it is not a reading of a hard disk."""
        places, risk = self.disk_rows(rows), np.full(len(rows), np.nan, np.float32)
        if not (is_disk := places >= 0).any():
            return risk
        disks, wanted = self.disks, places[is_disk]
        firsts, lasts = disks.first_and_last(np.unique(wanted))
        starts = disks.oldest_within(firsts, self.predictor.memory_days)
        # A copy of the needed rows pays if it is small, or if it keeps many later rows from being scored.
        later_rows = (disks.end_within(lasts, 2**20) - lasts - 1).sum()
        if (lasts + 1 - starts).sum() < len(disks) / 2 or later_rows > len(wanted):
            needed = ranges(starts, lasts + 1 - starts)
            disks, wanted, firsts = disks.take(needed), np.searchsorted(needed, wanted), np.searchsorted(needed, firsts)
        # A model scores all rows from one day on, and goes by the days between rows, not by their dates. So each
        # drive's days are shifted until its first wanted row falls on that day, and an unwanted drive ends before it.
        common_day, aligned = day_number(self.census.newest), disks.day[disks.starts + disks.lengths - 1] + 1
        aligned[np.searchsorted(disks.starts, firsts, side="right") - 1] = disks.day[firsts]
        shifted = replace(disks, day=disks.day + disks.per_row(common_day - aligned))
        risk[is_disk] = self.predictor.risk(shifted, day_date(common_day))[wanted]
        return risk


def worth_judging(census: Census, history_days: int = 0) -> Mask:
    """Marks the drives that may be listed, and those that left lately or within the last `history_days`."""
    newest, gone_on = day_number(census.newest), census.whole_tables.gone_on
    is_long_gone = (gone_on != NEVER) & (gone_on < newest - RECENT_DAYS)
    failed_lately = census.failed > newest - history_days
    return (census.shown != NEVER) & (~(census.is_out | is_long_gone) | failed_lately | census.has_unread_successor)


def _reach(predictor: Predictor) -> int:
    """Returns the number of days before a reading on which its verdict depends."""
    return PAST_VERDICT_DAYS + max(predictor.memory_days, GROWTH_DAYS + FILL_DAYS)


def _days_needed(census: Census, drives: Ints, reach: int) -> tuple[Ints, Ints]:
    """Returns the first and the last day of history that each drive's verdict needs."""
    acknowledged = np.full(len(census.serials), NEVER)
    for drive, event in census.acknowledgements.items():
        acknowledged[drive] = day_number(event.acknowledged.read_on) if event.acknowledged else NEVER
    judged = np.vstack([census.shown, census.tried, acknowledged, census.unanswered_days()])[:, drives]
    last = judged.max(axis=0)
    first = np.where(judged == NEVER, last, judged).min(axis=0) - reach
    before = census.read_before[drives]  # Growth is measured from there, however long ago that was.
    return np.where(before == NEVER, first, np.minimum(first, before - FILL_DAYS)), last
