"""Brings together a fleet's census, a model, and as much of each drive's history as its verdict needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache, partial
from typing import Self

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_number
from kgdrive.fleet.blocks import SHOWN_LINKS, DayBlocks
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.drive_context import DriveContext
from kgdrive.fleet.past import FleetPast
from kgdrive.fleet.recent_values import GROWTH_DAYS, ZERO_ROWS
from kgdrive.fleet.risks import KeptRisks
from kgdrive.fleet.similar import PastDrives
from kgdrive.fleet.spans import Spans
from kgdrive.forecast.drift import model_warnings
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.occlusion import Fact, weigh_facts
from kgdrive.forecast.predictors import SavedModel, find_model
from kgdrive.graph.features import FILL_DAYS
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import Card

PAST_VERDICT_DAYS = 28  # A verdict depends on the drive's verdicts of this many days before (`steady.py`).
RECENT_DAYS = 30  # A drive that has gone from its table is still judged for this long, so that its alarm is named.

_LAST_KNOWN_DAYS = 150  # how much further back a value is looked for, if the rows that a verdict reads lack it
_ROWS_BEFORE = ZERO_ROWS + 2  # Growth is measured from an earlier row, and past any false zeros before that.


@dataclass(frozen=True)
class ScoredFleet:
    """What lists and explanations are made from. Neither the history nor the model is loaded until it is needed.

    Attributes:
        history_days: The number of days before the newest on which verdicts are wanted too.
        only: The positions in the census of the only drives that are loaded, or None for all.
    """

    workspace: Workspace
    manifest: Manifest
    model: SavedModel
    census: Census
    past: FleetPast
    risks: KeptRisks
    history_days: int = 0
    only: Ints | None = None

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
    ) -> Self:
        """Finds a model, and takes a census unless one is given.

        Args:
            workspace: The workspace.
            manifest: Its manifest.
            model: The name of a saved model, or None for the default.
            device: Where the model computes.
            history_days: The number of days before the newest on which verdicts are wanted too.
            census: A census of the workspace. By default one of all its days is taken.
        """
        census, saved = census or Census(workspace, manifest), find_model(workspace, model, device)
        past = FleetPast(DayBlocks(workspace, manifest, census), census)
        return cls(workspace, manifest, saved, census, past, KeptRisks(past, saved), history_days)

    def narrowed(self, drives: Ints, history_days: int = 0) -> Self:
        """Returns the fleet of a few ascending `drives`, each with its risks on its own last `history_days` too."""
        settings, (firsts, lasts) = self.risks.settings, _judged_days(self.census, drives)
        scored_from = np.minimum(firsts - PAST_VERDICT_DAYS, self.census.shown[drives] - history_days)
        starts = scored_from - max(settings.own_days, GROWTH_DAYS)
        spans = replace(_spans(self.census, drives, starts, lasts), fill_days=settings.fill_days)
        past = self.past.narrowed(replace(spans, inputs=self.model.predictor.reads))
        risks = KeptRisks(past, self.model, self.risks)
        return replace(self, past=past, risks=risks, history_days=history_days, only=drives)

    @property
    def card(self) -> Card:
        return self.model.card

    @cached_property
    def fleet(self) -> FleetHistory:
        """The rows that the verdicts need, and all of the last `history_days`. Entities are positions in the census."""
        census, first = self.census, day_number(self.census.newest) - self.history_days
        is_wanted = worth_judging(census, self.history_days) | (census.last_row >= first)
        drives = np.flatnonzero(is_wanted) if self.only is None else self.only
        firsts, lasts = _judged_days(census, drives)
        firsts = np.minimum(firsts, first if self.only is None else census.shown[drives] - self.history_days)
        parts = self.past.select(_spans(census, drives, firsts - PAST_VERDICT_DAYS - GROWTH_DAYS, lasts))
        hidden = {name for part in parts for name in part.link_names} - set(SHOWN_LINKS)
        return self.past.history(self.past.without_misread(self.past.timeline(parts, lambda name: name not in hidden)))

    @cached_property
    def context(self) -> DriveContext:
        return DriveContext.load(self.workspace, self.manifest, self.census)

    @cached_property
    def notes(self) -> list[str]:
        """Reasons to doubt the model."""
        census, key = self.census, (self.card.model_dump_json(), self.card.warnings, self.census.newest)
        if kept := census.cache.get(census.last_stored, "notes", *key):
            return list(kept["notes"].to_pylist())
        newest = day_number(census.newest)
        parts = [part for part in self.past.disks_on(range(newest - FILL_DAYS, newest + 1)) if len(part)]
        today = self.past.timeline([part.view(np.flatnonzero(part.day == newest)) for part in parts], lambda name: True)
        today = self.past.without_misread(today)
        notes = list(model_warnings(self.card, today, self.manifest, census.newest)) if parts else []
        census.cache.put(census.last_stored, "notes", *key, arrays={"notes": pa.array(notes, pa.string())})
        return notes

    @cached_property
    def past_drives(self) -> Callable[[date], PastDrives]:
        """Gives the drives to compare a reading of some day with. Those of the last day asked for stay in memory."""
        return lru_cache(maxsize=1)(partial(PastDrives, self.past, self.manifest))

    def rows_on(self, drives: Ints, days: Ints) -> Ints:
        """Returns the last row of each of the census's `drives` up to its day in `days`, or -1 if none is loaded."""
        return self.fleet.timeline.last_row_until(drives, days)

    def risk(self, rows: Ints) -> Floats:
        """Returns the risk of each of `rows`, or NaN where it is not a reading of a hard disk."""
        timeline, risk = self.fleet.timeline, np.full(len(rows), np.nan, np.float32)
        if (is_disk := self.fleet.is_hard_disk[rows]).any():
            risk[is_disk] = self.risks(timeline.entity[rows[is_disk]], timeline.day[rows[is_disk]])
        return risk

    def facts(self, rows: Ints) -> list[list[Fact]]:
        """Weighs the facts behind the risk of each of the ascending `rows`, which are of different hard disks."""
        drives, days = self.fleet.timeline.entity[rows], self.fleet.timeline.day[rows]

        def weighed(disks: Timeline) -> list[list[Fact]]:
            return weigh_facts(self.card, self.model.predictor, disks, disks.starts + disks.lengths - 1)

        return [facts for batch in self.risks.with_inputs(drives, days, days, weighed) for facts in batch]


def worth_judging(census: Census, history_days: int = 0) -> Mask:
    """Marks the drives that may be listed, and those that left lately or within the last `history_days`."""
    newest, gone_on = day_number(census.newest), census.whole_tables.gone_on
    is_long_gone = (gone_on != NEVER) & (gone_on < newest - RECENT_DAYS)
    failed_lately = census.failed > newest - history_days
    return (census.shown != NEVER) & (~(census.is_out | is_long_gone) | failed_lately | census.has_unread_successor)


def _judged_days(census: Census, drives: Ints) -> tuple[Ints, Ints]:
    """Returns the first and the last day on which a row of each drive is judged for its present verdict."""
    acknowledged = np.full(len(census.serials), NEVER)
    for drive, event in census.acknowledgements.items():
        acknowledged[drive] = day_number(event.acknowledged.read_on) if event.acknowledged else NEVER
    days = [each[drives] for each in (census.shown, census.tried, acknowledged)]
    judged = np.vstack([*days, census.unanswered_days(drives)])
    last = judged.max(axis=0)
    return np.where(judged == NEVER, last, judged).min(axis=0), last


def _spans(census: Census, drives: Ints, starts: Ints, ends: Ints) -> Spans:
    """Adds to the days from `starts` the earlier rows that the rules may read. A row with a gap sends them further."""
    before, limits = census.read_before[drives], starts - _LAST_KNOWN_DAYS
    # Growth is measured from the reading before the last, however long ago that was.
    limits = np.where(before == NEVER, limits, np.minimum(limits, before - FILL_DAYS))
    return Spans(drives, starts, ends, limits, _ROWS_BEFORE, skips_gaps=True)
