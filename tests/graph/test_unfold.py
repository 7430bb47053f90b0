from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgdrive import KgdriveError
from kgdrive.graph import GraphSpec, from_tables, targets
from kgdrive.graph.unfold import unfold
from kgdrive.mapping.rules import RDF_TYPE, XSD
from kgdrive.mapping.tables import Property, TripleTable, compact

SPEC = GraphSpec("e:Reading", label="e:status", time="e:date", entity="e:drive", prefixes={"": "e:"})


def table_of(triples):
    kinds = {int: XSD + "integer", date: XSD + "date", str: None}
    rows = [TripleTable(pa.array([s]), [(Property(p, kinds[type(o)]), pa.array([o]))]) for s, p, o in triples]
    return TripleTable.from_parquet(compact(rows).to_parquet())


def reading(drive, day):
    name = f"e:reading/{drive}/{day}"
    return [(name, RDF_TYPE, "e:Reading"), (name, "e:date", date(2018, 1, day)), (name, "e:drive", f"e:drive/{drive}")]


def timeline_of(*tables):
    return unfold(from_tables(tables, SPEC), SPEC, "e:Failed", lambda path: True)


STATEMENTS = st.one_of(
    st.tuples(st.sampled_from(["e:x", "e:y"]), st.integers(-3, 3)),
    st.tuples(st.sampled_from(["e:sign", RDF_TYPE]), st.sampled_from(["e:a", "e:b", "e:reading/A/1"])),
    st.tuples(st.just("e:status"), st.sampled_from(["e:Failed", "e:Good"])),
)
READINGS = st.dictionaries(
    st.tuples(st.sampled_from("ABC"), st.integers(1, 3)), st.lists(st.tuples(STATEMENTS, st.booleans()), max_size=4)
)


@given(READINGS, st.sampled_from([1, 100]))
def test_a_timeline_holds_what_the_pyg_graph_does(readings, rows_at_once):
    parts = {}
    for (drive, day), statements in ({("A", 1): []} | readings).items():
        parts.setdefault(day, []).extend(own := reading(drive, day))
        for statement, apart in statements:  # as a rule's conclusions are
            parts.setdefault(9 if apart else day, []).append((own[0][0], *statement))
    tables = [table_of(triples) for triples in parts.values()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(targets, "_ROWS_AT_ONCE", rows_at_once)
        timeline = timeline_of(*tables)
    data = from_tables(tables, SPEC)
    nodes = data["Reading"]
    assert timeline.day.tolist() == nodes.time.tolist()
    assert timeline.failed.tolist() == [code >= 0 and nodes.classes[code] == "Failed" for code in nodes.y]
    np.testing.assert_equal(timeline.values, dict(zip(nodes.x_names, nodes.x.numpy().T, strict=True)))
    edges = [
        (name, row, data[end].terms[node])
        for (_, name, end), store in data.edge_items()
        for row, node in store.edge_index.T.tolist()
        if name != "drive" and end != "Reading"
    ]
    links = timeline.links.items()
    found = [(name, row, to.names[code]) for name, to in links for row, code in zip(to.rows, to.codes, strict=True)]
    assert found == sorted(edges, key=lambda edge: (edge[0] == "rdf:type", edge))


def test_a_fact_reaches_only_the_days_since_it_was_known():
    days = [table_of(reading("A", day) + reading("B", day)) for day in (1, 2)]
    fact = replace(table_of([("e:drive/B", "e:size", 4)]), since=pa.array([date(2018, 1, 2)]))
    np.testing.assert_equal(timeline_of(fact, *days).values, {"drive/size": [np.nan, np.nan, np.nan, 4]})


@pytest.mark.parametrize(
    ("triples", "message"),
    [
        (reading("A", 1)[1:], "no node of the class e:Reading"),
        (reading("A", 1) + reading("B", 1)[::2], "e:reading/B/1 has no e:date"),
        (reading("A", 1) + reading("B", 1)[:2], "e:reading/B/1 has no e:drive"),
        ([*reading("A", 1), ("e:reading/A/1", "e:drive", "e:other")], "exactly one e:drive"),
        ([*reading("A", 1), *reading("B", 1)[:2], ("e:reading/B/1", "e:drive", "e:drive/A")], "A/1 shares its day"),
    ],
)
def test_readings_that_make_no_timeline_are_refused(triples, message):
    with pytest.raises(KgdriveError, match=message):
        timeline_of(table_of(triples))


@given(READINGS, st.randoms(use_true_random=False))
def test_the_graph_does_not_depend_on_how_its_triples_are_laid_out(readings, random):
    triples = []
    for (drive, day), statements in ({("A", 1): []} | readings).items():
        triples += (own := reading(drive, day)) + [(own[0][0], *statement) for statement, _ in statements]
    shuffled = random.sample(triples * 2, 2 * len(triples))
    cut = random.randrange(1, len(shuffled))
    parts = [table_of(shuffled[:cut]), table_of(shuffled[cut:])]
    parts = [part.take(pa.array(random.sample(range(len(part)), len(part)))) for part in parts]
    one, other = from_tables([table_of(triples)], SPEC), from_tables(parts, SPEC)
    assert (one.node_types, one.edge_types) == (other.node_types, other.edge_types)
    for first, second in zip(one.stores, other.stores, strict=True):
        plain = [{key: v.tolist() if hasattr(v, "tolist") else v for key, v in s.items()} for s in (first, second)]
        np.testing.assert_equal(*plain)


def test_a_path_ends_at_another_entity():
    drives = [(f"e:drive/{name}", *fact) for name in "ABCD" for fact in ((RDF_TYPE, "e:Drive"), ("e:model", "e:m"))]
    pairs = [(f"e:drive/{one}", "e:mirror", f"e:drive/{other}") for one, other in ("AC", "CA", "DB")]
    timeline = timeline_of(table_of(drives + pairs), table_of(reading("A", 1) + reading("C", 1) + reading("D", 1)))
    assert set(timeline.links) == {"drive/mirror", "drive/model"}
    mirror, entities = timeline.links["drive/mirror"], timeline.take(np.array([1])).entity_links
    assert mirror.names == ["e:drive/A", "e:drive/B", "e:drive/C"]
    assert {name: numbers[mirror.codes].tolist() for name, numbers in entities.items()} == {"drive/mirror": [1, 0, -1]}
