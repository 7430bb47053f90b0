"""The parts of the graph that no file states: what rules conclude, and stored risks.

A rule's table holds each conclusion in the rule's own named graph, and once more in the default graph unless another
part states it. So ordinary queries see it, and `GRAPH ?rule` says where it came from.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.workspace.checked_files import FileName
from kgdrive.workspace.vocabulary import KG

ID = "https://w3id.org/kgdrive/"
_CLASS = Property(KG + "derivedClass")

Read = Callable[[str], bytes]


def rule_iri(name: str) -> str:
    return f"{ID}rule/{quote(name)}"


class StoredRule(BaseModel):
    name: str
    text: str
    description: str
    feeds: bool  # whether its conclusions are inputs of the models

    @property
    def iri(self) -> str:
        return rule_iri(self.name)


class Part(BaseModel):
    triples_file: FileName
    triples: int  # in the default graph


class Risks(Part):
    day: date
    predictor: str  # a key of `Derived.predictors`
    checked_against: FileName  # the day's triples, in which each of these readings was found


class Derived(BaseModel):
    rules: list[StoredRule] = Field(default_factory=list)
    days: dict[date, Part] = Field(default_factory=dict)  # conclusions about each day's own readings
    lasting: Part | None = None  # those about drives and other things, each with the day on which it was first drawn
    hindsight: Part | None = None  # those of the rules that read all days at once; the ontology; the rules' names
    digests: dict[date, str] = Field(default_factory=dict)  # of all that each day's run could read
    hindsight_digest: str = ""
    risks: dict[str, Risks] = Field(default_factory=dict)  # by model name and day
    predictors: dict[str, Part] = Field(default_factory=dict)  # the description of each model that has risks

    @property
    def triples(self) -> int:
        return sum(part.triples for part in self.parts().values())

    def parts(self, first: date = date.min, last: date = date.max) -> dict[str, Part]:
        parts = {f"rules/{day}": part for day, part in sorted(self.days.items()) if first <= day <= last}
        parts |= {name: part for name, part in [("lasting", self.lasting), ("hindsight", self.hindsight)] if part}
        parts |= {f"risks/{name}": part for name, part in sorted(self.risks.items()) if first <= part.day <= last}
        return parts | {f"predictor/{name}": part for name, part in sorted(self.predictors.items())}

    def triple_files(self) -> dict[str, str]:
        return {name: part.triples_file for name, part in self.parts().items()}

    def input_tables(self, read: Read, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """What models may read: the conclusions of the rules that feed them, each from the day that it was drawn."""
        if not (feeding := [rule.iri for rule in self.rules if rule.feeds]):
            return
        if self.lasting:
            table = in_graphs(TripleTable.from_parquet(read(self.lasting.triples_file)), feeding)
            # A class would change the node's type on the days before, too.
            objects = [(_CLASS if kind == Property(RDF_TYPE) else kind, cells) for kind, cells in table.objects]
            yield replace(table, objects=objects).filter(pc.less_equal(table.since, pa.scalar(last)))
        for day, part in sorted(self.days.items()):
            if first <= day <= last:
                table = in_graphs(TripleTable.from_parquet(read(part.triples_file)), feeding)
                yield replace(table, since=pa.repeat(day, len(table)))

    def graph_tables(self, read: Read, first: date = date.min, last: date = date.max) -> Iterator[TripleTable]:
        """All that these parts add to the default graph. Never give it to a model: it holds risks and hindsight."""
        for part in self.parts(first, last).values():
            table = in_graphs(TripleTable.from_parquet(read(part.triples_file)), [""])
            yield table if table.since is None else table.filter(pc.less_equal(table.since, pa.scalar(last)))


def in_graphs(table: TripleTable, graphs: list[str]) -> TripleTable:
    """The rows in some graphs, as plain triples."""
    named = pa.repeat("", len(table)) if table.graphs is None else table.graphs
    return replace(table.filter(pc.is_in(named, pa.array(graphs, pa.string()))), graphs=None)
