import pytest
from rule_helpers import DOOMED, ROWS, ask, build, rule

import kgdrive
from kgdrive import infer


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


def test_a_rule_over_all_days_follows_a_later_failure_and_is_described():
    infer(rule("doomed", "# The drive fails later.\n" + DOOMED))
    build("2018-01-05,Steady,ST1,1,0,30,0,87", name="later.csv")
    assert ask("?r kg:doomed true") == {("Hot", n) for n in (1, 2, 3)} | {("Steady", n) for n in (1, 2, 3, 4)}
    described = "SELECT ?name ?text ?feeds { [] rdfs:label ?name ; rdfs:comment ?text ; kg:feedsModels ?feeds }"
    assert kgdrive.query(described).rows == [("doomed", "The drive fails later.", False)]
