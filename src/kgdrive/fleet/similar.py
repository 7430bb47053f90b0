"""Finds the past drives whose counters were most like one drive's, and what became of them."""

import datetime
import math
from typing import Literal

import numpy as np
from pydantic import BaseModel

from kgdrive._common.arrays import Floats
from kgdrive._common.days import day_date, day_number, days_before
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import ERROR_COUNTERS, POWER_ON_HOURS
from kgdrive.workspace.failures import failure_days
from kgdrive.workspace.manifest import Manifest

LOOKBACK_DAYS = 180
_MAX_READINGS = 250_000
_COUNT = 8
_GROWTH_DAYS = 14
_HOURS_PER_UNIT = 40_000  # ages this far apart, or another model, count as much as a counter e times as high


class Similar(BaseModel):
    """Another drive, on the day on which its counters were most like those of the drive being explained."""

    serial_number: str
    model: str | None
    date: datetime.date
    counters: dict[str, float]
    outcome: Literal["failed", "working", "left"]
    days: int  # from `date` to its failure, or to when it was last seen


def searched_days(manifest: Manifest, last: datetime.date) -> list[datetime.date]:
    """Returns the days to search, which end on `last`: every day for a small fleet, and fewer for a large one."""
    days = sorted((day for day in manifest.days if days_before(last, LOOKBACK_DAYS) <= day <= last), reverse=True)
    return days[:: min(math.ceil(sum(manifest.days[day].readings for day in days) / _MAX_READINGS), 30)]


def similar_drives(scored_fleet: ScoredFleet, row: int, today: datetime.date) -> list[Similar]:
    """Returns the drives most like a row of `scored_fleet.disks`, the nearest first.

    Only what was known `today` counts, and only readings that are a whole horizon old, so that their outcome is known.
    """
    fleet, disks = scored_fleet.fleet, scored_fleet.disks
    searched = np.isin(disks.day, [day_number(day) for day in searched_days(scored_fleet.manifest, today)])
    searched[row] = True
    picked = np.flatnonzero(searched)
    past, own, rows = disks.take(picked), int(np.searchsorted(picked, row)), fleet.hard_disk_rows[picked]
    distance = _distances(past, own)
    if fleet.models:
        models, codes = fleet.models.take(rows), np.full(len(rows), -1)
        codes[models.rows] = models.codes
        distance += codes != codes[own]
    known = (past.entity != past.entity[own]) & (past.day <= day_number(today) - scored_fleet.card.horizon)
    distance[~known] = np.inf

    failures = {serial: days[0] for serial, days in failure_days(scored_fleet.manifest, today).items()}
    nearest = np.minimum.reduceat(distance, past.starts)
    found: list[Similar] = []
    for drive in np.argsort(nearest, kind="stable")[: np.isfinite(nearest).sum()]:
        start, end = past.starts[drive], past.starts[drive] + past.lengths[drive]
        best = start + np.argmin(distance[start:end])
        serial, model = (fleet.names(link, rows[[best]])[0].as_py() for link in (fleet.serials, fleet.models))
        day, ended = day_date(past.day[best]), failures.get(serial, day_date(past.day[end - 1]))
        if serial in failures and ended <= day:
            continue
        values = {name: float(past.values[name][best]) for name in ERROR_COUNTERS if name in past.values}
        found.append(
            Similar(
                serial_number=serial,
                model=model,
                date=day,
                counters={name: value for name, value in values.items() if not math.isnan(value)},
                outcome="failed" if serial in failures else "working" if ended == today else "left",
                days=(ended - day).days,
            )
        )
        if len(found) == _COUNT:
            break
    return found


def _distances(past: Timeline, own: int) -> Floats:
    """Returns each row's squared distance from `own`, over age and the logs of the counters and their growth."""
    rows, distance = np.arange(len(past)), np.zeros(len(past), np.float32)
    before = past.earlier(rows, _GROWTH_DAYS, slack=60)
    before = np.where(before < 0, past.oldest_within(rows, _GROWTH_DAYS), before)
    for name in (name for name in ERROR_COUNTERS if name in past.values):
        for amounts in (past.values[name], past.values[name] - past.values[name][before]):
            logs = np.log1p(np.fmax(amounts, 0))
            distance += (logs - logs[own]) ** 2
    if (hours := past.values.get(POWER_ON_HOURS)) is not None:
        distance += np.nan_to_num(((hours - hours[own]) / _HOURS_PER_UNIT) ** 2, nan=1)
    return distance
