"""Seeded random queries on a small fleet with missing values, contexts, rules and stored risks."""

import random
from contextlib import chdir

import pyarrow as pa
import pytest
from engines import assert_same
from helpers import day, write_csv

import kgdrive
from kgdrive.ingest.risks import store_risks
from kgdrive.sparql.columns import UnsupportedQueryError, run_on_columns
from kgdrive.sparql.index import open_index
from kgdrive.sparql.prepare import named_queries, prepare, prepare_text
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import Card, TrainingData

NOTES = """
prefixes: {kg: "https://w3id.org/kgdrive#", id: "https://w3id.org/kgdrive/"}
sources: {notes: [notes.csv~csv]}
mappings:
  note:
    sources: notes
    s: id:reading/$(serial_number)/$(date)
    po: [[kg:remark, $(remark)], [kg:load, $(load), xsd:decimal]]
"""
DAY = f'"{day(1)}"^^xsd:date'
PATTERNS = [
    *["?r kg:drive ?d", "?r kg:date ?day", "?r kg:smart5 ?x", "?r kg:smart197 ?y"] * 3,
    *["?r kg:status ?s", "?r kg:status kg:Failed", "?r a kg:Reading", "?r a ?s", f"?r kg:date {DAY}", "?r kg:smart5 0"],
    *["?r kg:sign ?s", "?r kg:remark ?t", "?r kg:load ?z", "?r kg:smart194 ?x", "?r kg:smart5|kg:smart197 ?y"],
    *["?d kg:serialNumber ?t", "?d kg:model/rdfs:label ?t", "?d a kg:Drive", "?d ^kg:drive ?r", "?r kg:absent ?y"],
    *["?q kg:drive ?d", "?q kg:date ?other", "?q kg:smart5 ?y", "?q kg:date ?day", "?q kg:humidity ?z"],
    *["?q prov:wasDerivedFrom ?r ; kg:risk ?z", "GRAPH ?g { ?r kg:sign ?s }", "?r kg:drive [ kg:model ?s ]"],
    *["VALUES ?p { kg:smart5 kg:load kg:date } ?r ?p ?y", "?d kg:serialNumber ?t ; ?p ?s"],
]
NAMES = ["?r", "?d", "?day", "?x", "?y", "?z", "?s", "?t"]
VALUES = ["?x { 0 8 UNDEF }", f"?day {{ {DAY} }}", '(?t ?y) { ("D1" 1) (UNDEF 2.0) ("M1" UNDEF) }', "?s { kg:Good 1 }"]
FORMS = {
    "number": ["?x", "?y", "?z", "0", "3", "-2", "1.5", "2.5e0", "?x", "?y"],
    "text": ["?t", '"D1"', '"M"', '""', "STR(?d)", "STR(?day)", '"D1"@en'],
    "date": ["?day", "?other", DAY],
    "test": ["BOUND(?y)", "BOUND(?t)", "?s = kg:Good", "?r != ?q", "?x > 0", f"?day >= {DAY}"],
}
OPERATIONS = {
    "number": [
        *[f"({{number}} {operator} {{number}})" for operator in "+-*/"],
        *[f"{name}({{number}})" for name in ("ROUND", "ABS", "FLOOR", "CEIL", "xsd:integer", "xsd:decimal")],
        *["xsd:double({number})", "STRLEN({text})", "DAY({date})", "(-({number}))", "xsd:integer({text})"],
        *["IF({test}, {number}, {number})", "COALESCE({number}, {number})"],
    ],
    "text": [
        *["STR({any})", "CONCAT({text}, {text})", "LCASE({text})", "SUBSTR({text}, 2, 3)", "STRAFTER({text}, {text})"],
        *["STRBEFORE({text}, '1')", "REPLACE({text}, '([A-Z])', '$1-')", "STR({date} - {date})", "LANG({any})"],
    ],
    "date": ["({date} - 'P1D'^^xsd:dayTimeDuration)", "({date} + 'P1M'^^xsd:duration)", "COALESCE({date}, {date})"],
    "test": [
        *[f"({{{kind}}} {op} {{{kind}}})" for kind in ("number", "date", "any") for op in ("=", "!=", "<", ">=")],
        *["({test} && {test})", "({test} || {test})", "(!({test}))", "({number} NOT IN (0, {number}))", "{any}"],
        *["REGEX({text}, '^d[12]', 'i')", "CONTAINS({text}, {text})", "isNumeric({any})", "sameTerm({any}, {any})"],
        *["({text} <= {text})", "({any} IN ({any}, {any}))", "EXISTS {group}", "NOT EXISTS {group}", "isIRI({any})"],
    ],
}


class RandomQuery:
    def __init__(self, rng):
        self.rng, self.depth, self.bound = rng, 0, 0

    def __getitem__(self, kind):
        """Returns a random group or expression of a kind. `str.format_map` calls this for each gap in an operation."""
        self.depth += 1
        kind = self.rng.choice(list(FORMS)) if kind == "any" else kind
        if kind == "group":
            text = self.group()
        elif self.rng.random() < 0.25 * self.depth:
            text = f"({self.rng.choice(FORMS[kind])})"
        else:
            text = self.rng.choice(OPERATIONS[kind]).format_map(self)
        self.depth -= 1
        return text

    def group(self):
        def pattern():
            return self.rng.choice(PATTERNS) + " ."

        def bind():
            self.bound += 1
            return f"BIND ({self['any']} AS ?b{self.bound})"

        def nested():
            form = self.rng.choice(["{group}", "OPTIONAL {group}", "MINUS {group}", "{group} UNION {group}", None])
            return form.format_map(self) if form else f"{{ {self.select()} }}"

        parts = [pattern] * 4 + [lambda: f"OPTIONAL {{ {pattern()} }}", lambda: f"FILTER ({self['test']})", bind]
        parts += [lambda: f"VALUES {self.rng.choice(VALUES)}"] + [nested] * 3 * (self.depth < 3)
        count = self.rng.randint(0, 4 if self.depth < 2 else 2)
        return f"{{ {pattern()} {' '.join(self.rng.choice(parts)() for _ in range(count))} }}"

    def select(self):
        group, kind = self["group"], self.rng.random()
        names = " ".join(self.rng.sample([name for name in NAMES if name in group] + ["?r"], 1))
        if kind < 0.3:
            return f"SELECT * {group}"
        if kind < 0.45:
            return f"SELECT DISTINCT {names} {group}"
        if kind < 0.6:
            return f"SELECT {names} {group} ORDER BY {self.rng.choice(['ASC', 'DESC'])}({names}) LIMIT 3 OFFSET 1"
        self.bound += 1
        function = self.rng.choice(["COUNT", "SUM", "AVG", "MIN", "MAX", "SAMPLE", "GROUP_CONCAT"])
        argument = self.rng.choice([*(name for name in NAMES if name in group), self["number"]])
        aggregate = f"({function}({self.rng.choice(['', 'DISTINCT '])}{argument}) AS ?b{self.bound})"
        if kind < 0.7:
            return f"SELECT {aggregate} {group}"
        return f"SELECT {names} {aggregate} {group} GROUP BY {names} {self.rng.choice(['', 'HAVING (COUNT(*) > 1)'])}"

    def query(self):
        kind = self.rng.random()
        if kind < 0.1:
            return f"CONSTRUCT {{ ?r kg:found ?x, ?t . ?s kg:of ?d }} WHERE {self['group']}"
        return f"ASK {self['group']}" if kind < 0.15 else self.select()


def build_fleet(folder):
    """Builds four drives over three days. One drive changes its model, and the last day has no SMART 197."""
    rng = random.Random(0)

    def cell(*choices):
        return rng.choice([*choices, ""])

    header = "date,serial_number,model,failure,smart_5_raw,smart_197_raw,smart_194_raw,datacenter"
    rows = [
        f"{day(n)},D{d},M{d % 2 + (d == n == 2)},{int(d == 3 and n == 2)},{cell(0, 0, 8, 3)},"
        f"{cell(0, 1, n * 2) if n < 2 else ''},{cell(30, 47)},room"
        for n in range(3)
        for d in range(4)
    ]
    notes = [f"{day(0)},D1,loud,1.50", f"{day(0)},D1,D1,1.5", f"{day(1)},D2,,-0.25"]
    with chdir(folder):
        write_csv(folder / "notes.csv", *notes, header="date,serial_number,remark,load")
        write_csv(
            folder / "climate.csv",
            f"{day(1)},room,41.5,22",
            f"{day(5)},room,0.1,",
            header="date,room,humidity,temperature",
        )
        (folder / "notes.yml").write_text(NOTES)
        source = write_csv(folder / "fleet.csv", *rows, header=header)
        kgdrive.build_kg(source, context=["climate", "notes.yml"], workspace=folder / "workspace", index=False)
    workspace = Workspace(folder / "workspace")
    kgdrive.infer(workspace=workspace.root)
    risks = {"date": [day(1), day(2), day(2)], "serial_number": ["D0", "D0", "D1"], "risk": [0.25, 1.2e-5, 0.3]}
    data = TrainingData(
        first_day=day(0), last_day=day(0), drives=1, readings=1, failures=1, mapping="", simulated=False
    )
    card = Card(name="rgcn", kind="rgcn", horizon=30, device="cpu", data=data, inputs=[], settings={})
    store_risks(workspace, card, pa.table(risks))
    return workspace


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return build_fleet(tmp_path_factory.mktemp("fleet"))


def check(query, workspace, store, **options):
    return assert_same(run_on_columns(query, workspace, workspace.manifest()), query.run(store), query.text, **options)


def test_random_queries_are_declined_or_answered_as_oxigraph_does(workspace):
    rng, store, with_rows = random.Random(1), open_index(workspace), 0
    for _ in range(70):
        try:
            with_rows += bool(check(prepare_text(RandomQuery(rng).query(), {}), workspace, store))
        except UnsupportedQueryError as error:
            assert "DuckDB" not in error.part
    assert with_rows > 30


@pytest.mark.parametrize("name", named_queries())
def test_every_named_query_runs_on_the_columns(workspace, name):
    query = prepare(name, {"serial": "D1"} if name == "drive-history" else {})
    assert check(query, workspace, open_index(workspace), in_order=True)
