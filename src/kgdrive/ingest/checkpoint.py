"""Saves the progress of a build, so that the same command can resume after an interruption.

The checkpoint lies in the workspace's `unfinished` folder. It commits nothing: if it is damaged or belongs to another
build, it is deleted and the work is done again.
"""

import hashlib
import logging
import shutil
import time
from contextlib import suppress
from datetime import date
from importlib.metadata import version

from pydantic import BaseModel, Field

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import replacing
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import FactAccumulator
from kgdrive.mapping.tables import TripleTable
from kgdrive.sources.spool import DaySpool, Pieces
from kgdrive.workspace.checked_files import FileName, read_checked, write_checked
from kgdrive.workspace.manifest import ContentEntry, DayEntry

log = logging.getLogger(__name__)

_WORK_PER_SAVE = 30  # between two saves, a build works at least this many times as long as the last save took
_PROGRESS_FILE = "notes.json"


class MappedDays(BaseModel):
    """The progress of a build's second stage: the days up to `last_day` are mapped and stored."""

    last_day: date = date.min
    days: dict[date, DayEntry] = Field(default_factory=dict)  # only the days that are new or have changed
    known_rows: dict[date, FileName] = Field(default_factory=dict)  # see `known_rows.py`
    facts_file: FileName | None = None  # the undated facts that those days state
    simulated: bool | None = None  # None until the first reading is seen
    conflicts: int = 0  # drive-days that had differing rows
    outdated: int = 0  # drive-days whose rows were passed over, since they were corrected or removed after being read


class BuildProgress(BaseModel):
    """The progress of a build: how many of its files are read, and then which days are mapped."""

    job: str  # a digest of everything but the files that the result depends on
    files: list[str]  # the digest and name of each file, in the order of reading
    files_read: int = 0
    pieces: Pieces = Field(default_factory=dict)  # the spool's files
    columns_seen: set[str] = Field(default_factory=set)
    days_of: dict[str, set[date]] = Field(default_factory=dict)  # the days in each source, by its digest
    contents: set[ContentEntry] = Field(default_factory=set)
    tables_of: dict[str, list[ContentEntry]] = Field(default_factory=dict)  # the tables in each source, by its digest
    partly_known: set[str] = Field(default_factory=set)  # the digests of sources in which known rows were passed over
    rows_without_serial: int = 0
    mapped: MappedDays = Field(default_factory=MappedDays)


class Checkpoint:
    """Loads the saved progress of this build, or else starts afresh. `spool` holds the rows that are read so far."""

    def __init__(self, stored: StoredDays, date_order: str | None, again: bool, files: list[str]) -> None:
        self._workspace, self._folder = stored.workspace, stored.workspace.unfinished
        self._next_save = 0.0
        days = stored.manifest.model_dump_json(include={"days", "sources", "known_rows", "file_versions"})
        job = repr([version("kgdrive"), days, stored.mapping.stored.text, date_order, again])
        self.progress = BuildProgress(job=hashlib.sha256(job.encode()).hexdigest(), files=files)
        if saved := self._load():
            self.progress = saved
            message = "Resuming an interrupted build: %d of %d file(s) are read, and %d day(s) mapped."
            log.info(message, saved.files_read, len(files), len(saved.mapped.days))
        else:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
        self.spool = DaySpool(self._folder, self.progress.pieces)

    def save(self, facts: FactAccumulator | None = None) -> None:
        """Writes the progress to disk, with the facts gathered so far, unless that was done a moment ago."""
        if (began := time.monotonic()) < self._next_save:
            return
        if facts is not None:
            self.progress.mapped.facts_file = write_checked(self._folder, "facts.parquet", facts.merged().to_parquet())
        self.progress.pieces = self.spool.pieces()
        with replacing(self._folder / _PROGRESS_FILE) as file:
            file.write(self.progress.model_dump_json().encode())
        self._next_save = time.monotonic() + (time.monotonic() - began) * _WORK_PER_SAVE

    def saved_facts(self, mapped: MappedDays) -> list[TripleTable]:
        name = mapped.facts_file
        return [TripleTable.from_parquet(read_checked(self._folder / name, "Run the command again."))] if name else []

    def _load(self) -> BuildProgress | None:
        """Returns the saved progress, if it is of the same job and all the files that it names are intact."""
        with suppress(OSError, ValueError, KgdriveError):
            saved = BuildProgress.model_validate_json((self._folder / _PROGRESS_FILE).read_bytes())
            files = self.progress.files
            if saved.job != self.progress.job or saved.files[: saved.files_read] != files[: saved.files_read]:
                return None
            if saved.files != files:  # more files have arrived, as between two runs from cron, and may change any day
                saved.files, saved.mapped = files, MappedDays()
            self.saved_facts(saved.mapped)  # this and the reads below raise an error if a file is damaged
            tables = {name for day in saved.mapped.days.values() for name in (day.triples_file, day.readings_file)}
            for name in {*tables, *saved.mapped.known_rows.values()}:
                self._workspace.read(name)
            return saved if DaySpool(self._folder, saved.pieces).is_whole() else None
        return None
