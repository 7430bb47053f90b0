import pytest
from helpers import ROOT
from rule_helpers import ROWS, SIGNS, ask, build, inputs, rule, signs

from kgdrive import infer


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


def test_the_shipped_rules_find_growth_and_heat_but_not_a_steady_count():
    counts = {summary.name: summary.triples for summary in infer()}
    assert counts == {"cable-errors": 1, "five-counters": 2, "growing-pending": 2, "running-hot": 2}
    assert signs() == SIGNS
    assert ask("?r kg:sign kg:RunningHot") == {("Hot", 3), ("Hot", 4)}
    assert len(inputs().links["sign"].rows) == len(SIGNS)


def test_flash_drives_are_not_held_to_a_disks_limits():
    build("2018-01-04,Flash,Samsung SSD 860 EVO 500GB,0,4,55,0,0", name="flash.csv")
    infer()
    assert signs() == SIGNS


def test_the_manuals_example_rule():
    build("2018-01-05,Steady,ST1,0,8,30,0,87", "2018-01-05,Cable,ST1,0,7,30,0,88", name="later.csv")
    infer(rule("remapping", (ROOT / "docs/rules.md").read_text().split("```sparql\n")[1].split("```")[0]))
    assert signs() == {("Steady", 5, "remapping")}
