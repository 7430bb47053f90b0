import numpy as np
import pytest
from fleet_helpers import add_table, days_ago

import kgdrive
from kgdrive.fleet.failure_counts import RECORD_DAYS, FailureDraws, TrackRecord, track_records
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.workspace.folder import Workspace


def test_a_drive_fails_only_once():
    expected, counts = FailureDraws(30)(np.array([0.2, 0.2]), TrackRecord())
    assert counts.max() == 2 and expected == pytest.approx(counts.mean(), abs=0.02)


def test_a_long_record_corrects_the_risks_and_narrows_the_interval():
    hazards = np.full(10_000, 1e-4)
    unknown, known = (FailureDraws(30)(hazards, record) for record in (TrackRecord(), TrackRecord(9e5, 268, 88)))
    assert (unknown[0], known[0]) == pytest.approx((30, 90), rel=0.03)
    assert known[1].std() / known[0] < 0.5 * unknown[1].std() / unknown[0]


def test_a_model_with_no_record_is_corrected_like_the_others():
    assert TrackRecord(prior_ratio=3).ratio == pytest.approx(3)
    assert TrackRecord(9e5, 1000, 1000, prior_ratio=3).ratio == pytest.approx(1, rel=0.01)


def test_after_the_first_month_drives_that_look_healthy_fail_at_their_models_rate():
    assert FailureDraws(395)(np.full(1000, 1e-9), TrackRecord())[0] == pytest.approx(15, rel=0.03)


def test_the_record_counts_recorded_failures_and_not_the_days_when_nothing_was_collected():
    add_table(*((ago, serial, 0, 0, "nas") for ago in (60, 59, 3, 2, 1) for serial in "AB"), (1, "NEW", 0, 0, "nas"))
    kgdrive.record_failure("A", date=days_ago(0))
    scored = ScoredFleet.load(Workspace(), Workspace().manifest(), history_days=RECORD_DAYS)
    record = track_records(scored)["ST4000DM000"]
    assert (record.days, record.failures) == (2 * (1 + 7 + 2) + 1, 1) and 0 < record.expected < 0.01
