"""Goes through the stored rows once, to find when each drive was last read and whether it has gone. It needs no model.

Days are numbers (`_common/days.py`), and NEVER stands for none.
"""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.arrays import Ints, Mask
from kgdrive._common.columns import flat
from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.fleet.clock import allowed_silence, current_day, latest_possible_day, stray_days
from kgdrive.fleet.departures import NEVER, PathTakeovers, TableDepartures
from kgdrive.fleet.health_columns import SIGN_COLUMNS, shows_sign, tells_health
from kgdrive.workspace.derived import Event
from kgdrive.workspace.failures import failure_days
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_table
from kgdrive.workspace.selection import triples_with
from kgdrive.workspace.vocabulary import KG

_LOCATIONS = ("datacenter", "host", "device_path")
_COLUMNS = ("serial_number", "unread", "collected_at", *_LOCATIONS, *SIGN_COLUMNS)


class Census:
    """What the rows and events up to the day `last` say about each drive. Each array has an entry for each drive.

    Attributes:
        serials: The drives' serial numbers.
        nodes: Their IRIs.
        stale_days: The days of silence that are allowed.
        strays: The days whose dates are in doubt. Their rows can raise an alarm, but never end one.
        newest: The last of the other days.
        first: The day of a drive's first row.
        tried: The day of its last row, even if smartctl got no answer.
        answered: The day of its last row with any value.
        read: The day of its last row that tells its health. A row of temperatures does not.
        read_before: The day of the reading before that.
        failed: The day of its last failure.
        retired: The day on which it was retired.
        acknowledgements: The last acknowledgement of each drive that has one.
    """

    def __init__(
        self, workspace: Workspace, manifest: Manifest, last: date = date.max, stale_days: int | None = None
    ) -> None:
        require_readings(workspace, manifest, last=last)
        if not (found := triples_with(read_table(workspace, manifest.facts), KG + "serialNumber")):
            raise KgdriveError("The drives have no kg:serialNumber as text. Add it to the mapping, and build anew.")
        self.nodes, self.serials = found[0][0], found[0][1].cast(pa.string())
        self.last, self.stale_days = last, allowed_silence(stale_days)
        days = {day: entry.readings for day, entry in sorted(manifest.days.items()) if day <= last}
        self.strays = stray_days(days)
        self.newest = max(days.keys() - set(self.strays) or days)

        size = len(self.serials)
        self.first, self.tried, self.answered, self.read, self.read_before = np.full((5, size), NEVER)
        self._signs = {column: np.full(size, NEVER) for column in SIGN_COLUMNS}
        self._future = np.full(size, NEVER)
        self._numbers: dict[str, int] = {}
        self._locations = {column: np.full(size, -1) for column in _LOCATIONS}
        self.tables, self.paths = TableDepartures(size, self.stale_days), PathTakeovers(size)
        tables = in_threads(lambda day: self._rows(workspace.read(manifest.days[day].readings_file)), days)
        for day, (drives, rows) in zip(days, tables, strict=True):
            self._add_day(day, drives, rows)

        self.failures = failure_days(manifest, last)
        events = [event for event in manifest.derived.events if event.day <= last]
        self.failed = self._per_drive({serial: days[-1] for serial, days in self.failures.items()})
        self.retired = self._per_drive({event.serial: event.day for event in events if event.kind == "retired"})
        acknowledged = [event for event in events if event.acknowledged]
        drives = self.find(event.serial for event in acknowledged).tolist()
        self.acknowledgements: dict[int, Event] = dict(zip(drives, acknowledged, strict=True))

    def find(self, serials: Iterable[str]) -> Ints:
        """Returns each drive's position in the arrays, or -1 for an unknown serial number."""
        return self._positions(pa.array(list(serials), pa.string()))

    @property
    def shown(self) -> Ints:
        """The day of the row that stands for each drive: its last reading or, lacking one, the best row that it has."""
        return np.select([day != NEVER for day in self._by_preference], self._by_preference, NEVER)

    @property
    def is_out(self) -> Mask:
        """Marks the drives that have failed or been retired, and have not answered since."""
        ended = np.maximum(self.failed, self.retired)
        return (ended != NEVER) & (ended >= self.answered)

    def has_ended(self, today: date) -> bool:
        """Tells whether `today` is the last day of a record of the past, after which no table will come."""
        return self.last == date.max and today < current_day()

    def unanswered_days(self) -> Ints:
        """Returns more days on which an alarm would still stand: a row for each kind, and a column for each drive.

        They are the days of rows after the last reading, and of signs whose columns no later reading has filled.
        """
        days = np.stack([self.answered, self._future, *self._signs.values()])
        return np.where(days == self.shown, NEVER, days)

    @property
    def _by_preference(self) -> list[Ints]:
        return [self.read, self.answered, self.tried, self._future]

    def _rows(self, content: bytes) -> tuple[Ints, pa.Table]:
        """Returns the drive of each of a day's rows, and the columns that are of use. smartctl's rows are in order."""
        file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)
        rows = file.read([name for name in _COLUMNS if name in file.schema_arrow.names], use_threads=False)
        rows = rows.select([name for name in rows.column_names if rows[name].null_count < len(rows)])
        if "collected_at" in rows.column_names:
            rows = rows.sort_by("collected_at")
        drives = self._positions(rows["serial_number"])
        return (drives, rows) if drives.min(initial=0) >= 0 else (drives[drives >= 0], rows.filter(drives >= 0))

    def _add_day(self, day: date, drives: Ints, rows: pa.Table) -> None:
        number = day_number(day)
        if day > latest_possible_day():
            self._future[drives] = number
            return
        answered = np.asarray(rows["unread"].is_null()) if "unread" in rows.column_names else np.ones(len(rows), bool)
        self.first[drives[self.first[drives] == NEVER]] = number
        self.tried[drives], self.answered[drives[answered]] = number, number
        if day in self.strays:
            return
        is_read = answered & tells_health(rows)
        read = drives[is_read]
        self.read_before[read], self.read[read] = self.read[read], number
        for column in self._signs.keys() & set(rows.column_names):
            is_stated = is_read & np.asarray(rows[column].is_valid())
            self._signs[column][drives[is_stated]] = NEVER
            self._signs[column][drives[is_stated & shows_sign(rows, column)]] = number

        stated = {column: self._numbered(rows, column) for column in _LOCATIONS}
        for column, numbers in stated.items():  # A row that names no place leaves the drive where it was.
            self._locations[column][drives[numbers >= 0]] = numbers[numbers >= 0]
        datacenter, host, path = (self._locations[column][read] for column in _LOCATIONS)
        self.tables.add_day(number, drives, read, self._places(datacenter, host), awaited=read[path < 0])
        self.paths.taken_on[read] = NEVER
        if (tried := np.flatnonzero((stated["host"] >= 0) & (stated["device_path"] >= 0))).size:
            self.paths.add_day(
                number, drives[tried], stated["host"][tried], stated["device_path"][tried], answered[tried]
            )

    def _places(self, datacenters: Ints, hosts: Ints) -> Ints:
        """Gives each pair of a data centre and a host a number that is the same on every day."""
        pairs = pa.array((datacenters + 1) << 32 | (hosts + 1)).dictionary_encode()
        return self._number_each([f"place {pair}" for pair in pairs.dictionary.to_pylist()])[pairs.indices.to_numpy()]

    def _numbered(self, rows: pa.Table, column: str) -> Ints:
        """Returns a number for each row's text in a column, or -1 where there is none."""
        if column not in rows.column_names:
            return np.full(len(rows), -1)
        texts = flat(rows[column]).dictionary_encode()
        numbers = self._number_each([f"{column} {text}" for text in texts.dictionary.to_pylist()])
        return np.append(numbers, -1)[texts.indices.fill_null(-1).to_numpy()]

    def _number_each(self, names: list[str]) -> Ints:
        return np.array([self._numbers.setdefault(name, len(self._numbers)) for name in names], int)

    def _positions(self, serials: pa.Array) -> Ints:
        positions: Ints = pc.index_in(serials, self.serials).fill_null(-1).to_numpy().astype(int)
        return positions

    def _per_drive(self, days: dict[str, date]) -> Ints:
        found, drives = np.full(len(self.serials), NEVER), self.find(days)
        found[drives[drives >= 0]] = np.array([day_number(day) for day in days.values()], int)[drives >= 0]
        return found
