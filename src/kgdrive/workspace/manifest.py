"""The manifest: the JSON document that lists everything in a workspace's graph.

A table counts as part of the graph only while the manifest names it, so replacing the manifest is what commits a
change. These classes are the stored format. `folder.py` reads and writes them.
"""

from datetime import date
from typing import Self

from pydantic import BaseModel, Field, model_validator

from kgdrive.workspace.checked_files import FileName, Versioned
from kgdrive.workspace.derived import Derived

FORMAT_VERSION = 3  # `migration.py` brings older workspaces to this format


class StoredMapping(BaseModel):
    """A copy of the mapping that the workspace was built with. Every later day is mapped with it too."""

    name: str
    text: str


class DayEntry(BaseModel):
    """One day's readings, stored both as triples and as the rows that those were made from.

    Attributes:
        triples_file: The file with the day's triples. Like `readings_file`, it may hold other days too.
        readings_file: The file with its rows. Corrections are merged into these, which are then mapped again.
        triples: The number of its triples.
        readings: The number of its readings.
        failed: The serial numbers of the drives that failed on this day.
        version: A text that changes whenever this day's rows or triples do, and not when only other days change.
        devices: A digest of the drives that smartctl saw and of their places. It is empty if no row came from
            smartctl, and None if an older format stored the day.
        was_future: Whether the day lay after tomorrow, by this machine's clock, when it was stored.
    """

    triples_file: FileName
    readings_file: FileName
    triples: int
    readings: int
    failed: list[str]
    version: str = ""
    devices: str | None = None
    was_future: bool = False


class FactsEntry(BaseModel):
    """The facts: triples that belong to no single day, such as a drive's model, merged with all contexts."""

    triples_file: FileName
    own_file: FileName | None = None  # the facts from readings alone; None if there is no context
    triples: int
    drives: int


class ContextEntry(BaseModel):
    """A context: side tables, such as the humidity of each room, that a mapping of their own turned into triples."""

    path: str  # the mapping's path, or the name of a shipped mapping
    text: str  # the mapping's text
    triples_file: FileName  # the graph has these triples through `FactsEntry.triples_file`


class ContentEntry(BaseModel, frozen=True):
    """Identifies the content of a file that was added, so that it is recognised at the start of a longer file."""

    size: int  # in bytes, after unpacking
    head: str  # a digest of the first bytes, which rules out most other files quickly
    checksum: str  # of all the bytes: a SHA-256 digest or, for a member of a zip, the CRC-32 that the zip states


class FileVersion(BaseModel):
    """What a file of tables held when it was last read."""

    digest: str
    contents: list[ContentEntry]  # one for each table, if the file is a zip


class Format1Sources(BaseModel):
    """The files that were added before the migration from format 1. They have no `ContentEntry`."""

    digests: list[str]
    last_day: date  # the workspace's last day at that time


class Manifest(Versioned):
    format_version: int = FORMAT_VERSION
    mapping: StoredMapping | None
    days: dict[date, DayEntry]
    facts: FactsEntry | None
    sources: list[str]  # digests of the files that were added
    simulated: bool  # real and simulated drives never share a workspace
    source_days: dict[str, list[date]] = Field(default_factory=dict)  # by digest: the source's days that remain
    contents: list[ContentEntry] = Field(default_factory=list)  # of each file that was added, and each member of a zip
    file_versions: dict[str, FileVersion] = Field(default_factory=dict)  # by a digest of the file's absolute path
    known_rows: dict[date, FileName] = Field(default_factory=dict)  # of the days that had corrections or removals
    # The days that have lost values to damage, each with the name that its file of rows had before.
    lost_rows: dict[date, str] = Field(default_factory=dict)
    file_columns: list[str] = Field(default_factory=list)  # the columns that any table had, read or not
    format_1_sources: Format1Sources | None = None
    contexts: dict[str, ContextEntry] = Field(default_factory=dict)
    derived: Derived = Field(default_factory=Derived)

    @model_validator(mode="after")
    def _give_versions(self) -> Self:
        """Before format 3, each day had files of its own, so their digests serve as its version."""
        if self.format_version < 3:
            for entry in self.days.values():
                entry.version = entry.triples_file.split(".")[1] + entry.readings_file.split(".")[1]
        return self

    def triple_files(self) -> dict[str, str]:
        """Returns the file of each part of the graph, by the part's name. No triple is in two parts.

        The days that share a file are one part, which is named after the first of them.
        """
        names = {self.facts.triples_file: "facts"} if self.facts else {}
        for day, entry in sorted(self.days.items()):
            if entry.triples_file not in names:
                names[entry.triples_file] = str(day)
        for name, part in self.derived.parts().items():
            names.setdefault(part.triples_file, name)
        return {name: file for file, name in names.items()}

    def files(self) -> set[str]:
        """Returns the names of all files in the `tables` folder that are in use."""
        names = {*self.triple_files().values(), *(day.readings_file for day in self.days.values())}
        names |= {context.triples_file for context in self.contexts.values()} | set(self.known_rows.values())
        if self.facts and self.facts.own_file:
            names.add(self.facts.own_file)
        return names
