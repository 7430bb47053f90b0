from pyoxigraph import RdfFormat, parse

from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.reasoning.triples import Triples, entailed
from kgdrive.workspace.vocabulary import KG, PREFIXES


def triples_of(turtle):
    return Triples.from_terms(parse(f"@prefix kg: <{KG}> . {turtle}", RdfFormat.TURTLE))


def test_a_literal_is_not_a_node_even_if_it_spells_one():
    link, text = triples_of("kg:a kg:p kg:b ."), triples_of(f'kg:c kg:p "{KG}b" .')
    both = Triples.merged([link, text])
    assert (both.where("o", [KG + "b"]), both.where("o", [KG + "b"], keep=False)) == (link, text)
    assert (both.subjects().to_pylist(), both.linked_nodes().to_pylist()) == ([KG + "a", KG + "c"], [KG + "b"])


def test_minus_compares_whole_triples_and_leaves_no_empty_table():
    left = triples_of("kg:a kg:p 1, 2 ; kg:q 3 .").minus(
        triples_of("kg:a kg:p 1 . kg:b kg:p 2 ."), triples_of("kg:a kg:q 3 .")
    )
    assert left == triples_of("kg:a kg:p 2 .")


def test_subproperties_and_subclasses_are_entailed():
    stated = triples_of("kg:r a kg:Reading ; kg:smart5 8 .")
    assert entailed([stated], [KG + "rawValue"]) == triples_of("kg:r kg:rawValue 8 .")
    observation = PREFIXES["sosa"] + "Observation"
    assert entailed([stated], [RDF_TYPE], observation) == triples_of(f"kg:r a <{observation}> .")
