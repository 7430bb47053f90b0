from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa

from kgdrive.graph import GraphSpec, from_tables
from kgdrive.graph.flat import FlatGraph
from kgdrive.graph.times import ALWAYS
from kgdrive.mapping.rules import RDF_TYPE, XSD
from kgdrive.mapping.tables import Property, TripleTable


def table(predicate, subjects, objects, datatype=None):
    return TripleTable(pa.array(subjects), [(Property(predicate, datatype and XSD + datatype), pa.array(objects))])


def test_the_flat_view_holds_the_triples():
    tables = [
        table(RDF_TYPE, ["e:z", "e:a"], ["e:A", "e:Z"]),
        table("e:size", ["e:a", "e:z"], [2**24 + 1, 5], "integer"),
        table("e:at", ["e:z"], [date(1970, 1, 3)], "date"),
        table("e:near", ["e:a"], ["e:z"]),
        replace(table("e:near", ["e:z"], ["e:q"]), since=pa.array([date(1970, 1, 2)])),
    ]
    flat = FlatGraph(from_tables(tables, GraphSpec(time="e:at", prefixes={"": "e:"}, time_unit="second")))
    terms = flat.terms(np.arange(len(flat))[::-1]).to_pylist()[::-1]
    assert terms == ["e:z", "e:a", "16777217", "5", "e:q"]
    assert [flat.type_names[code] for code in flat.node_type] == ["A", "Z", *["rdfs:Literal"] * 2, "rdfs:Resource"]
    np.testing.assert_array_equal(flat.number, [np.nan, np.nan, 2**24 + 1, 5, np.nan])
    assert flat.time.tolist() == [2 * 86_400, *[ALWAYS] * 4]
    assert flat.predicates == ["near", "size"]
    near = flat.edges("near")
    assert (near.source.tolist(), near.target.tolist(), near.since.tolist()) == ([0, 1], [4, 0], [86_400, ALWAYS])
