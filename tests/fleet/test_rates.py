from datetime import date

import pytest
from fleet_helpers import add_table

import kgdrive
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.rates import failure_rates
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.workspace.folder import Workspace


def by_host(days):
    scored = ScoredFleet.load(Workspace(), Workspace().manifest(), history_days=days)
    return failure_rates(scored.fleet, Ranker(scored).drives(), days)["host"].set_index("name")


def test_weekly_readings_count_the_days_in_service_and_a_recorded_failure_counts_at_its_host():
    add_table(*((ago, f"D{n}", 0, 0, "nas") for ago in range(1, 44, 7) for n in range(10)), (22, "MOVED", 0, 0, "old"))
    add_table((15, "MOVED", 0, 0, "new"), (8, "MOVED", 0, 0, "new"))
    kgdrive.record_failure("D0", date=date.today())
    kgdrive.retire("MOVED")
    rates = by_host(90)
    assert rates["drive_days"].to_dict() == {"nas": 430, "old": 7, "new": 8}
    assert rates.loc["nas", ["drives", "failures", "afr"]].tolist() == [9, 1, pytest.approx(365 / 430)]
    # The exact Poisson interval is 0.0253 to 5.572 for one failure.
    assert rates.loc["nas", ["afr_low", "afr_high"]].tolist() == pytest.approx(
        [0.0253 * 365 / 430, 5.572 * 365 / 430], rel=1e-3
    )
    assert by_host(10)["drive_days"].to_dict() == {"nas": 100, "new": 3}
