"""Finds the past drives whose counters were most like one drive's, and what became of them."""

import datetime
import math
from typing import Literal

import numpy as np
from pydantic import BaseModel

from kgdrive._common.arrays import Floats
from kgdrive._common.days import day_date, day_number, days_before
from kgdrive.fleet.past import FleetPast
from kgdrive.forecast.history import MODEL
from kgdrive.forecast.words import label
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


class PastDrives:
    """The hard disks' readings on the `searched_days` up to `today`, ready to be compared with any of that day's."""

    def __init__(self, past: FleetPast, manifest: Manifest, today: datetime.date) -> None:
        parts = past.disks_on([day_number(day) for day in searched_days(manifest, today)])
        wanted = {*ERROR_COUNTERS, POWER_ON_HOURS, MODEL}
        self._disks = disks = past.without_misread(past.timeline(parts, wanted.__contains__))
        self._serials, self._today, self._logs = past.census.serials, today, _counter_logs(disks)
        self._failures = {serial: days[0] for serial, days in failure_days(manifest, today).items()}
        self._models = np.full(len(disks), -1, np.int32)
        if models := disks.links.get(MODEL):
            self._models[models.rows] = models.codes

    def like(self, drive: int, horizon: int) -> list[Similar]:
        """Returns the drives most like one, which is given by its position in the census, the nearest first.

        Only readings that are a whole `horizon` old count, so that their outcome is known.
        """
        disks, today = self._disks, day_number(self._today)
        distance = self._distances(int(disks.last_row_until(np.array([drive]), np.array([today]))[0]))
        distance[(disks.entity == drive) | (disks.day > today - horizon)] = np.inf
        nearest = np.minimum.reduceat(distance, disks.starts)
        found: list[Similar] = []
        for other in np.argsort(nearest, kind="stable")[: np.isfinite(nearest).sum()]:
            start, end = disks.starts[other], disks.starts[other] + disks.lengths[other]
            if similar := self._described(start + np.argmin(distance[start:end]), day_date(disks.day[end - 1])):
                found.append(similar)
            if len(found) == _COUNT:
                break
        return found

    def _distances(self, own: int) -> Floats:
        """Returns each row's squared distance from `own`, over its counters, their growth, its age and its model."""
        distance = np.zeros(len(self._disks), np.float32)
        for logs in self._logs:
            distance += (logs - logs[own]) ** 2
        if (hours := self._disks.values.get(POWER_ON_HOURS)) is not None:
            distance += np.nan_to_num(((hours - hours[own]) / _HOURS_PER_UNIT) ** 2, nan=1)
        distance += self._models != self._models[own]
        return distance

    def _described(self, row: int, last_seen: datetime.date) -> Similar | None:
        """Returns None for a row of a drive that had already failed."""
        disks, serial = self._disks, self._serials[self._disks.entity[row]].as_py()
        day, ended = day_date(disks.day[row]), self._failures.get(serial, last_seen)
        if serial in self._failures and ended <= day:
            return None
        values = {name: float(disks.values[name][row]) for name in ERROR_COUNTERS if name in disks.values}
        return Similar(
            serial_number=serial,
            model=None if self._models[row] < 0 else label(disks.links[MODEL].names[self._models[row]]),
            date=day,
            counters={name: value for name, value in values.items() if not math.isnan(value)},
            outcome="failed" if serial in self._failures else "working" if ended == self._today else "left",
            days=(ended - day).days,
        )


def _counter_logs(disks: Timeline) -> list[Floats]:
    """Returns the log of each error counter, and of its growth."""
    rows = np.arange(len(disks))
    before = disks.earlier(rows, _GROWTH_DAYS, slack=60)
    before = np.where(before < 0, disks.oldest_within(rows, _GROWTH_DAYS), before)
    counters = [disks.values[name] for name in ERROR_COUNTERS if name in disks.values]
    return [np.log1p(np.fmax(amounts, 0)) for counts in counters for amounts in (counts, counts - counts[before])]
