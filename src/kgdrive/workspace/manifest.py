"""The manifest: what a workspace holds. Replacing this file is the only commit point."""

from datetime import date

from pydantic import BaseModel, Field

from kgdrive.workspace.checked_files import FileName, Versioned
from kgdrive.workspace.derived import Derived


class StoredMapping(BaseModel):
    name: str
    text: str


class DayEntry(BaseModel):
    triples_file: FileName
    readings_file: FileName  # the rows behind the triples, which corrections are merged into
    triples: int
    readings: int
    failed: list[str]  # serial numbers


class FactsEntry(BaseModel):
    """The triples that belong to no one day, such as a drive's model, and all context."""

    triples_file: FileName
    own_file: FileName | None = None  # without the context, if there is any
    triples: int
    drives: int


class ContextEntry(BaseModel):
    path: str  # of the mapping, or the name of a shipped one
    text: str
    triples_file: FileName  # merged into the facts


class Manifest(Versioned):
    mapping: StoredMapping | None
    days: dict[date, DayEntry]
    facts: FactsEntry | None
    sources: list[str]  # digests of the files that were added
    simulated: bool  # real and simulated drives never share a workspace
    source_days: dict[str, list[date]] = Field(default_factory=dict)  # the days that each source gave and that remain
    contexts: dict[str, ContextEntry] = Field(default_factory=dict)
    derived: Derived = Field(default_factory=Derived)

    def triple_files(self) -> dict[str, str]:
        """The file of each part of the graph. No triple is in two parts."""
        parts = {"facts": self.facts.triples_file} if self.facts else {}
        parts |= {str(day): entry.triples_file for day, entry in sorted(self.days.items())}
        return parts | self.derived.triple_files()

    def files(self) -> set[str]:
        names = {*self.triple_files().values(), *(day.readings_file for day in self.days.values())}
        names |= {context.triples_file for context in self.contexts.values()}
        return names | {self.facts.own_file} if self.facts and self.facts.own_file else names
