from pathlib import Path

import pytest
from pyoxigraph import NamedNode, Quad, RdfFormat, Store, serialize

from kgdrive.experiments.node_labels import LabelReader, read_rdf

QUADS = [Quad(NamedNode(f"urn:x:{name}"), NamedNode("urn:x:in"), NamedNode("urn:x:group")) for name in "abcd"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("g.nt", RdfFormat.N_TRIPLES),
        ("g.nq", RdfFormat.N_QUADS),
        ("G.TTL", RdfFormat.TURTLE),
        ("g.trig", RdfFormat.TRIG),
        ("g.n3", RdfFormat.N3),
        ("g.rdf", RdfFormat.RDF_XML),
        ("g.owl", RdfFormat.RDF_XML),
        ("g.jsonld", RdfFormat.JSON_LD),
    ],
)
def test_the_files_name_gives_its_format(name, kind):
    serialize(QUADS, name, kind)
    assert set(read_rdf(Path(name))) == set(QUADS)


def test_a_label_that_a_spreadsheet_respelt_keeps_its_first_spelling():
    store = Store()
    store.extend(QUADS)
    reader = LabelReader(store, "node", "label")
    Path("train.tsv").write_text("node\tlabel\na\t1.0\nb\ttrue\nc\tred\n")
    Path("test.tsv").write_text("node\tlabel\na\t1\nb\tTRUE\nc\tRED\nd\t\n")
    reader.read(Path("train.tsv"), needs_labels=True)
    assert reader.read(Path("test.tsv"), needs_labels=False).labels == ["1.0", "true", "RED", None]
