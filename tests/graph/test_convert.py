import gzip
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import HEADER, SHARED, build_from, edited_mapping, needs_shared, simulated_frame, write_csv
from pyoxigraph import DefaultGraph, RdfFormat, Store

import kgdrive
from kgdrive.forecast.history import SPEC, FleetHistory
from kgdrive.graph import GraphSpec, from_store
from kgdrive.graph.terms import Terms
from kgdrive.graph.times import ALWAYS
from kgdrive.sparql.index import open_index
from kgdrive.workspace.folder import Workspace

SHORT = {"": "http://e/"}


def contents(data):
    """Everything but `since`, which only triple tables record."""

    def plain(value):
        if isinstance(value, torch.Tensor):
            return value.nan_to_num(-12345).tolist()
        return value.tolist() if isinstance(value, Terms) else value

    stores = [*data.node_items(), *data.edge_items()]
    return [(key, {name: plain(value) for name, value in store.items() if name != "since"}) for key, store in stores]


def store_of(turtle):
    store = Store()
    store.load("PREFIX : <http://e/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> " + turtle, RdfFormat.TURTLE)
    return store


def test_both_doors_give_one_graph():
    frame = simulated_frame(drives=300, days=20).sample(frac=0.9, random_state=0)
    random = np.random.default_rng(0)
    frame = frame.assign(
        damp=random.choice(["1.50", "07", None], len(frame)), bay=random.choice(["a b", "5"], len(frame))
    )
    lines = [
        "- [kg:damp, $(damp), xsd:decimal]",
        "- [kg:bay, [$(bay), [$(bay), en~lang], $(bay)~blank]]",
        "- [a, kg:Note]",
    ]
    mapping = edited_mapping(Path("m.yml"), lines)
    mapping.write_text(mapping.read_text() + "      - [kg:capacity, $(capacity_bytes), xsd:double]\n")
    root = build_from(frame, Path("w"), mapping=mapping)

    from_tables = kgdrive.load_graph(workspace=root)
    assert from_tables.validate()
    assert from_tables["Reading"].num_nodes == len(frame)
    assert from_tables["Reading"].classes == ["Failed", "Good"]
    store = Store()
    store.extend(open_index(Workspace(root)).quads_for_pattern(None, None, None, DefaultGraph()))
    assert contents(from_tables) == contents(from_store(store, SPEC))


def test_numbers_become_features_and_labels_leave_the_graph():
    store = store_of("""
        :b a :Person ; :age 40 ; :group :red ; :knows :a ; :city :x ; :name "B" .
        :a a :Person, :Admin ; :age 1, 2.5 ; :tall true ; :odd "?"^^xsd:integer .
        :x a :City ; :size 7 .""")
    data = from_store(store, GraphSpec("http://e/Person", label="http://e/group", prefixes={"": "http://e/"}))
    people = data["Person"]
    assert (people.terms.tolist(), people.x_names) == (["http://e/a", "http://e/b"], ["age", "odd", "tall"])
    np.testing.assert_array_equal(people.x, [[2.5, np.nan, 1], [40, np.nan, np.nan]])
    assert (people.y.tolist(), people.classes) == ([-1, 0], ["red"])
    assert {kind: data[kind].edge_index.tolist() for kind in data.edge_types} == {
        ("Person", "knows", "Person"): [[1], [0]],
        ("Person", "city", "City"): [[1], [0]],
        ("Person", "name", "rdfs:Literal"): [[1], [0]],
        ("Person", "rdf:type", "rdfs:Resource"): [[0], [0]],
        ("City", "size", "rdfs:Literal"): [[0], [1]],
    }
    assert data["rdfs:Resource"].terms.tolist() == ["http://e/Admin"]
    np.testing.assert_array_equal(data["rdfs:Literal"].x, [[np.nan], [7]])


def test_a_graph_without_the_target_class_is_refused():
    for turtle in ("", ":a a :Other ."):
        with pytest.raises(kgdrive.KgdriveError, match="no node of the class"):
            from_store(store_of(turtle), GraphSpec("http://e/Person"))


def test_a_shared_nodes_facts_reach_a_reading_as_they_stood_on_its_day():
    mapping = edited_mapping(Path("m.yml"), ["- [kg:firmware, $(fw), xsd:integer]"], after="      - [a, kg:Drive]\n")
    rows = ["2018-01-01,A,,0,1,", "2018-01-02,A,Old,0,1,7", "2018-01-03,A,,0,1,", "2018-01-04,A,New,0,1,3"]
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows, header=HEADER + ",fw"), mapping=mapping, index=False)
    fleet = FleetHistory.load(Workspace(), Workspace().manifest())
    np.testing.assert_array_equal(fleet.timeline.values["drive/firmware"], [np.nan, 7, 7, 3])
    assert fleet.names(fleet.models, np.arange(4)).to_pylist() == [None, "Old", "Old", "New"]
    assert set(fleet.hard_disks().links) == {"drive/model"}


def test_no_path_leads_from_one_reading_to_another():
    line = "- [kg:hasReading, id:reading/$(serial_number)/$(date)~iri]"
    mapping = edited_mapping(Path("m.yml"), [line], after="      - [a, kg:Drive]\n")
    kgdrive.build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,0,1", "2018-01-02,A,M,1,9"), mapping=mapping, index=False)
    assert ("Drive", "hasReading", "Reading") in kgdrive.load_graph().edge_types
    timeline = FleetHistory.load(Workspace(), Workspace().manifest()).hard_disks()
    assert (set(timeline.values), set(timeline.links)) == ({"smart5"}, {"drive/model"})


@needs_shared
def test_a_real_graph_of_another_domain():
    store, swrc = Store(), "http://swrc.ontoware.org/ontology#"
    store.load(
        gzip.decompress((SHARED / "data/rdf/aifb/aifb_stripped.nt.gz").read_bytes()), RdfFormat.N_TRIPLES, lenient=True
    )
    data = from_store(store, GraphSpec(swrc + "Person", prefixes={"": swrc}))
    assert data.validate()
    authorships = sum(edges.num_edges for (_, name, _), edges in data.edge_items() if name == "author")
    assert authorships == len(list(store.query(f"SELECT * {{ ?s <{swrc}author> ?o }}"))) > 1000
    assert data["Person"].num_nodes == len(list(store.query(f"SELECT * {{ ?s a <{swrc}Person> }}")))


@pytest.mark.parametrize(
    ("text", "day", "second"),
    [
        ("1970-01-02", 1, 86_400),
        ("1970-01-02+02:00", 1, 79_200),
        ("1970-01-02Z", 1, 86_400),
        ("1970-01-01T14:00:00", 0, 50_400),
        ("1970-01-01T23:00:00-05:00", 0, 100_800),
        ("1970-01-01T24:00:00Z", 0, 86_400),
        ("1970-01-01T00:00:00.25Z", 0, 1),
        ("1870-01-01", -36_524, -36_524 * 86_400),
    ],
)
def test_every_dated_node_has_a_time(text, day, second):
    store = store_of(f':a a :Person ; :on "{text}" ; :ran :r, :s . :r a :Race ; :on "{text}" . :s a :Race .')
    for unit, time in (("day", day), ("second", second)):
        data = from_store(store, GraphSpec("http://e/Person", time="http://e/on", prefixes=SHORT, time_unit=unit))
        assert (data["Person"].time.tolist(), data["Race"].time.tolist()) == ([time], [time, ALWAYS])
        assert time > ALWAYS and data.edge_types == [("Person", "ran", "Race")]


def test_without_a_target_class_every_number_is_an_edge():
    data = from_store(store_of(":a a :Person ; :age 40 ."), GraphSpec(prefixes=SHORT))
    assert data.edge_types == [("Person", "age", "rdfs:Literal")]
    assert "x" not in data["Person"] and data["rdfs:Literal"].x.tolist() == [[40]]
    assert from_store(Store(), GraphSpec()).node_types == []


def test_numbers_that_float32_rounds_are_also_kept_exactly():
    store = store_of(":a a :Person ; :big 16777217 ; :small 2 .")
    people = from_store(store, GraphSpec("http://e/Person", prefixes=SHORT))["Person"]
    assert (people.x.tolist(), people.x_exact.tolist(), people.x_exact_names) == ([[2**24, 2]], [[2**24 + 1]], ["big"])
