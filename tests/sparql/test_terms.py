import json
from pathlib import Path

from helpers import HEADER, write_csv
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app


def build():
    rows = [f"2018-01-0{day},S{number},M,0,1,{number or ''}" for day in (1, 2) for number in range(150)]
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows, header=HEADER + ",smart_197_raw"), index=False)


def test_the_counts_are_those_that_sparql_gives_even_with_named_graphs():
    build()
    kgdrive.infer()
    terms = kgdrive.terms()
    for kind, pattern in [
        ("class", "?s a ?term"),
        ("predicate", "?s ?term ?o"),
        ("value", "?s kg:status|kg:sign ?term"),
    ]:
        counts = kgdrive.query(f"SELECT ?term (COUNT(*) AS ?n) {{ {pattern} }} GROUP BY ?term", engine="oxigraph")
        assert {term.iri: term.count for term in terms if term.kind == kind} == dict(counts.rows)


def test_the_command_says_what_a_smart_number_means_and_loads_no_index():
    build()
    lines = [line.split() for line in CliRunner().invoke(app, ["info", "--terms"]).stdout.splitlines()]
    assert ["kg:smart197", "predicate", "298", "xsd:integer", "Pending", "sectors", "(SMART", "197)"] in lines
    first = json.loads(CliRunner().invoke(app, ["info", "--terms", "--json"]).stdout)[0]
    assert (first["name"], first["kind"], first["count"]) == ("kg:Drive", "class", 150)
    assert not Path("kgdrive-data/index").exists()
