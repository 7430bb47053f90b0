"""The manifest's section on derived triples: the conclusions of rules, stored risks, and what people recorded.

`kgdrive.reasoning` and `kgdrive.ingest.risks` write these tables. This module lists them and reads them back.

A rule's table holds each conclusion in the rule's own named graph, and again in the default graph unless another
table already has it there. So ordinary queries see the conclusion, and `GRAPH ?rule` tells which rule drew it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import Literal
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.workspace.checked_files import FileName
from kgdrive.workspace.day_files import Read, read_triples
from kgdrive.workspace.vocabulary import KG

ID = "https://w3id.org/kgdrive/"
_DERIVED_CLASS = Property(KG + "derivedClass")

EventKind = Literal["failed", "retired", "acknowledged"]


def rule_iri(name: str) -> str:
    return f"{ID}rule/{quote(name)}"


class StoredRule(BaseModel):
    name: str
    text: str
    description: str
    feeds: bool  # whether models take its conclusions as inputs

    @property
    def iri(self) -> str:
        return rule_iri(self.name)


class Part(BaseModel):
    """Some stored derived triples. Those of a day may share their file with other days."""

    triples_file: FileName
    triples: int  # counts only those in the default graph
    first_file: FileName | None = None  # the file that held only these triples, if they have moved to a shared one

    @property
    def version(self) -> str:
        """A text that changes whenever these triples do."""
        return self.first_file or self.triples_file


class Risks(Part):
    """The risks that one model gave to one day's readings."""

    day: date
    predictor: str  # a key of `Derived.predictors`
    checked_against: str  # the version of the day that is known to hold all of those readings


class Acknowledged(BaseModel):
    """How a drive stood when a person acknowledged it."""

    read_on: date  # the day of its last reading
    verdict: str
    signs: dict[str, float]  # the size of each warning sign; larger is worse


class Event(BaseModel):
    """Something that a person recorded about a drive. No model reads it as an input."""

    kind: EventKind
    serial: str
    day: date
    note: str = ""
    acknowledged: Acknowledged | None = None  # only for the kind "acknowledged"
    # For the other kinds: the time of the drive's last reading when this was recorded, in seconds since 1970, or 0 if
    # that reading has no time. It tells whether a reading on the event's own day came after the event.
    read_at: int = 0


class Derived(BaseModel):
    """Lists the workspace's rules and all tables of derived triples.

    Attributes:
        rules: The rules that `kgdrive infer` has added.
        days: For each day, the conclusions about that day's readings.
        lasting: The conclusions about drives and other undated things, each with the first day on which it held.
        hindsight: The conclusions of the rules that read all days at once, with the ontology and the rules' names.
        digests: For each day, a digest of everything that the rules could read. They run again when it changes.
        hindsight_digest: The same for the rules that read all days at once.
        risks: The stored risks, under the key "model name/day".
        predictors: The triples that describe each model that has stored risks.
        events: The failures, retirements and acknowledgements that people recorded.
        event_days: For each day, the triples that state that day's events.
    """

    rules: list[StoredRule] = Field(default_factory=list)
    days: dict[date, Part] = Field(default_factory=dict)
    lasting: Part | None = None
    hindsight: Part | None = None
    digests: dict[date, str] = Field(default_factory=dict)
    hindsight_digest: str = ""
    risks: dict[str, Risks] = Field(default_factory=dict)
    predictors: dict[str, Part] = Field(default_factory=dict)
    events: list[Event] = Field(default_factory=list)
    event_days: dict[date, Part] = Field(default_factory=dict)

    def parts(self) -> dict[str, Part]:
        """Returns all parts, each under a unique name."""
        parts = {f"rules/{day}": part for day, part in sorted(self.days.items())}
        parts |= {name: part for name, part in [("lasting", self.lasting), ("hindsight", self.hindsight)] if part}
        parts |= {f"risks/{name}": part for name, part in sorted(self.risks.items())}
        parts |= {f"events/{day}": part for day, part in sorted(self.event_days.items())}
        return parts | {f"predictor/{name}": part for name, part in sorted(self.predictors.items())}

    def of_readings(self) -> list[Mapping[date, Part]]:
        """Returns the parts that are about a day's readings, by day: the conclusions, and then each model's risks."""
        risks: dict[str, dict[date, Part]] = {}
        for name, part in sorted(self.risks.items()):
            risks.setdefault(name.rpartition("/")[0], {})[part.day] = part
        return [self.days, *risks.values()]

    def input_tables(self, read: Read, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """Yields the conclusions that models may read, each dated by the day on which it was drawn."""
        if not (feeding := [rule.iri for rule in self.rules if rule.feeds]):
            return
        if self.lasting:
            table = in_graphs(TripleTable.from_parquet(read(self.lasting.triples_file)), feeding)
            # A node has one type for all time, so a derived rdf:type would leak into the days before it was drawn.
            objects = [(_DERIVED_CLASS if kind == Property(RDF_TYPE) else kind, cells) for kind, cells in table.objects]
            yield known_by(replace(table, objects=objects), last)
        for table in _day_tables(read, self.days, first, last):
            yield in_graphs(table, feeding)

    def graph_tables(self, read: Read, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """Yields the default graph's derived triples. No model may read them, as they include risks and hindsight."""
        for parts in (*self.of_readings(), self.event_days):
            for table in _day_tables(read, parts, first, last):
                yield in_graphs(table, [""])
        for part in filter(None, (self.lasting, self.hindsight, *self.predictors.values())):
            yield known_by(in_graphs(TripleTable.from_parquet(read(part.triples_file)), [""]), last)


def _day_tables(read: Read, parts: Mapping[date, Part], first: date, last: date) -> Iterator[TripleTable]:
    return read_triples(read, sorted((day, part.triples_file) for day, part in parts.items() if first <= day <= last))


def known_by(table: TripleTable, day: date) -> TripleTable:
    """Returns the triples that were known on `day`. A table without dates is returned whole."""
    return table if table.since is None else table.filter(pc.less_equal(table.since, pa.scalar(day)))


def in_graphs(table: TripleTable, graphs: list[str]) -> TripleTable:
    """Returns the triples of the given graphs, without their graph names. "" stands for the default graph."""
    named = pa.repeat("", len(table)) if table.graphs is None else table.graphs
    return replace(table.filter(pc.is_in(named, pa.array(graphs, pa.string()))), graphs=None)
