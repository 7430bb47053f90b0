import re

import numpy as np
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st

from kgdrive.fleet.verdict_rules import RULES
from kgdrive.fleet.verdicts import COUNTERS, REPLACE_RISK, VERDICTS, WATCH_RISK, filled_at, judge
from kgdrive.graph.timeline import Timeline

NO_RISK = np.nan


def judged(risk=NO_RISK, horizon=30, days=None, **histories):
    """One drive's last day. A lone number stands for every day."""
    length = max(np.size(values) for values in histories.values())
    values = {name: np.broadcast_to(np.float32(values), length).copy() for name, values in histories.items()}
    timeline = Timeline(np.zeros(length, int), np.array(days or range(length)), np.zeros(length, bool), values, {})
    return judge(timeline, np.array([length - 1]), np.array([risk]), horizon)


def verdict_of(*arguments, **drive):
    found = judged(*arguments, **drive)
    return VERDICTS[found.verdict[0]], found.reason[0]


@pytest.mark.parametrize(
    ("drive", "verdict", "reason"),
    [
        ({"smart5": 0, "risk": 0.001}, "ok", "no errors counted"),
        ({"smart5": [8] * 9, "risk": 0.004}, "ok", "some errors, no growth seen"),
        ({"smart5": [0, *[8] * 8], "risk": 0.004}, "ok", "some errors, no growth seen"),
        ({"smart5": [0, *[8] * 7], "risk": 0.004}, "watch", "8 reallocated sectors (+8 in 7 days)"),
        ({"smart5": [8, 0, 0, *[8] * 7], "smart199": [87, 87, 0, *[87] * 7]}, "ok", "some errors, no growth seen"),
        ({"smart5": [8, 0, *[9] * 7]}, "watch", "9 reallocated sectors (+1 in 8 days)"),
        ({"smart5": [80, 0, *[9] * 7]}, "watch", "9 reallocated sectors (+9 in 7 days)"),
        ({"smart5": [0, 1], "days": [0, 31]}, "watch", "1 reallocated sector (+1 in 31 days)"),
        ({"smart5": [0, 8, np.nan]}, "watch", "8 reallocated sectors (+8 in 1 day), as read on 1970-01-02"),
        ({"smart5": 90, "risk": 1.01 * WATCH_RISK}, "watch", "90 reallocated sectors"),
        ({"smart5": 900, "risk": 0.001}, "watch", "900 reallocated sectors"),
        ({"smart197": 16, "smart198": 16, "risk": 1.01 * REPLACE_RISK}, "replace", "16 pending sectors"),
        ({"smart197": 1, "smart187": [2, 3]}, "watch", "3 uncorrected reads (+1 in 1 day), 1 pending sector"),
        ({"smart187": 5, "risk": REPLACE_RISK / 3, "horizon": 7}, "replace", "5 uncorrected reads"),
        ({"smart187": 5, "risk": REPLACE_RISK, "horizon": 90}, "watch", "5 uncorrected reads"),
        ({"smart5": 0, "smart1": 2e8, "smart7": [1e9, 2e9], "risk": 0.001}, "ok", "no errors counted"),
        ({"smart5": 0, "smart199": [87] * 90, "risk": 0.001}, "ok", "no errors counted"),
        ({"smart5": 0, "smart199": [87, 90]}, "watch", "90 cable errors (+3 in 1 day): check the cable"),
        ({"smart5": 4, "smart188": 33, "smartPassed": 1}, "ok", "some errors, no growth seen"),
        ({"smart197": 2, "risk": 0.001}, "watch", "2 pending sectors"),
        ({"smart5": 0, "smartPassed": 0, "risk": 0.001}, "replace", "SMART status failed"),
        ({"smart5": 0, "selfTestPassed": 0}, "watch", "the last self-test failed"),
        ({"mediaErrors": [3] * 30, "criticalWarning": 0}, "ok", "some errors, no growth seen"),
        ({"mediaErrors": [3, 5]}, "watch", "5 media errors (+2 in 1 day)"),
        ({"criticalWarning": 9}, "replace", "NVMe critical warning: few spare blocks, read-only"),
        ({"criticalWarning": 2, "smartPassed": 0}, "replace",
         "SMART status failed; NVMe critical warning: temperature"),
        ({"criticalWarning": 2}, "watch", "NVMe critical warning: temperature"),
        ({"mediaErrors": 0, "percentageUsed": 104}, "watch", "104% of its rated writes used"),
        ({"grownDefects": [56, 56]}, "ok", "some errors, no growth seen"),
        ({"grownDefects": [56, 57]}, "watch", "57 grown defects (+1 in 1 day)"),
        ({"uncorrectedErrors": 1}, "watch", "1 uncorrected error"),
        ({"uncorrectedErrors": [1, 4]}, "replace", "4 uncorrected errors (+3 in 1 day)"),
        ({"smart5": 0, "smart198": 2}, "watch", "2 offline bad sectors"),
        ({"smart5": 0, "smart184": 1}, "watch", "1 end-to-end error"),
        ({"smart5": 0, "smart10": [1, 1]}, "ok", "some errors, no growth seen"),
        ({"smart5": 0, "smart22": [100, 98]}, "watch", "2% of its helium lost"),
        ({"smart5": 0, "smart22": [6553700, 100]}, "ok", "no errors counted"),
        ({"smart5": 0, "smart22": 100, "smart22Normalized": 60}, "watch", "40% of its helium lost"),
        ({"smart5": 0, "errorLogEntries": [2, 3]}, "watch", "3 error log entries (+1 in 1 day)"),
        ({"smart5": 0, "smart194": 56, "temperatureLimit": 55}, "watch", "temperature of 56 °C, with a limit of 55 °C"),
        ({"smart5": 0, "smart194": 64, "temperatureLimit": 70}, "ok", "no errors counted"),
        ({"smart5": 0, "failingAttribute": [3, np.nan], "failingAttributes": [np.nan, 0]}, "ok", "no errors counted"),
        ({"smart5": 0, "failingAttribute": [3, np.nan]}, "watch", "SMART 3 is failing, as read on 1970-01-01"),
        ({"mediaErrors": 0, "availableSpare": 100, "spareThreshold": 99}, "ok", "no errors counted"),
        ({"mediaErrors": 0, "availableSpare": 0, "spareThreshold": 0}, "ok", "no errors counted"),
        ({"smart197": [4, *[np.nan] * 99], "smartPassed": 1}, "watch", "4 pending sectors, as read on 1970-01-01"),
        ({"smart5": [0, 8, *[np.nan] * 99], "smartPassed": 1}, "watch",
         "8 reallocated sectors (+8 in 1 day), as read on 1970-01-02"),
        ({"smart5": [np.nan, 0, 8]}, "watch", "8 reallocated sectors (+8 in 1 day)"),
        ({"smart5": 0, "smartPassed": [0, *[np.nan] * 99]}, "replace", "SMART status failed, as read on 1970-01-01"),
        ({"smart5": 0, "smartPassed": 1, "anyStatusFailed": [1, np.nan]}, "ok", "no errors counted"),
        ({"smartPassed": 1}, "ok", "SMART status passed; no error counters"),
        ({"smart5": np.nan, "smart194": 30, "risk": 0.001}, "unknown", "no error counters and no SMART status"),
    ],
)  # fmt: skip
def test_verdicts_and_reasons(drive, verdict, reason):
    assert verdict_of(**drive) == (verdict, reason)


def test_signs_hold_what_raised_the_verdict_and_every_error_counter():
    drive = {"smart197": 40, "smart188": 2, "smart5": 0, "smartPassed": 0, "percentageUsed": 50}
    assert judged(**drive).signs[0] == {"smart197": 40, "smart188": 2, "smart_status": 1}
    sizes = [judged(risk, smart5=0, smart194=degrees).signs[0] for risk, degrees in ((0.03, 61), (0.05, 64))]
    assert sizes == [{"risk": 1, "temperature": 61}, {"risk": 1, "temperature": 64}]


NAMES = st.sampled_from([*COUNTERS, "smartPassed", "criticalWarning", "smart194", "selfTestPassed"])


@given(st.dictionaries(NAMES, st.lists(st.integers(0, 120), min_size=3, max_size=3), min_size=1), st.integers(1, 60))
def test_readings_without_values_change_no_verdict_or_sign(histories, blank_days):
    before, after = judged(**histories), judged(**{k: v + [np.nan] * blank_days for k, v in histories.items()})
    assert (before.verdict[0], before.signs[0]) == (after.verdict[0], after.signs[0])


def test_the_manual_shows_the_rules():
    page = (ROOT / "docs/verdicts.md").read_text()
    assert re.findall(r"^\| `.* \| (?:yes|no) \|$", page, re.MULTILINE) == [
        f"| `{rule.sign}` | {rule.drives} | {rule.condition} | `{VERDICTS[rule.verdict]}` | {rule.wording} | "
        f"{'yes' if rule.can_grow else 'no'} |"
        for rule in RULES
    ]


@given(st.floats(0, 1), st.integers(1, 365), st.floats(0, 2**40))
def test_a_clean_drive_that_passes_is_never_to_be_replaced(risk, horizon, other):
    clean = dict.fromkeys(COUNTERS, 0)
    verdict, _ = verdict_of(risk, horizon, smartPassed=1, smart1=other, smart9=other, smart194=other, **clean)
    assert verdict in ("ok", "watch")


@pytest.mark.parametrize("share", [0.02, 1])
def test_filling_some_rows_equals_filling_them_all(share):
    random = np.random.default_rng(0)
    entity, day = np.nonzero(random.random((40, 60)) < 0.7)
    values = np.where(random.random(len(day)) < 0.8, np.nan, random.random(len(day))).astype(np.float32)
    timeline = Timeline(entity, day, np.zeros(len(day), bool), {"x": values}, {})
    rows = np.flatnonzero(random.random(len(day)) < share)
    np.testing.assert_array_equal(filled_at(timeline, "x", rows, 5), timeline.filled("x", 5)[rows])
