import pytest
from rule_helpers import DOOMED, ROWS, ask, assert_refused, build, inputs, rule

from kgdrive import infer
from kgdrive.reasoning.rules.program import Program, Sight
from kgdrive.reasoning.rules.rule import parse_rule


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


def test_a_rule_that_names_status_works_but_feeds_no_model(caplog):
    echo = "CONSTRUCT { ?r kg:echo 1 } WHERE { ?r kg:doomed true }"
    assert [(s.triples, s.feeds_models) for s in infer(rule("doomed", DOOMED), rule("echo", echo))] == [(3, False)] * 2
    assert "doomed reads what models may not see" in caplog.text
    assert ask("?r kg:doomed true") == {("Hot", 1), ("Hot", 2), ("Hot", 3)}
    assert not {"doomed", "echo"} & {*inputs().values, *inputs().links}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Feeds models: yes\n" + DOOMED, "reads kg:status, which models may not see"),
        ("# Days before: 1\nCONSTRUCT { ?p kg:high true } { ?p kg:risk ?risk }", "Remove `# Days before`"),
    ],
)
def test_a_rule_whose_settings_hide_what_it_reads_is_refused_and_changes_nothing(text, message):
    assert_refused(text, message)


def program(**texts):
    return Program(parse_rule(name, text, name) for name, text in texts.items())


def test_rules_run_after_those_they_read_and_a_cycle_shares_a_stage():
    copy = "CONSTRUCT {{ ?x kg:{} ?y }} WHERE {{ ?x kg:{} ?y }}".format
    found = program(a=copy("out", "q"), b=copy("p", "q"), c=copy("q", "p"), d=copy("p", "smart5"))
    assert [[each.name for each in stage] for stage in found.stages] == [["d"], ["b", "c"], ["a"]]
    assert {each.name for each in found.recursive} == {"b", "c"}


def test_a_wider_sight_passes_along_a_chain_of_rules():
    copy = "CONSTRUCT {{ ?x kg:{} ?y }} WHERE {{ ?x kg:{} ?y }}".format
    found = program(a=copy("r", "q"), b=copy("q", "p"), c="# Days before: 1\n" + copy("p", "status"), d=copy("s", "t"))
    assert list(found.sight.values()) == [Sight.ALL, Sight.ALL, Sight.PAST, Sight.INPUTS]
