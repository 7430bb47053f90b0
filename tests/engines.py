"""Compares the column engine's answers with Oxigraph's."""

from collections import Counter

from helpers import dataset, nquads
from pyoxigraph import DefaultGraph, Quad, RdfFormat, Store, parse, serialize

from kgdrive.mapping.tables import compact
from kgdrive.reasoning.triples import Triples
from kgdrive.sparql.columns import UnsupportedQueryError, run_on_tables
from kgdrive.sparql.prepare import prepare_text
from kgdrive.workspace.vocabulary import PREFIXES


class Graph:
    """The same quads as a triple table and as an Oxigraph store."""

    def __init__(self, quads):
        by_graph = {}
        for quad in quads:
            by_graph.setdefault(None if quad.graph_name == DefaultGraph() else quad.graph_name.value, []).append(quad)
        self.tables = [
            compact([t for name, part in by_graph.items() for t in Triples.from_terms(part).to_tables(name)])
        ]
        self.store = Store()
        self.store.extend(parse(nquads(self.tables), RdfFormat.N_QUADS))

    @classmethod
    def of(cls, trig):
        header = "".join(f"PREFIX {name}: <{iri}> " for name, iri in PREFIXES.items())
        return cls(parse(header + trig, RdfFormat.TRIG))

    def check(self, text, values=None, **options):
        """Returns the column engine's rows, which are Oxigraph's. Raises `UnsupportedQueryError` if it declines."""
        query = prepare_text(text, values or {})
        return assert_same(run_on_tables(query, self.tables), query.run(self.store), text, **options)

    def takes(self, text, values=None, **options):
        """Returns whether the column engine answers a query. If it does, the answer is Oxigraph's."""
        try:
            self.check(text, values, **options)
        except UnsupportedQueryError as error:
            assert "DuckDB" not in error.part, (text, error.part)
            return False
        return True


def assert_same(got, expected, text, in_order=False):
    """Checks that two answers have the same terms, and returns the rows."""
    assert (got.columns, got.boolean, got.is_graph) == (expected.columns, expected.boolean, expected.is_graph), text
    rows, wanted = list(got.stream()), list(expected.stream())
    if got.is_graph:
        one, other = (dataset(serialize([Quad(*row) for row in r], format=RdfFormat.N_QUADS)) for r in (rows, wanted))
        assert one == other and len(rows) == len(one), text
    else:
        assert rows == wanted if in_order else Counter(rows) == Counter(wanted), text
    return rows
