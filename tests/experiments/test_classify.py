import gzip
import json
import random
from pathlib import Path

import pandas as pd
import pytest
from helpers import SHARED, needs_shared
from pyoxigraph import RdfFormat
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.experiments.node_labels import LabelReader, read_rdf
from kgdrive.experiments.predicates import leave_out

COLUMNS = {"node_column": "node", "label_column": "label"}


def write(triples, count=90, labels=2):
    """A graph in which node :n{number} has the label number % labels, with a third of the nodes to test."""
    Path("g.ttl").write_text("PREFIX : <urn:x:>\n" + "\n".join(triples(n, n % labels) for n in range(count)))
    for name, part in (("train", range(count * 2 // 3)), ("test", range(count * 2 // 3, count))):
        Path(f"{name}.tsv").write_text("node\tlabel\n" + "".join(f"urn:x:n{n}\t{n % labels}.0\n" for n in part))


def run(graph="g.ttl", **options):
    return kgdrive.classify(graph, **{"train": "train.tsv", "test": "test.tsv", **COLUMNS} | options)


def linked(n, label):
    return f":n{n} :in :group{n % 6} ."


@pytest.mark.parametrize(
    "triples",
    [
        linked,
        lambda n, label: f":group{n % 6} :has :n{n} .",
        lambda n, label: f":n{n} :size {n % 10 + 20 * label} .",
        lambda n, label: f":n{n} :size {(0 if n % 4 else 200) + n % 10 + 100 * label} .",
        lambda n, label: f":n{n} :part :p{n} . :p{n} :colour 'c{n % 6}' .",
        lambda n, label: f":n{n} :part :p{n} . :p{n} :weight {n + 1000 * label} .",
        lambda n, label: f":n{n} :part [ a :Kind{n % 6} ] .",
        lambda n, label: f":n{n} :part [] ." * (1 + n % 3 + 6 * label),
        lambda n, label: f":n{n} :left :l{n // 2 % 2} ; :right :r{(n // 2 + label) % 2} .",
    ],
    ids=["link", "inverse", "number", "middle numbers", "two steps", "far number", "a class", "count", "xor"],
)
def test_it_learns_from_each_kind_of_fact(triples):
    write(triples)
    result = run()
    assert (result.accuracy, result.majority_accuracy, result.left_out) == (1, 0.5, [])


def test_many_nodes_and_labels_are_not_lost_to_weight_decay():
    write(lambda n, label: f":n{n} :in :group{n % 400} .", count=3000, labels=20)
    assert run().accuracy == 1


def test_a_predicate_that_restates_the_label_is_left_out_unless_kept():
    noise = random.Random(0)
    write(lambda n, label: f":n{n} :isOdd {str(bool(label)).lower()} ; :near :place{noise.randrange(9)} .")
    result = run()
    assert result.accuracy < 0.75 and [each.predicate for each in result.left_out] == ["urn:x:isOdd"]
    assert run(keep=["isOdd"], ignore=["urn:x:near"]).accuracy == 1


def test_a_graph_with_nothing_but_the_label_gives_the_commonest():
    write(lambda n, label: f":n{n} :isOdd {label} .")
    assert run().accuracy == 0.5


def test_test_labels_change_no_prediction_and_may_be_absent():
    write(linked)
    scored = run().predictions
    Path("test.tsv").write_text("node\n" + "".join(f"n{n}\n" for n in range(60, 90)))
    result = run(output="out.csv")
    assert result.accuracy is None and result.predictions.drop_columns("label") == scored.drop_columns("label")
    assert Path("out.csv").read_text().splitlines()[1].startswith('"urn:x:n60","0.0",')


def test_the_command_takes_files_as_people_save_them():
    write(linked)
    Path("g.ttl.gz").write_bytes(gzip.compress(Path("g.ttl").read_bytes()))
    Path("test.csv").write_text("\ufeffMy nodes\r\n Node ;LABEL\r\n\r\n<urn:x:n60>;0\r\nn61;1,0\r\nn62;\r\n")
    command = "classify g.ttl.gz --train train.tsv --test test.csv --node-column node --label-column label"
    found = json.loads(CliRunner().invoke(app, f"{command} --json", catch_exceptions=False).stdout)
    assert (found["accuracy"], found["scored"], len(found["predictions"])) == (1, 2, 3)
    assert "Accuracy: 100.0% of 2 test nodes" in CliRunner().invoke(app, command).stdout


@pytest.mark.parametrize(
    ("file", "text", "options", "message"),
    [
        ("test.tsv", "node\tlabel\nn1\t1\n", {}, "urn:x:n1 is in both"),
        ("test.tsv", "node\tlabel\nn60\t1\nn900\t1\n", {}, "test.tsv, line 3: the graph has no node 'n900'"),
        ("test.tsv", "node\tlabel\n", {}, "lists no nodes"),
        ("train.tsv", "node\tlabel\nn1\ta\nn1\tb\n", {}, "line 3.*Keep one label"),
        ("train.tsv", "node\tlabel\nn1\ta\nn2\ta\n", {}, "two different labels"),
        ("train.tsv", "node\tlabels\nn1\ta\n", {}, "Did you mean 'labels'"),
        ("g.ttl", "\n<urn:a> <urn:b> .", {}, "g.ttl cannot be read as Turtle.*line 2"),
        ("g.txt", "", {"graph": "g.txt"}, "not named as an RDF file"),
        ("g.nt.gz", "plain", {"graph": "g.nt.gz"}, "damaged"),
        ("unused", "", {"ignore": ["inn"]}, "Did you mean 'in'"),
        ("a.csv", "node\nn60\n", {"test": "a.csv", "output": "a.csv"}, "it is an input"),
    ],
)
def test_a_mistake_is_named(file, text, options, message):
    write(linked)
    Path(file).write_text(text)
    with pytest.raises(kgdrive.KgdriveError, match=message):
        run(**options)


def test_a_short_name_that_two_nodes_share_is_refused():
    write(lambda n, label: f":n{n} :in <urn:y:n{n}> .")
    Path("test.tsv").write_text("node\nn60\n")
    with pytest.raises(kgdrive.KgdriveError, match="could be urn:x:n60 or urn:y:n60"):
        run()


@needs_shared
def test_aifb_with_its_labels_put_back_loses_them_and_keeps_the_rest():
    folder = SHARED / "data/rdf/aifb"
    store = read_rdf(folder / "aifb_stripped.nt.gz")
    known = (
        LabelReader(store, "person", "label_affiliation").read(folder / "trainingSet.tsv", needs_labels=True).by_node()
    )
    pairs = [
        f"<{node}> <urn:affiliation> <{group}> . <{group}> <urn:employs> <{node}> ." for node, group in known.items()
    ]
    store.load("\n".join(pairs), RdfFormat.TURTLE)
    left_out = {each.predicate for each in leave_out(store, known)}
    assert left_out == {"urn:affiliation", "urn:employs", "http://swrc.ontoware.org/ontology#head"}


def test_numbers_validation_rows_controls_and_embeddings_need_no_dates():
    write(lambda n, label: f":n{n} :in :group{n % 6} ; :price {10 * (n % 6)}.0 ; :returns {n % 20 == 0:d} .")
    rows = pd.DataFrame({"node": [f"n{n}" for n in range(90)], "label": [10.0 * (n % 6) for n in range(90)]})
    tables = {"train": rows[:50], "val": rows[50:70], "test": rows[70:]}
    result = run(**tables, numeric=True, layers=1, width=8, embeddings="e.parquet")
    assert [each.predicate for each in result.left_out] == ["urn:x:price"]
    assert result.scores["rgcn"]["mae"] < 3 < 10 < result.scores["constant"]["mae"]
    assert result.validation_scores["rgcn"]["mae"] < 3 and (result.settings.layers, result.settings.width) == (1, 8)
    assert result.to_pandas().label.tolist() == rows.label[70:].tolist()
    assert pd.read_parquet("e.parquet").shape == (90, 9)


@pytest.mark.parametrize(("layers", "unused"), [(0, ["in", "lies", "metres"]), (1, ["lies"]), (2, [])])
def test_predicates_beyond_the_layers_are_named(layers, unused):
    people = "".join(f":p{n} :age {n} ; :in :town{n % 3} ." for n in range(6))
    Path("far.ttl").write_text(f"PREFIX : <urn:x:> {people} :town0 :lies :north ; :metres 40 .")
    rows = pd.DataFrame({"id": [f"p{n}" for n in range(6)], "label": list("ababab")})
    result = kgdrive.classify(
        "far.ttl", train=rows[:4], test=rows[4:], node_column="id", label_column="label", layers=layers, epochs=1
    )
    assert list(result.unused) == [f"urn:x:{name}" for name in unused]
