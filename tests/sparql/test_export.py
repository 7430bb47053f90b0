import csv
import gzip
from pathlib import Path

import networkx as nx
import pytest
import rdflib
from helpers import HEADER, edited_mapping, snapshot, write_csv
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app

KG = rdflib.Namespace("https://w3id.org/kgdrive#")
ODD = '=a/"<b> ü'


@pytest.fixture
def built():
    rows = ["2018-01-01,A,M,0,1,", "2018-01-02,A,M,1,2,B", "2018-01-02,B,N,0,2,", '2018-01-03,"=a/""<b> ü",N,0,,']
    mapping = edited_mapping(Path("m.yml"), ["- [kg:mirror, id:drive/$(mirror)~iri]"])
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows, header=HEADER + ",mirror"), mapping=mapping, index=False)


def serials(graph):
    return sorted(map(str, graph.objects(None, KG.serialNumber)))


@pytest.mark.parametrize("ending", ["", ".gz"])
def test_every_format_loads_with_all_the_triples_and_needs_no_index(built, ending):
    triples, whole, before = kgdrive.info().triples, kgdrive.to_rdflib(), snapshot(Path("kgdrive-data"))
    assert len(whole) == triples and serials(whole) == [ODD, "A", "B"]
    content = {}
    for kind in ("nt", "ttl", "csv", "graphml"):
        path = Path(f"out.{kind}{ending}")
        assert kgdrive.export(path) == triples
        content[kind] = (gzip.decompress if ending else bytes)(path.read_bytes()).decode()
    assert all(set(rdflib.Graph().parse(data=content[kind], format=kind)) == set(whole) for kind in ("nt", "ttl"))
    header, *rows = csv.reader(content["csv"].splitlines())
    assert header == ["subject", "predicate", "object"]
    assert sorted(rows) == sorted([str(s), str(p), f"'{o}" if str(o) == ODD else str(o)] for s, p, o in whole)
    for graph in (nx.parse_graphml(content["graphml"]), kgdrive.to_networkx()):
        assert (len(graph), graph.number_of_edges()) == (len(whole.all_nodes()), triples)
        assert sorted(node["label"] for node in graph.nodes.values() if node["type"] == "Drive") == serials(whole)
    assert snapshot(Path("kgdrive-data")) == before


@pytest.mark.parametrize(
    ("choice", "drives", "readings", "models"),
    [
        ({"drives": ["B"]}, ["B"], 1, 1),
        ({"drives": ODD}, [ODD], 1, 1),
        ({"drives": ["A", "B"], "until": "2018-01-01"}, ["A"], 1, 1),
        ({"since": "2018-01-03"}, [ODD], 1, 1),
        ({"until": "2018-01-02"}, ["A", "B"], 3, 2),
    ],
)
def test_a_filter_keeps_the_readings_and_what_they_link_to(built, choice, drives, readings, models):
    graph = kgdrive.to_rdflib(**choice)
    assert serials(graph) == drives and set(graph) < set(kgdrive.to_rdflib())
    counts = [len(list(graph.subjects(rdflib.RDF.type, kind))) for kind in (KG.Reading, KG.DriveModel)]
    assert counts == [readings, models]


def test_a_filter_that_excludes_nothing_gives_everything(built):
    whole = set(kgdrive.to_rdflib())
    assert set(kgdrive.to_rdflib(drives=["A", "B", ODD])) == set(kgdrive.to_rdflib(since="2018-01-01")) == whole


def test_one_drives_export_names_no_other(built):
    CliRunner().invoke(app, ["export", "-o", "a.nt", "--drive", "A"], catch_exceptions=False)
    assert "drive/A>" in Path("a.nt").read_text() and "drive/B>" not in Path("a.nt").read_text()


def test_conclusions_are_exported_once(built):
    Path("seen.rq").write_text("CONSTRUCT { ?r kg:seen true . ?d kg:seen true } WHERE { ?r kg:drive ?d }")
    kgdrive.infer("seen.rq")
    assert kgdrive.export("a.nt") == len(rdflib.Graph().parse("a.nt")) == kgdrive.info().triples
    assert len(list(kgdrive.to_rdflib(drives=["A"], since="2018-01-02").subjects(KG.seen))) == 2


@pytest.mark.parametrize(
    ("name", "choice", "message"),
    [
        ("a.gz", {}, ".nt or .ttl"),
        ("a.nt", {"drives": ["a"]}, "no drive with the serial number 'a'"),
        ("a.nt", {"drives": ["A"], "since": "2018-01-03"}, "no readings on those days"),
        ("a.nt", {"since": "2019-01-01"}, "no readings from"),
        ("a.graphml", {}, "Choose fewer"),
    ],
)
def test_a_mistake_writes_nothing(built, monkeypatch, name, choice, message):
    monkeypatch.setattr("kgdrive.sparql.export.MOST_IN_MEMORY", 10)
    before = snapshot(Path())
    with pytest.raises(kgdrive.KgdriveError, match=message):
        kgdrive.export(name, **choice)
    assert snapshot(Path()) == before
