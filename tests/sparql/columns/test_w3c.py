"""On the W3C's query evaluation tests, the column engine either declines or gives Oxigraph's answer."""

import re
from pathlib import Path
from urllib.parse import urlparse

from engines import Graph
from helpers import ROOT, SHARED, needs_shared
from pyoxigraph import Quad, Store, parse

from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.sparql.prepare import prepare_text

CASES = """
PREFIX mf: <http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#>
PREFIX qt: <http://www.w3.org/2001/sw/DataAccess/tests/test-query#>
SELECT ?query ?data (GROUP_CONCAT(STR(?graph)) AS ?graphs) {
  ?test a mf:QueryEvaluationTest ; mf:action ?action . ?action qt:query ?query
  OPTIONAL { ?action qt:data ?data } OPTIONAL { ?action qt:graphData ?graph }
} GROUP BY ?test ?query ?data ORDER BY ?test
"""


def quads_in(iri, graph=None):
    found = parse(path=urlparse(iri).path, base_iri=iri, rename_blank_nodes=True)
    return [Quad(*quad.triple, graph) for quad in found]


def cases():
    manifests = Store()
    for path in (SHARED / "data/sparql-tests").glob("*/*/manifest.ttl"):
        manifests.extend(quads_in(path.as_uri()))
    for query, data, graphs in manifests.query(CASES):
        quads = quads_in(data.value) if data else []
        quads += [quad for iri in (graphs.value.split() if graphs else []) for quad in quads_in(iri, type(query)(iri))]
        yield f"BASE <{query.value}>\n{Path(urlparse(query.value).path).read_text()}", quads


@needs_shared
def test_each_query_is_declined_or_answered_as_oxigraph_does():
    taken = total = 0
    for text, quads in cases():
        try:
            graph, _ = Graph(quads), prepare_text(text, {})
        except (CellError, KgdriveError):  # No mapping can make such a literal, or Oxigraph refuses the query.
            continue
        total += 1
        taken += graph.takes(text, in_order=bool(re.search(r"ORDER BY[^}]*$", text)))
    assert f"{taken} of the {total} " in (ROOT / "docs/sparql-engines.md").read_text()
