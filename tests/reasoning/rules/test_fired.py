from datetime import date

import pytest
from rule_helpers import ROWS, SUSPECT, build, rule

from kgdrive import infer
from kgdrive.reasoning.rules.fired import fired
from kgdrive.workspace.folder import Workspace


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build(*ROWS)


def test_fired_needs_no_index_and_keeps_to_its_day():
    infer("growing-pending", "running-hot", rule("suspect", SUSPECT))
    workspace = Workspace()
    names = [[r.name for r in fired(workspace, workspace.manifest(), "Growing", date(2018, 1, n))] for n in (2, 3, 9)]
    assert names == [[], ["growing-pending", "suspect"], ["suspect"]]
    assert fired(workspace, workspace.manifest(), "Nobody", date(2018, 1, 3)) == []
    assert not workspace.index.exists()
