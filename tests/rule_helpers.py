"""A fleet of four drives over four days, and helpers for testing rules on it."""

from pathlib import Path

import pytest
from helpers import nquads, snapshot, write_csv
from pyoxigraph import DefaultGraph, RdfFormat, parse

import kgdrive
from kgdrive import KgdriveError, infer
from kgdrive.forecast.history import FleetHistory
from kgdrive.sparql.index import open_index
from kgdrive.sparql.ontology import ONTOLOGY_GRAPH
from kgdrive.workspace.folder import Workspace

HEADER = "date,serial_number,model,failure,smart_5_raw,smart_194_raw,smart_197_raw,smart_199_raw"
# Growing, Steady and Cable start with errors or gain them; Hot warms up on the third day, and fails on the fourth.
ROWS = [
    row
    for n in range(1, 5)
    for row in (
        f"2018-01-0{n},Growing,ST1,0,0,30,{[0, 0, 8, 8][n - 1]},0",
        f"2018-01-0{n},Steady,ST1,0,0,30,0,87",
        f"2018-01-0{n},Cable,ST1,0,0,30,0,{87 + (n == 4)}",
        f"2018-01-0{n},Hot,ST2,{int(n == 4)},0,{[30, 44, 45, 50][n - 1]},0,0",
    )
]
SIGNS = {("Growing", day, rule) for day in (3, 4) for rule in ("five-counters", "growing-pending")}
SIGNS |= {("Hot", 3, "running-hot"), ("Hot", 4, "running-hot"), ("Cable", 4, "cable-errors")}
SUSPECT = "CONSTRUCT { ?drive a kg:Suspect } WHERE { ?reading kg:drive ?drive ; kg:sign kg:PendingSectorsGrowing }"
DOOMED = """CONSTRUCT { ?r kg:doomed true }
WHERE { ?r kg:drive ?d ; kg:date ?day . ?last kg:drive ?d ; kg:status kg:Failed ; kg:date ?end FILTER (?day < ?end) }"""
COUNTER = "CONSTRUCT { ?r kg:n ?next } WHERE { { ?r kg:smart194 ?n } UNION { ?r kg:n ?n } %s }"


def build(*rows, name="rows.csv", **options):
    kgdrive.build_kg(write_csv(Path(name), *rows, header=HEADER), index=False, **options)


def rule(name, text):
    Path(f"{name}.rq").write_text(text)
    return f"{name}.rq"


def ask(where, columns="?serial (DAY(?day) AS ?n)"):
    reading = "?r kg:date ?day ; kg:drive/kg:serialNumber ?serial ."
    return set(kgdrive.query(f"SELECT {columns} {{ {where} . {reading} }}").rows)


def signs():
    return ask("GRAPH ?rule { ?r kg:sign ?sign } ?rule rdfs:label ?name", "?serial (DAY(?day) AS ?n) ?name")


def inputs():
    return FleetHistory.load(Workspace(), Workspace().manifest()).hard_disks()


def whole_graph(root=None):
    """The index's quads, after checking that the tables and the count agree with it, and repeat nothing."""
    workspace = Workspace(root)
    manifest = workspace.manifest()
    quads = {quad for quad in open_index(workspace) if str(quad.graph_name) != f"<{ONTOLOGY_GRAPH}>"}
    tables = [*workspace.stated_tables(manifest), *manifest.derived.graph_tables(workspace.read)]
    plain = list(parse(nquads(tables), RdfFormat.N_QUADS))
    assert len(plain) == len(set(plain)) == kgdrive.info(workspace=root).triples
    assert len(plain) == sum(quad.graph_name == DefaultGraph() for quad in quads)
    return quads


def assert_refused(text, message):
    """Checks that a rule is refused with a message, and that the workspace stays as it was."""
    before = snapshot(Workspace().root)
    with pytest.raises(KgdriveError, match=message):
        infer("five-counters", rule("bad", text))
    assert snapshot(Workspace().root) == before
