import pytest
from rule_helpers import DOOMED, ROWS, SUSPECT, ask, build, inputs, rule, signs, whole_graph

import kgdrive
from kgdrive import infer
from kgdrive.reasoning.rules.daily import DailyRules


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


def test_growth_counts_for_seven_days():
    build(*(f"2018-01-{n:02},Growing,ST1,0,0,30,8,0" for n in (9, 10)), name="later.csv")
    infer("growing-pending")
    assert {day for _, day, _ in signs()} == {3, 4, 9}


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
