import pytest
from pyoxigraph import RdfFormat, Store

from kgdrive.graph.label_leaks import find_label_leaks

NAMES, FLAGS, RARE = ["red", "green", "blue"] * 20, ["0.0", "1.0"] * 30, ["0"] * 588 + ["1"] * 12


def found(labels, triples):
    """What is left out, where `triples` gives the Turtle for node :n{number} with some label."""
    store, nodes = Store(), {f"urn:x:n{number}": label for number, label in enumerate(labels)}
    lines = (
        f":n{n} a :Thing ; :name 'n{n}' ; :flag {n % 7 < 3:d} . {triples(n, label)}" for n, label in enumerate(labels)
    )
    store.load("PREFIX : <urn:x:> " + "\n".join(lines), RdfFormat.TURTLE)
    return {each.predicate.rpartition(":")[2]: each.classes for each in find_label_leaks(store, nodes)}


@pytest.mark.parametrize(
    ("labels", "triples"),
    [
        (NAMES[:3], lambda n, label: f":n{n} :p '{label.upper()}' ."),
        (NAMES, lambda n, label: f":{label} :p :n{n} ."),
        (NAMES, lambda n, label: f":n{n} :p :{label} ." * (n < 4)),
        (NAMES, lambda n, label: f":n{n} :p {len(label)} ."),
        (NAMES, lambda n, label: f":n{n} :p {len(label)} ." * (n < 40)),
        (NAMES, lambda n, label: f":n{n} :record [ :p :code{len(label)} ] ."),
        (FLAGS[:10], lambda n, label: f":n{n} :p {str(label == '1.0').lower()} ."),
        (FLAGS, lambda n, label: f":n{n} :p '{'on' if label == '0.0' else 'off'}' ."),
        (RARE, lambda n, label: f":n{n} :p 'ended on day {n}' ." * (label == "1")),
    ],
    ids=["text", "inverse", "few", "code", "partial code", "record", "boolean", "opposite", "presence"],
)
def test_a_restatement_is_found(labels, triples):
    assert found(labels, triples) == {"p": ()}


@pytest.mark.parametrize(
    ("labels", "triples"),
    [
        (NAMES, lambda n, label: f":n{n} :p {str(label == 'red').lower()} ."),
        (NAMES, lambda n, label: f":n{n} :p :{label}{n % 4} ."),
        (NAMES, lambda n, label: f":n{n} :p :red, :green, :blue ."),
        (FLAGS, lambda n, label: f":n{n} :p {(label == '1.0') != (n % 11 == 0):d} ."),
        (RARE, lambda n, label: f":n{n} :p {n % 50 == 0:d} ."),
    ],
    ids=["one class of three", "finer", "every label", "strong", "rare"],
)
def test_evidence_is_kept(labels, triples):
    assert found(labels, triples) == {}


def test_of_the_classes_only_those_that_restate_are_left_out():
    classes = found(NAMES, lambda n, label: f":n{n} a :{label.title()} .").values()
    assert list(classes) == [("urn:x:Blue", "urn:x:Green", "urn:x:Red")]
