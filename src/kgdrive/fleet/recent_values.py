"""Gives the verdict rules each drive's last known values, and how they have changed in the last week."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask, ranges
from kgdrive.graph.timeline import ANY_AGE, Timeline
from kgdrive.sources.attributes import HELIUM, OFFLINE_BAD, PENDING, TEMPERATURE
from kgdrive.workspace.vocabulary import KG

GROWTH_DAYS = 7
ZERO_ROWS = 3  # A counter that is 0 for at most this many rows, and then back at its level, was misread.
# The limit in °C for a drive that states none. Hard disks and SAS drives get the first.
DISK_LIMIT, SSD_LIMIT, NVME_LIMIT = 60, 70, 80

_Result = TypeVar("_Result")


class _Known(NamedTuple):
    """For each row that is being judged, the timeline's rows that hold a value, or -1 if there is none."""

    latest: Ints
    week_before: Ints


class RecentValues:
    """The values of some rows of a timeline, by their names in the graph or in `_COMPUTED`.

    A row that lacks a value has the drive's last known one, however old, with the growth that it showed then. So an
    output that leaves out a counter neither clears nor ages an alarm.

    Attributes:
        risk: Each row's chance of failure within 30 days, or NaN.
    """

    def __init__(self, timeline: Timeline, rows: Ints, risk: Floats) -> None:
        self._timeline, self._rows, self.risk = timeline, rows, risk
        self._absent = np.broadcast_to(np.float32(np.nan), len(rows))
        # `functools.cache` on the methods would make a reference cycle, and so keep the timeline in memory.
        self._columns: dict[str, Floats | None] = {}
        self._found: dict[str, _Known] = {}
        self._now: dict[str, Floats] = {}
        self._before: dict[str, Floats] = {}

    def now(self, name: str) -> Floats:
        return _kept(self._now, name, lambda name: self._at(name, self._known(name).latest))

    def before(self, name: str) -> Floats:
        return _kept(self._before, name, lambda name: self._at(name, self._known(name).week_before))

    def grew(self, name: str) -> Mask:
        return self.now(name) > self.before(name)

    def days_of_growth(self, name: str, row: int) -> int:
        """Returns the days from the value that `before` gives to the one that `now` gives."""
        known = self._known(name)
        return int(self._timeline.day[known.latest[row]] - self._timeline.day[known.week_before[row]])

    def day_read(self, name: str, row: int) -> int:
        """Returns the day of the value that `now` gives or, if there is none, the row's own day."""
        latest = self._known(name).latest[row]
        return int(self._timeline.day[self._rows[row] if latest < 0 else latest])

    def beside(self, name: str, other: str) -> Floats:
        """Returns the value of `name` in the very reading that gave the last known value of `other`."""
        return self._at(name, self._known(other).latest)

    def any(self, names: Iterable[str], test: Callable[[Floats], Mask]) -> Mask:
        return np.logical_or.reduce([test(self.now(name)) for name in names])

    @cached_property
    def temperature_limit(self) -> Floats:
        """Each drive's own limit in °C, or else the usual one for its kind."""
        limits = np.full(len(self._rows), DISK_LIMIT, np.float32)
        if kinds := self._timeline.links.get("drive/kind"):
            usual = np.array([{KG + "SSD": SSD_LIMIT, KG + "NVMe": NVME_LIMIT}.get(n, 0) for n in kinds.names])
            if usual.any():
                edges = kinds.take(self._rows)
                np.maximum.at(limits, edges.rows, usual[edges.codes])
        stated = self.now("temperatureLimit")
        return np.where(np.isnan(stated), limits, stated)

    def _at(self, name: str, rows: Ints) -> Floats:
        column = self._column(name)
        return self._absent if column is None else np.where(rows < 0, np.float32(np.nan), column[rows])

    def _column(self, name: str) -> Floats | None:
        return _kept(self._columns, name, self._find_column)

    def _known(self, name: str) -> _Known:
        return _kept(self._found, name, self._find_known_past_zeros)

    def _find_column(self, name: str) -> Floats | None:
        values = self._timeline.values
        if name not in _COMPUTED:
            return values.get(name)
        inputs, compute = _COMPUTED[name]
        if not values.keys() & inputs:
            return None
        return compute(*(values.get(each, np.full(len(self._timeline), np.nan, np.float32)) for each in inputs))

    @cached_property
    def _rows_before(self) -> Ints:
        return _week_before(self._timeline, self._rows)

    def _find_known_past_zeros(self, name: str) -> _Known:
        known, column = self._find_known(name), self._column(name)
        if column is None or name not in self._timeline.values:
            return known
        return _Known(known.latest, past_zeros(self._timeline, name, known.week_before, column[known.latest]))

    def _find_known(self, name: str) -> _Known:
        timeline, rows, column = self._timeline, self._rows, self._column(name)
        if column is None:
            return _Known(nowhere := np.broadcast_to(-1, len(rows)), nowhere)
        known = _Known(rows, self._rows_before)
        gaps = np.flatnonzero(np.isnan(column[rows]) | np.isnan(column[known.week_before]))
        if not len(gaps):
            return known
        # For the rows with a gap, the search is repeated among those of their drives' rows that hold the value.
        known, rows = _Known(known.latest.copy(), known.week_before.copy()), rows[gaps]
        known.latest[gaps] = known.week_before[gaps] = -1
        drives = np.unique(np.searchsorted(timeline.starts, rows, side="right") - 1)
        held = ranges(timeline.starts[drives], timeline.lengths[drives])
        if len(held := held[~np.isnan(column[held])]):
            holding = Timeline(timeline.entity[held], timeline.day[held], timeline.failed[held], {}, {})
            latest = np.maximum(np.searchsorted(held, rows, side="right") - 1, 0)
            is_found = (held[latest] <= rows) & (holding.entity[latest] == timeline.entity[rows])
            gaps, latest = gaps[is_found], latest[is_found]
            known.latest[gaps], known.week_before[gaps] = held[latest], held[_week_before(holding, latest)]
        return known


def _kept(results: dict[str, _Result], name: str, find: Callable[[str], _Result]) -> _Result:
    if name not in results:
        results[name] = find(name)
    return results[name]


def past_zeros(timeline: Timeline, name: str, rows: Ints, now: Floats) -> Ints:
    """Moves each of `rows` back past a false 0, which some collectors write for a drive that does not answer.

    Args:
        timeline: The readings.
        name: The counter. Pending and offline bad sectors really do return to 0, so for those nothing moves.
        rows: The rows from which growth is to be measured, or -1.
        now: For each of `rows`, the counter's value at the end of that growth.
    """
    column = timeline.values[name]
    zeros = np.flatnonzero((now > 0) & (rows >= 0) & (column[rows] == 0))
    if name in (PENDING, OFFLINE_BAD) or not len(zeros):
        return rows
    found, oldest = rows.copy(), timeline.oldest_within(rows[zeros], ANY_AGE)
    for back in range(ZERO_ROWS, 0, -1):
        earlier = np.maximum(rows[zeros] - back, oldest)
        found[zeros] = np.where((column[earlier] > 0) & (column[earlier] <= now[zeros]), earlier, found[zeros])
    return found


def _week_before(timeline: Timeline, rows: Ints) -> Ints:
    """Finds the row to measure growth from. For a drive that is read less often than weekly, it is the row before."""
    previous = timeline.earlier(rows, 1, slack=ANY_AGE)
    return np.minimum(timeline.oldest_within(rows, GROWTH_DAYS), np.where(previous < 0, rows, previous))


def _helium_lost(raw: Floats, normalized: Floats) -> Floats:
    """Both values of attribute 22 are the percentage that is left. A raw value of 0 or over 100 says nothing."""
    return 100 - np.fmin(np.where((raw > 0) & (raw <= 100), raw, np.nan), np.minimum(normalized, 100))


# Values that follow from others, each with the names of its inputs. They are all larger where the drive is worse.
_COMPUTED: dict[str, tuple[tuple[str, ...], Callable[..., Floats]]] = {
    "heliumLost": ((HELIUM, f"{HELIUM}Normalized"), _helium_lost),
    "temperature": ((TEMPERATURE,), lambda degrees: degrees),
    "smart_status": (("smartPassed",), lambda passed: 1 - passed),
    "spareUsed": (("availableSpare",), lambda spare: 100 - spare),
    "criticalWarnings": (
        ("criticalWarning",),
        lambda mask: np.sum([mask // bit % 2 for bit in (1, 4, 8, 16, 32, 64, 128)], axis=0),  # 2 is only heat
    ),
    # A table, or a workspace from release 0.1, may name a failing attribute without counting them.
    "failingAttributes": (
        ("failingAttributes", "failingAttribute"),
        lambda count, attribute: np.where(np.isnan(count) & (attribute > 0), 1, count),
    ),
}
