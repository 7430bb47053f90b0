"""The first half of a build: every new file is read and checked before anything is stored."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.progress import progress_bar
from kgdrive.formats.dates import DateOrder
from kgdrive.formats.table import TableFile
from kgdrive.ingest.checkpoint import Checkpoint
from kgdrive.ingest.drive_mapping import DriveMapping
from kgdrive.ingest.read_file import ORIGIN, FileRead, FileReader
from kgdrive.ingest.smartctl import is_smartctl, read_calls
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.sources.derived_columns import OPTIONAL_COLUMNS
from kgdrive.sources.discover import column_key
from kgdrive.sources.drive_files import open_table
from kgdrive.sources.readings import is_smart, is_standard, readings_schema
from kgdrive.sources.spool import DaySpool

if TYPE_CHECKING:
    from kgdrive.ingest.cluster import Cluster

log = logging.getLogger(__name__)

_BYTES_PER_TASK = 32 << 20  # small files are read together, or each would leave its own piece of every day


@dataclass(frozen=True)
class NewRows:
    """One day's new rows. They stay on disk until they are mapped, here or on a cluster's worker."""

    day: date
    schema: pa.Schema
    spool: DaySpool
    calls: list[pa.Table]
    replaced: Collection[str]
    files: Sequence[TableFile]

    def table(self) -> pa.Table:
        """In the schema's columns, and then any others."""
        empty = pa.schema([*self.schema, *(pa.field(name, pa.int64()) for name in ORIGIN)]).empty_table()
        return pa.concat_tables([empty, *self.spool.rows(self.day), *self.calls], promote_options="default")

    def locate(self, readings: pa.Table, row: int) -> str:
        file, number = (readings[column][row].as_py() for column in ORIGIN)
        return "A stored reading" if file is None else open_table(self.files[file]).locate(number)


@dataclass
class SourceReader:
    stored: StoredDays
    files: Sequence[tuple[str, TableFile]]  # each with the digest of its source
    notebook: Checkpoint
    calls: dict[date, pa.Table] = field(default_factory=dict)  # the rows from smartctl's outputs
    replaced: dict[date, set[str]] = field(default_factory=dict)  # the stored rows that those stand in for

    @property
    def mapping(self) -> DriveMapping:
        return self.stored.mapping

    @property
    def columns_seen(self) -> set[str]:
        return self.notebook.notes.columns_seen

    @cached_property
    def schema(self) -> pa.Schema:
        return readings_schema(self.mapping.columns, self.mapping.numeric_columns)

    def read(self, date_order: DateOrder | None, cluster: "Cluster | None") -> None:
        notes, reader = self.notebook.notes, FileReader(self.mapping, self.schema, date_order)
        outputs = {number: file for number, (_, file) in enumerate(self.files) if is_smartctl(file)}
        left = range(notes.files_read, len(self.files))
        tables = {number: self.files[number][1] for number in left if number not in outputs}
        with progress_bar("Reading", sum(file.size for file in tables.values())) as advance:
            if cluster:
                self._read_on(cluster, reader, tables, advance)
            else:
                for number, file in tables.items():
                    self._note([reader.read(number, file, self.notebook.spool, advance)])
        if outputs:
            self._read_outputs(list(outputs.values()))
        unread = self.columns_seen - self.mapping.columns
        if odd := sorted(name for name in unread if re.match(r"smart\W?_?\d", name) and not is_smart(name)):
            log.warning("Not read: the column(s) %s. SMART columns are named like smart_5_raw.", ", ".join(odd[:5]))

    def arrivals(self) -> Iterator[NewRows]:
        pieces, files = self.notebook.spool.pieces(), [file for _, file in self.files]
        for day in sorted({*pieces, *self.calls}):
            spool = DaySpool(self.stored.workspace.unfinished.absolute(), {day: pieces.get(day, [])})
            calls = [self.calls[day]] if day in self.calls else []
            yield NewRows(day, self.schema, spool, calls, self.replaced.get(day, ()), files)

    def check_own_columns(self) -> None:
        """A column that is not Backblaze's and is in no file is a slip of the pen."""
        for reference in self.mapping.references:
            key = column_key(reference.column)
            if not is_standard(key) and key not in OPTIONAL_COLUMNS | self.columns_seen:
                cure = suggest(key, self.columns_seen)
                raise KgdriveError(f"{reference.place}: no file has a column {reference.column!r}. {cure}")

    def _read_on(
        self, cluster: "Cluster", reader: FileReader, tables: dict[int, TableFile], advance: Callable[[float], None]
    ) -> None:
        tasks: dict[int, dict[int, TableFile]] = {}
        start = 0
        for number, file in tables.items():
            tasks.setdefault(start // _BYTES_PER_TASK, {})[number] = file
            start += file.size
        read = partial(reader.read_apart, self.stored.workspace.unfinished.absolute())
        with closing(cluster.map(read, tasks.values())) as work:
            for found, pieces in work:
                self.notebook.spool.adopt(pieces)
                self._note(found)
                advance(sum(tables[file.number].size for file in found))

    def _note(self, found: Sequence[FileRead]) -> None:
        notes = self.notebook.notes
        for file in found:
            if file.days:
                notes.days_of.setdefault(self.files[file.number][0], set()).update(file.days)
            notes.columns_seen.update(file.columns)
            notes.files_read = file.number + 1
        self.notebook.note()

    def _read_outputs(self, files: Sequence[TableFile]) -> None:
        stored = {day: partial(self.stored.readings, day) for day in self.stored.manifest.days}
        rows, self.replaced = read_calls(files, self.schema, self.mapping.stored.name, stored)
        if not len(rows) and len(files) == len(self.files):
            raise KgdriveError("Nothing was added: no file holds an output of smartctl --json.")
        self.calls = {day: rows.filter(pc.equal(rows["date"], day)) for day in rows["date"].unique().to_pylist()}
