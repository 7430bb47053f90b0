"""A build's notes to itself, so that the same command goes on from where it was interrupted. They commit nothing."""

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
from kgdrive.ingest.undated_facts import FactAccumulator
from kgdrive.mapping.tables import TripleTable
from kgdrive.sources.spool import DaySpool
from kgdrive.workspace.checked_files import FileName, content_name, read_checked
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry, Manifest, StoredMapping

log = logging.getLogger(__name__)

_WORK_PER_NOTE = 30  # a build works at least this many times as long as its last note took to write
_NOTES = "notes.json"


class MappedDays(BaseModel):
    """The second half of a build: the days up to `last_day` are mapped and stored."""

    last_day: date = date.min
    days: dict[date, DayEntry] = Field(default_factory=dict)  # those that changed
    facts_file: FileName | None = None
    lost_a_fact: bool = False
    simulated: bool | None = None
    conflicts: int = 0


class BuildProgress(BaseModel):
    job: str
    files: list[str]  # all that the build was given, each by digest and name
    files_read: int = 0
    pieces: dict[date, list[str]] = Field(default_factory=dict)
    columns_seen: set[str] = Field(default_factory=set)
    days_of: dict[str, set[date]] = Field(default_factory=dict)  # by the source's digest
    mapped: MappedDays = Field(default_factory=MappedDays)


class Checkpoint:
    def __init__(
        self, workspace: Workspace, before: Manifest, mapping: StoredMapping, date_order: str | None, files: list[str]
    ) -> None:
        self._workspace, self._folder, self._due = workspace, workspace.unfinished, 0.0
        job = repr([version("kgdrive"), before.model_dump_json(include={"days"}), mapping.text, date_order])
        self.notes = BuildProgress(job=hashlib.sha256(job.encode()).hexdigest(), files=files)
        if found := self._usable_notes():
            self.notes = found
            done = found.files_read, len(files), len(found.mapped.days)
            log.info("Resuming an interrupted build: %d of %d file(s) are read, and %d day(s) mapped.", *done)
        else:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
        self.spool = DaySpool(self._folder, self.notes.pieces)

    def note(self, pile: FactAccumulator | None = None) -> None:
        """Write down how far the build has come, unless that was done a moment ago."""
        if (began := time.monotonic()) < self._due:
            return
        if pile is not None:
            self.notes.mapped.facts_file = name = content_name("facts.parquet", content := pile.merged().to_parquet())
            with replacing(self._folder / name) as file:
                file.write(content)
        self.notes.pieces = self.spool.pieces()
        with replacing(self._folder / _NOTES) as file:
            file.write(self.notes.model_dump_json().encode())
        self._due = time.monotonic() + (time.monotonic() - began) * _WORK_PER_NOTE

    def facts(self, mapped: MappedDays) -> list[TripleTable]:
        name = mapped.facts_file
        return [TripleTable.from_parquet(read_checked(self._folder / name, "Run the command again."))] if name else []

    def _usable_notes(self) -> BuildProgress | None:
        """Files that have arrived since, as they do between two runs from cron, do not spoil what was read."""
        with suppress(OSError, ValueError, KgdriveError):
            found, files = BuildProgress.model_validate_json((self._folder / _NOTES).read_bytes()), self.notes.files
            if found.job != self.notes.job or found.files[: found.files_read] != files[: found.files_read]:
                return None
            if found.files != files:
                found.files, found.mapped = files, MappedDays()
            self.facts(found.mapped)
            for day in found.mapped.days.values():
                for name in (day.triples_file, day.readings_file):
                    self._workspace.read(name)
            return found if DaySpool(self._folder, found.pieces).is_whole() else None
        return None
