import pytest
from pyoxigraph import Literal, NamedNode, RdfFormat, Store, Variable

from kgdrive.sparql.answer import Answer
from kgdrive.sparql.watched import run_watched

ODD = Literal('a\t"b"\r\n\\u0041\x1b é', language="en")


@pytest.fixture
def folder(tmp_path):
    store = Store(tmp_path / "store")
    store.load(f"<urn:a> <urn:p> 1.5, {ODD}, [ <urn:q> <<( <urn:a> <urn:b> 1 )>> ] .", RdfFormat.TURTLE)
    store.flush()
    return tmp_path / "store"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("SELECT ?s ?none ?o { ?s ?p ?o }", {}),
        ("SELECT ?s ?o { ?s x:p ?o }", {"o": ODD, "s": NamedNode("urn:a")}),
        ("ASK { ?s x:p 1.5 }", {}),
        ("DESCRIBE x:a", {}),
        ("CONSTRUCT WHERE { ?s x:none ?o }", {}),
    ],
)
def test_the_child_process_gives_what_the_store_gives(folder, text, values):
    values, prefixes = {Variable(name): term for name, term in values.items()}, {"x": "urn:"}
    direct = Answer(Store.read_only(str(folder)).query(text, prefixes=prefixes, substitutions=values))
    watched = Answer(run_watched(folder, text, prefixes, values))
    assert (watched.columns, watched.boolean, watched.is_graph) == (direct.columns, direct.boolean, direct.is_graph)
    assert set(watched.stream()) == set(direct.stream())


def test_it_gives_up_on_a_result_without_end(folder):
    patterns = " . ".join(f"?s{n} ?p{n} ?o{n}" for n in range(16))
    assert run_watched(folder, f"SELECT * {{ {patterns} }}", {}, {}) is None
