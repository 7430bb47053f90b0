import os
import signal
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from helpers import ROOT, nquads, snapshot, write_csv
from pyoxigraph import DefaultGraph, RdfFormat, parse
from typer.testing import CliRunner

import kgdrive
from kgdrive import KgdriveError, infer
from kgdrive.cli.commands import app
from kgdrive.forecast.history import FleetHistory
from kgdrive.reasoning.rules.daily import DailyRules
from kgdrive.reasoning.rules.fired import fired
from kgdrive.sparql.index import open_index
from kgdrive.workspace.folder import Workspace

HEADER = "date,serial_number,model,failure,smart_5_raw,smart_194_raw,smart_197_raw,smart_199_raw"
# Growing, Steady and Cable start with errors or gain them; Hot warms up on the third day, and fails on the fourth.
ROWS = [
    row
    for n in range(1, 5)
    for row in (
        f"2018-01-0{n},Growing,ST1,0,0,30,{[0, 0, 8, 8][n - 1]},0",
        f"2018-01-0{n},Steady,ST1,0,0,30,0,87",
        f"2018-01-0{n},Cable,ST1,0,0,30,0,{87 + (n == 4)}",
        f"2018-01-0{n},Hot,ST2,{int(n == 4)},0,{[30, 44, 45, 50][n - 1]},0,0",
    )
]
SIGNS = {("Growing", day, rule) for day in (3, 4) for rule in ("five-counters", "growing-pending")}
SIGNS |= {("Hot", 3, "running-hot"), ("Hot", 4, "running-hot"), ("Cable", 4, "cable-errors")}
SUSPECT = "CONSTRUCT { ?drive a kg:Suspect } WHERE { ?reading kg:drive ?drive ; kg:sign kg:PendingSectorsGrowing }"
DOOMED = """CONSTRUCT { ?r kg:doomed true }
WHERE { ?r kg:drive ?d ; kg:date ?day . ?last kg:drive ?d ; kg:status kg:Failed ; kg:date ?end FILTER (?day < ?end) }"""


def build(*rows, name="rows.csv", **options):
    kgdrive.build_kg(write_csv(Path(name), *rows, header=HEADER), index=False, **options)


def rule(name, text):
    Path(f"{name}.rq").write_text(text)
    return f"{name}.rq"


def ask(where, columns="?serial (DAY(?day) AS ?n)"):
    reading = "?r kg:date ?day ; kg:drive/kg:serialNumber ?serial ."
    return set(kgdrive.query(f"SELECT {columns} {{ {where} . {reading} }}").rows)


def signs():
    return ask("GRAPH ?rule { ?r kg:sign ?sign } ?rule rdfs:label ?name", "?serial (DAY(?day) AS ?n) ?name")


def inputs():
    return FleetHistory.load(Workspace(), Workspace().manifest()).hard_disks()


def whole_graph(root=None):
    """The index's quads, after checking that the tables and the count agree with it, and repeat nothing."""
    workspace = Workspace(root)
    manifest, quads = workspace.manifest(), set(open_index(workspace))
    tables = [*workspace.stated_tables(manifest), *manifest.derived.graph_tables(workspace.read)]
    plain = list(parse(nquads(tables), RdfFormat.N_QUADS))
    assert len(plain) == len(set(plain)) == kgdrive.info(workspace=root).triples
    assert len(plain) == sum(quad.graph_name == DefaultGraph() for quad in quads)
    return quads


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


def test_the_shipped_rules_find_growth_and_heat_but_not_a_steady_count():
    counts = {summary.name: summary.triples for summary in infer()}
    assert counts == {"cable-errors": 1, "five-counters": 2, "growing-pending": 2, "running-hot": 2}
    assert signs() == SIGNS
    assert ask("?r kg:sign kg:RunningHot") == {("Hot", 3), ("Hot", 4)}
    assert len(inputs().links["sign"].rows) == len(SIGNS)


def test_growth_counts_for_seven_days():
    build(*(f"2018-01-{n:02},Growing,ST1,0,0,30,8,0" for n in (9, 10)), name="later.csv")
    infer("growing-pending")
    assert {day for _, day, _ in signs()} == {3, 4, 9}


def test_a_rule_without_a_window_sees_all_earlier_days_if_it_can_use_them(caplog, monkeypatch):
    monkeypatch.setattr("kgdrive.reasoning.rules.run._MOST_IN_MEMORY", 5)  # and a large store goes to disk
    build("2019-01-01,Hot,ST2,0,0,31,0,0", name="later.csv")
    grew = "CONSTRUCT { ?r kg:up true } { ?r kg:drive ?d ; kg:smart194 31 . [] kg:drive ?d ; kg:smart194 50 }"
    single = "CONSTRUCT { ?r kg:second true } { ?r kg:drive/kg:model/rdfs:label 'ST2' ; kg:smart194 45 }"
    with caplog.at_level("INFO"):
        assert [summary.triples for summary in infer(rule("grew", grew), rule("single", single))] == [1, 1]
    assert "grew reads all earlier days" in caplog.text and "single reads" not in caplog.text


def test_flash_drives_are_not_held_to_a_disks_limits():
    build("2018-01-04,Flash,Samsung SSD 860 EVO 500GB,0,4,55,0,0", name="flash.csv")
    infer()
    assert signs() == SIGNS


def test_fired_needs_no_index_and_keeps_to_its_day():
    infer("growing-pending", "running-hot", rule("suspect", SUSPECT))
    workspace = Workspace()
    names = [[r.name for r in fired(workspace, workspace.manifest(), "Growing", date(2018, 1, n))] for n in (2, 3, 9)]
    assert names == [[], ["growing-pending", "suspect"], ["suspect"]]
    assert fired(workspace, workspace.manifest(), "Nobody", date(2018, 1, 3)) == []
    assert not workspace.index.exists()


def test_dropping_gives_back_the_graph_as_it_was():
    before = whole_graph()
    infer()
    whole_graph()
    assert len(infer("running-hot", drop=True)) == 3
    assert signs() == {sign for sign in SIGNS if sign[0] != "Hot"}
    assert infer(drop=True) == []
    assert whole_graph() == before


def test_conclusions_follow_added_corrected_and_removed_days(monkeypatch):
    streak = """# Days before: 1
        CONSTRUCT { ?r kg:streak ?n } WHERE { ?r kg:drive ?d ; kg:date ?day ; kg:sign kg:ErrorsCounted
        OPTIONAL { ?e kg:drive ?d ; kg:date ?then ; kg:streak ?m FILTER (?then < ?day) }
        BIND (COALESCE(?m, 0) + 1 AS ?n) }"""
    rules = [
        "five-counters",
        "growing-pending",
        rule("suspect", SUSPECT),
        rule("doomed", DOOMED),
        rule("streak", streak),
    ]
    infer(*rules)
    whole_graph()
    run, days_run = DailyRules._run, []
    monkeypatch.setattr(DailyRules, "_run", lambda self, day: days_run.append(day.day) or run(self, day))
    added = ["2018-01-05,Growing,ST1,1,0,30,9,0", "2018-01-05,New,ST3,0,0,30,0,0"]
    build(*added, name="added.csv")
    assert days_run == [5]
    assert ask("?r kg:streak ?streak", "?streak (DAY(?day) AS ?n)") == {(1, 3), (2, 4), (3, 5)}
    whole_graph()

    corrected = ["2018-01-03,Growing,ST1,0,0,30,0,0", "2018-01-02,Steady,ST1,0,0,30,1,87"]
    build(*corrected, name="corrected.csv")
    kgdrive.remove(until="2018-01-01")
    build(*[row for row in (*ROWS, *added, *corrected) if "-01-01" not in row], name="all.csv", workspace="fresh")
    infer(*rules, workspace="fresh")
    assert whole_graph() == whole_graph("fresh")
    assert ask("?r kg:streak ?streak", "?streak (DAY(?day) AS ?n)") == {(1, 2), (1, 4), (2, 5)}


def test_rules_chain_to_a_fixed_point_and_negation_waits_for_it():
    links = "CONSTRUCT { kg:a kg:in kg:b . kg:b kg:in kg:c . kg:c kg:in kg:d . kg:d kg:in kg:e } WHERE {}"
    closure = "CONSTRUCT { ?a kg:in ?c } WHERE { ?a kg:in ?b . ?b kg:in ?c }"
    apart = "CONSTRUCT { ?a kg:apart ?b } WHERE { ?a kg:in [] . ?b kg:in [] FILTER NOT EXISTS { ?a kg:in ?b } }"
    found = infer(rule("a-apart", apart), rule("b-closure", closure), rule("c-links", links))
    assert [summary.triples for summary in found] == [4 * 4 - 6, 6, 4]


def test_rules_see_the_entailments_which_are_stored_only_on_request():
    text = """CONSTRUCT { ?r kg:large ?v }
        { ?r a sosa:Observation ; sosa:hasFeatureOfInterest [] ; kg:rawValue ?v FILTER (?v > 87) }"""
    infer(rule("large", text))
    assert ask("?r kg:large 88") == {("Cable", 4)}
    assert ask("?r a sosa:Observation") == set()
    assert len(ask("?r a/rdfs:subClassOf* sosa:Observation")) == len(ROWS)
    before = inputs()
    infer("entailment")
    assert len(ask("?r a sosa:Observation ; kg:rawValue 0 ; sosa:hasFeatureOfInterest [ a sosa:Platform ]")) == len(
        ROWS
    )
    assert (inputs().values.keys(), inputs().links.keys()) == (before.values.keys(), before.links.keys())
    whole_graph()


def test_a_conclusion_that_the_files_also_state_outlives_its_rule():
    before = whole_graph()
    infer(
        rule(
            "same", "CONSTRUCT { ?r kg:smart5 ?n . ?d kg:model ?m } { ?r kg:smart5 ?n ; kg:drive ?d . ?d kg:model ?m }"
        )
    )
    whole_graph()
    infer(drop=True)
    assert whole_graph() == before


def test_a_rule_that_names_status_works_but_feeds_no_model(caplog):
    echo = "CONSTRUCT { ?r kg:echo 1 } WHERE { ?r kg:doomed true }"
    assert [(s.triples, s.feeds_models) for s in infer(rule("doomed", DOOMED), rule("echo", echo))] == [(3, False)] * 2
    assert "doomed reads what models may not see" in caplog.text
    assert ask("?r kg:doomed true") == {("Hot", 1), ("Hot", 2), ("Hot", 3)}
    assert not {"doomed", "echo"} & {*inputs().values, *inputs().links}


@pytest.mark.parametrize(
    "where",
    [
        "?r ?any kg:Failed",
        "?r ?any ?value FILTER (STRENDS(STR(?any), 'status') || STRENDS(STR(?any), 'doomed'))",
        "?r !kg:drive kg:Good",
        "?r kg:drive ?d ; kg:date ?day . ?later kg:drive ?d ; kg:date ?then FILTER (?then > ?day)",
        "?x kg:smart194 50 BIND (IRI(REPLACE(STR(?x), '01-04', '01-01')) AS ?r)",
    ],
)
def test_a_feeding_rule_finds_no_status_and_marks_no_earlier_day(where):
    text = f"CONSTRUCT {{ ?r kg:leak 1 }} WHERE {{ {where} }}"
    found = infer(rule("doomed", DOOMED), rule("feeding", text), rule("free", "# Feeds models: no\n" + text))
    assert [(summary.triples > 0, summary.feeds_models) for summary in found[1:]] == [(False, True), (True, False)]
    assert "leak" not in inputs().values


def test_a_conclusion_about_a_drive_counts_from_its_day():
    build(*(row.replace("Growing", "2017-12-31") for row in ROWS if "Growing" in row), name="odd.csv")
    infer("growing-pending", rule("suspect", SUSPECT))
    timeline = inputs()
    days = timeline.day[timeline.links["drive/derivedClass"].rows] - timeline.day.min() + 1
    assert days.tolist() == [3, 4, 3, 4]


COUNTER = "CONSTRUCT { ?r kg:n ?next } WHERE { { ?r kg:smart194 ?n } UNION { ?r kg:n ?n } %s }"


def test_a_bounded_counter_settles():
    assert infer(rule("count", COUNTER % "FILTER (?n >= 45 && ?n < 55) BIND (?n + 1 AS ?next)"))[0].triples == 10 + 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COUNTER % "BIND (?n + 1 AS ?next)", "bad does not settle"),
        (COUNTER % "BIND (CONCAT(STR(?n), STR(?n)) AS ?next)", "bad does not settle"),
        (COUNTER % "BIND (RAND() AS ?next)", r"bad.rq uses RAND\(\)"),
        (COUNTER % "FILTER EXISTS { ?r kg:date ?d FILTER (YEAR(now()) > 1) }", r"uses NOW\(\)"),
        (COUNTER % "BIND (BNODE() AS ?next)", r"uses BNODE\(\)"),
        (COUNTER % "BIND (STRDT('x', xsd:integer) AS ?next)", "concludes a bad value"),
        (COUNTER % "SERVICE ?endpoint { ?a ?b ?next }", "uses SERVICE"),
        (COUNTER % "GRAPH ?g { ?a ?b ?next }", "uses GRAPH"),
        (COUNTER % "LATERAL { ?r kg:smart5 ?next }", "beyond SPARQL 1.1"),
        (COUNTER % "?r nope:x ?next", "prefix 'nope'"),
        (COUNTER % "FILTER (", "bad.rq is not valid SPARQL at or before line 1"),
        ("CONSTRUCT { ?r kg:alert [ kg:level 1 ] } WHERE { ?r a kg:Reading }", "concludes a blank node"),
        ("CONSTRUCT {} WHERE { ?r a kg:Reading }", "concludes nothing"),
        ("SELECT * { ?r a kg:Reading }", "is not a rule"),
        ("INSERT { ?r kg:n 1 } WHERE { ?r a kg:Reading }", "Write CONSTRUCT"),
        ("", "bad.rq is empty"),
        ("CONSTRUCT { ?r kg:status kg:Failed } WHERE { ?r kg:smart197 8 }", "concludes `kg:status`"),
        ("# Feeds models: yes\n" + DOOMED, "reads kg:status, which models may not see"),
        ("# Days before: a week\n" + SUSPECT, "takes a number of days"),
        ("# Days before: 1\nCONSTRUCT { ?p kg:high true } { ?p kg:risk ?risk }", "Remove `# Days before`"),
    ],
)
def test_a_bad_rule_is_refused_and_changes_nothing(text, message):
    before = snapshot(Workspace().root)
    with pytest.raises(KgdriveError, match=message):
        infer("five-counters", rule("bad", text))
    assert snapshot(Workspace().root) == before


def test_a_rule_as_an_editor_saves_it_and_a_folder_of_rules():
    Path("mine").mkdir()
    text = "# Warm, says Zoë\r\n# days before : 0 \r\nPREFIX my: <http://example.org/>\r\n"
    text += "construct { ?r my:note 'a \"b\"'@en } { ?r kg:smart194 44 }"
    Path("mine/warm one.rq").write_bytes(text.encode("utf-8-sig"))
    (summary,) = infer("mine")
    assert (summary.name, summary.description, summary.triples) == ("warm one", "Warm, says Zoë", 1)
    assert ask("?r <http://example.org/note> 'a \"b\"'@en") == {("Hot", 2)}


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_run_leaves_the_last_whole_state():
    infer("running-hot")
    before = whole_graph()
    script = """import os, kgdrive
from kgdrive.reasoning.rules import hindsight
hindsight.update_hindsight = lambda *_: os.kill(os.getpid(), 9)
kgdrive.infer()"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert whole_graph() == before
    infer()
    assert signs() == SIGNS


def test_the_command():
    def run(*arguments):
        return CliRunner().invoke(app, ["infer", *arguments], catch_exceptions=False).stdout

    assert run("--list") == "The workspace has no rules.\n"
    assert run("running-hot").splitlines()[1].split()[:3] == ["running-hot", "2", "yes"]
    with pytest.raises(KgdriveError, match="Did you mean 'running-hot'"):
        run("--drop", "runing-hot")
    with pytest.raises(KgdriveError, match="Did you mean 'cable-errors'"):
        run("cable-error")
    assert run("--drop") == "The workspace has no rules.\n"


def test_the_manuals_example_rule():
    build("2018-01-05,Steady,ST1,0,8,30,0,87", "2018-01-05,Cable,ST1,0,7,30,0,88", name="later.csv")
    infer(rule("remapping", (ROOT / "docs/rules.md").read_text().split("```sparql\n")[1].split("```")[0]))
    assert signs() == {("Steady", 5, "remapping")}
