from pathlib import Path

import pytest
from helpers import write_csv
from typer.testing import CliRunner

from kgdrive import build_kg, query
from kgdrive.cli.commands import app
from kgdrive.sparql.empty import why_empty
from kgdrive.sparql.prepare import prepare
from kgdrive.workspace.folder import Workspace


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    rows = ("2018-01-01,Z305B2QN,ST4000,0,0", "2018-01-02,Z305B2QN,ST4000,0,8")
    build_kg(write_csv(Path(folder / "a.csv"), *rows), workspace=folder / "w")
    return folder / "w"


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [
        ("?r kg:smart_5 ?n", "`kg:smart_5` is not a predicate of the graph. Did you mean `kg:smart5`?"),
        ("?r a kg:reading", "`kg:reading` is never the object of `rdf:type`. Did you mean `kg:Reading`?"),
        ("?r kg:status kg:good", "`kg:good` is never the object of `kg:status`. Did you mean `kg:Good`?"),
        ("?m kg:label ?name", "Did you mean `rdfs:label`?"),
        ("?r kg:drive <drive/Z305B2QM>", "Did you mean `<https://w3id.org/kgdrive/drive/Z305B2QN>`?"),
        ("?r kg:smart199 ?n", "No triple of this workspace has the predicate `kg:smart199`."),
        ("?r kg:status kg:Failed", "`kg:Failed` is never the object of `kg:status`."),
        (
            "?p rdfs:comment ?text",
            "`rdfs:comment` is only in the ontology. Put its pattern in `GRAPH kg:Ontology { }`.",
        ),
        ("<drive/Z3> kg:model ?m", "drive/Z3>` is never the subject of a triple."),
        ("kg:smart5 rdfs:label ?name", "What is known about `kg:smart5` is only in the ontology."),
        ('?d a kg:Drive ; kg:serialNumber "Z305B2QN" ; kg:smart5 ?v', "`kg:smart5` belongs to a reading"),
        ("?r kg:smart5 ?v . ?r kg:model ?m", "Nothing has both `kg:smart5` and `kg:model`, which `?r` needs."),
        ('?d kg:model ?m FILTER REGEX(?m, "ST")', "Write `STR(?m)`."),
        ('?d kg:model ?m FILTER CONTAINS(?d, "Z")', "Write `STR(?d)`."),
        ("?p kg:risk ?risk", "No risks are stored."),
        ("?r kg:sign ?sign", "No rules have been run."),
        ('?d kg:serialNumber "z305b2qn"', "No drive has the serial 'z305b2qn'. Did you mean 'Z305B2QN'?"),
        ('?d kg:serialNumber ?s FILTER (?s = "X" && 1 < 2)', "No drive has the serial 'X'."),
        ('?d kg:model/rdfs:label "ST400"', "No `rdfs:label` is 'ST400'. Did you mean 'ST4000'?"),
        ('?d kg:model "ST4000"', "`kg:model` leads to a node, not to text."),
        ('?r kg:date ?d FILTER (?d >= "2018-01-01")', 'is text. Write `"2018-01-01"^^xsd:date`.'),
        ('?r kg:smart5 "8"', "is text. Write `8`."),
        ('?r kg:date "2019-01-01"^^xsd:date', "The readings run from 2018-01-01 to 2018-01-02"),
        ("?r kg:smart5 ?n OPTIONAL { ?r kg:smart1 ?x } { SELECT ?r { ?r kg:none ?y } }", "`kg:none` is not a"),
    ],
)
def test_the_real_cause_is_given(root, patterns, cause):
    text = f"SELECT * {{ {patterns} }}"
    assert query(text, workspace=root).rows == []
    (found,) = why_empty(prepare(text, {}), Workspace(root))
    assert cause in found


@pytest.mark.parametrize(
    "harmless",
    [
        "OPTIONAL { ?r kg:none ?x }",
        "MINUS { ?r kg:none ?x }",
        "FILTER NOT EXISTS { ?r kg:none ?x }",
        "{ ?r kg:none ?x } UNION { ?r kg:date ?x } UNION { ?r kg:nor ?x }",
        "?r kg:none|kg:date ?x ; kg:none* ?y ; !kg:none ?z",
        "<drive/Z305B2QN> ^kg:drive ?r . kg:Good ^kg:status ?r . ?r kg:status kg:Good FILTER (true)",
        "FILTER (?n > 0) <drive/Z305B2QN> kg:model ?m VALUES ?v { 1 } <drive/Z305B2QN> a kg:Drive",
        "VALUES ?p { kg:none kg:date } ?r ?p ?x",
        "?r kg:drive [ a kg:Drive ; kg:model ?m ] ; kg:date ?d",
        '?r kg:drive/kg:serialNumber ?s FILTER REGEX(?s, "Z")',
        "GRAPH ?g { ?p rdfs:comment ?text }",
        '?d kg:serialNumber ?s FILTER (?s = "X" || true) FILTER (?s != "Y") FILTER (?s > "A")',
        '?d kg:serialNumber "Z305B2QN" ; kg:kind kg:HardDisk FILTER xsd:boolean(1)',
        '?r kg:date ?d FILTER (?d < "2019-01-01"^^xsd:date)',
    ],
)
def test_nothing_harmless_is_blamed(root, harmless):
    text = f"PREFIX x: <urn:x> CONSTRUCT {{ ?r x:made ?n }} {{ ?r kg:smart5 ?n . {harmless} FILTER (?n = %d) }}"
    assert query(text % 8, workspace=root) and not query(text % 9, workspace=root)
    assert why_empty(prepare(text % 9, {}), Workspace(root)) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["drive-history", "--set", "serial=Z305"], "No drive has the serial 'Z305'.\n"),
        (["risky-pods"], "No risks are stored. Run `kgdrive predict --store` first.\n"),
        (["SELECT (COUNT(*) AS ?n) { ?r kg:xyz ?x }"], "`kg:xyz` is not a predicate of the graph.\n"),
        (["ASK { ?r kg:xyz ?x }"], "`kg:xyz` is not a predicate of the graph.\n"),
        (["drive-history", "--set", "serial=Z305B2QN"], ""),
    ],
)
def test_the_command_gives_the_cause_on_stderr(root, arguments, cause):
    done = CliRunner().invoke(app, ["query", *arguments, "-w", str(root)])
    assert (done.exit_code, done.stderr) == (0, cause)
