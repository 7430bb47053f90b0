import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import build_from, day, save_predictor, timeline_of
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app
from kgdrive.fleet import similar
from kgdrive.fleet.explain import explain_drive
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.occlusion import weigh_facts
from kgdrive.forecast.predictors import SavedModel, load_predictor, make_card, new_predictor
from kgdrive.graph.features import ChosenInputs
from kgdrive.report.explanation import similar_section
from kgdrive.tabular.counters import CounterSum
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import save_model

ODD = '<script>"$x$\x1b'


@pytest.fixture(scope="module")
def root(fleet, tmp_path_factory):
    """`fleet`, with the sum of counters, and trees that also read each drive's peers."""
    workspace = Workspace(build_from(fleet, tmp_path_factory.mktemp("explain") / "workspace"))
    manifest = workspace.manifest()
    disks = FleetHistory.load(workspace, manifest).hard_disks()
    for kind in ("lightgbm", "counters"):
        predictor = new_predictor(kind, peers=True)
        predictor.fit(disks, day(99))
        save_predictor(workspace, manifest, kind, kind, predictor, disks, horizon=30)
    return workspace.root


@pytest.fixture(scope="module")
def worst(root):
    return kgdrive.predict(workspace=root).iloc[0]


class Known(CounterSum):
    """The sum of counters, plus 1 for the last drive model and a tenth of the week's growth in pending sectors."""

    memory_days = 7
    reads = ("smart5", "smart197", "smart194")
    inputs = ChosenInputs(values=[], links={"model": ["A", "B"]})

    def risk(self, timeline, since=None):
        pending, link = timeline.values["smart197"], timeline.links["model"]
        growth = pending - pending[timeline.oldest_within(np.arange(len(timeline)), 7)]
        marked = np.bincount(link.rows[link.codes == len(link.names) - 1], minlength=len(timeline))
        return super().risk(timeline) + growth / 10 + marked


def test_each_facts_effect_is_what_a_known_formula_gives():
    frame = pd.DataFrame({"date": [day(0), day(7)], "smart_197_raw": [2, 12], "smart_5_raw": 3, "smart_194_raw": 40})
    drives = [frame.assign(serial_number=name, model=name, failure=0) for name in "AB"]
    disks, predictor = timeline_of(pd.concat(drives)), Known(["smart5", "smart197"])
    manifest = Manifest(mapping=None, days={}, facts=None, sources=[], simulated=True)
    card = make_card(manifest, "m", "counters", predictor, disks, 30)
    plain, marked = weigh_facts(card, predictor, disks, np.array([1, 3]))
    effects = {"smart197": math.log(13) + 1, "smart5": math.log(4), "model": 1, "smart194": 0}
    assert [fact.input for fact in marked] == list(effects)
    assert {fact.input: fact.effect for fact in marked} == pytest.approx(effects)
    assert {fact.input: fact.effect for fact in plain} == pytest.approx(effects | {"model": 0})
    assert marked[0].text == "12 pending sectors, up 10 in 7 days"
    assert marked[0].risk_if_steady == pytest.approx(math.log(13) + math.log(4) + 1)
    assert [(triple.date, triple.object) for triple in marked[0].triples] == [(str(day(7)), 12), (str(day(0)), 2)]


def test_one_drive_read_alone_is_explained_as_in_the_whole_fleet(root, worst, monkeypatch):
    monkeypatch.setattr(similar, "_MAX_READINGS", 10_000)
    found, workspace = kgdrive.explain(worst["serial_number"], workspace=root), Workspace(root)
    whole = ScoredFleet.load(workspace, workspace.manifest(), history_days=10**6)
    assert found == explain_drive(whole, worst["serial_number"])
    assert [found.risk, found.verdict, found.reason] == worst[["risk", "verdict", "reason"]].tolist()
    assert found.facts[0].effect > found.risk / 4 and found.history.risk[-1] == found.risk


def test_a_drive_keeps_its_peers_when_it_is_explained(root):
    workspace = Workspace(root)
    card, predictor = load_predictor(workspace, "lightgbm")
    fleet = FleetHistory.load(workspace, workspace.manifest())
    risk = predictor.risk(fleet.hard_disks(), day(99))
    for row in np.argsort(-risk)[[0, 300]]:
        found = kgdrive.explain(fleet.names(fleet.serials, row[None])[0].as_py(), model="lightgbm", workspace=root)
        assert found.risk == risk[row] and found.notes == []
        assert any(found.history.values["peers/drive/model"]) and "peers/drive/model" in card.inputs


def test_an_earlier_day_is_explained_with_nothing_that_came_later(fleet, root):
    serial = fleet[(fleet["failure"] == 1) & (fleet["date"] > day(70)) & (fleet["smart_197_raw"] > 0)].iloc[0][
        "serial_number"
    ]
    found = kgdrive.explain(serial, date=day(70), workspace=root)
    then = kgdrive.explain(serial, workspace=build_from(fleet[fleet["date"] <= day(70)], Path("w")))
    assert found == then.model_copy(update={"notices": []})  # Only an unasked day comes with a notice.
    assert found.failed_on is None and kgdrive.explain(serial, workspace=root).failed_on > day(70)


def test_drives_without_errors_are_not_offered_as_a_guide_for_one_with_errors():
    rows = [(day(n), serial, "M", 0, 200 * (serial == "A" and n > 35)) for serial in "ABC" for n in range(40)]
    rows = pd.DataFrame(rows, columns=["date", "serial_number", "model", "failure", "smart_197_raw"])
    root = build_from(rows, Path("w"))
    sick, healthy = (similar_section(kgdrive.explain(serial, workspace=root))[1][0] for serial in "AB")
    assert "But 2 of them had no errors" in sick and healthy.endswith("0 failed within 30 days.")


def test_similar_drives_are_alike_and_their_fates_are_true(fleet, root, worst):
    found = kgdrive.explain(worst["serial_number"], workspace=root).similar
    assert len({other.serial_number for other in found} - {worst["serial_number"]}) == 8
    for other in found:
        history = fleet[fleet["serial_number"] == other.serial_number].set_index("date")
        end = "failed" if history["failure"].any() else "working" if history.index.max() == day(99) else "left"
        assert (other.outcome, other.days) == (end, (history.index.max() - other.date).days)
        assert other.counters["smart197"] == history.loc[other.date, "smart_197_raw"]
        assert other.date <= day(69) and sum(other.counters.values()) > 0
    assert "failed" in {other.outcome for other in found}


def test_trees_give_shap_values_and_a_rule_gives_scores(root, worst):
    def printed(*arguments):
        return CliRunner().invoke(app, [*arguments, "-w", str(root)], catch_exceptions=False).stdout

    facts = json.loads(printed("explain", worst["serial_number"], "--model", "lightgbm", "--json"))["facts"]
    shares = [fact["shap"] for fact in facts]
    assert shares == sorted(shares, reverse=True) and shares[0] > 0 and facts[0]["effect"] > 0
    assert "SHAP" in printed("explain", worst["serial_number"], "--model", "lightgbm")
    for text in (
        printed("explain", worst["serial_number"], "--model", "counters"),
        printed("predict", "--model", "counters"),
    ):
        assert "score" in text and "%" not in text and "Expected" not in text
    with pytest.raises(kgdrive.KgdriveError, match="gives scores"):
        kgdrive.predict(model="counters", store=True, workspace=root)


def test_the_page_has_pictures_and_the_rules_that_fired_and_keeps_text_as_text():
    frame = pd.DataFrame({"date": [day(0), day(3)], "smart_197_raw": [0, 40], "failure": 0})
    build_from(frame.assign(serial_number=ODD, model=ODD), Path("kgdrive-data"))
    assert "None have been run" in CliRunner().invoke(app, ["explain", ODD]).stdout
    kgdrive.infer()
    done = CliRunner().invoke(app, ["explain", ODD, "-o", "page.html"], catch_exceptions=False)
    page = Path("page.html").read_text()
    assert page.count("<svg") == 2 and "<script" not in page and "\x1b" not in done.stdout
    for text in (page, done.stdout):
        assert "40 pending sectors, up 40 in 3 days" in text and "kg:smart197 40" in text
    fired = kgdrive.explain(ODD).rules
    assert any("pending" in rule for rule in fired) and not kgdrive.explain(ODD, date=day(0)).rules


def test_stored_risks_can_be_queried_and_change_no_risk(fleet):
    root = build_from(fleet[(fleet["date"] > day(96)) & (fleet["serial_number"] < "SIM00050")], Path("w"))
    ranked = kgdrive.predict(store=True, workspace=root)
    ((number, total),) = kgdrive.query("SELECT (COUNT(*) AS ?n) (SUM(?r) AS ?t) { ?p kg:risk ?r }", workspace=root).rows
    assert (number, total) == (len(ranked), pytest.approx(ranked["risk"].sum()))
    pd.testing.assert_frame_equal(kgdrive.predict(workspace=root), ranked)


def test_an_unknown_drive_or_day_is_named(root):
    with pytest.raises(kgdrive.KgdriveError, match="serial number 'nobody'"):
        kgdrive.explain("nobody", workspace=root)
    with pytest.raises(kgdrive.KgdriveError, match="no reading up to 2001-01-01"):
        kgdrive.explain("SIM00001", date="2001-01-01", workspace=root)


def test_a_risk_that_no_counter_accounts_for_is_put_down_to_its_cause(monkeypatch):
    class Hot(CounterSum):
        def risk(self, timeline, since=None):
            return np.where(timeline.values["smart194"] > 50, 0.5, 0.001)

    frame = pd.DataFrame({"serial_number": list("ABC"), "smart_194_raw": [30, 58, 31], "smart_5_raw": 0, "failure": 0})
    workspace = Workspace(build_from(frame.assign(date=day(0)), Path("w")))
    manifest, predictor = workspace.manifest(), Hot(["smart5", "smart194"])
    drives = FleetHistory.load(workspace, manifest)
    card = make_card(manifest, "hot", "rgcn", predictor, drives.hard_disks(), 30)
    card.profile["smart194"] = [30] * len(card.QUANTILES)
    save_model(workspace, card, {})
    monkeypatch.setattr(SavedModel, "predictor", predictor)
    first = kgdrive.predict(model="hot", workspace=workspace.root).iloc[0]
    assert first[["serial_number", "verdict"]].tolist() == ["B", "watch"]
    assert first["reason"] == "no errors of its own, but drives like it fail often (temperature 58)"


@pytest.mark.parametrize(
    ("column", "usual", "fragile", "fact", "ending"),
    [
        ("capacity_bytes", 4 * 10**12, 3 * 10**12, "drive/capacity", ""),
        ("model", "A", "B", "drive/model", " (model B)"),
    ],
)
def test_a_fact_that_never_changes_is_no_reason_by_itself(column, usual, fragile, fact, ending):
    """Only drives of one size, or one model, fail. None has any error, so the trees have nothing else to learn."""
    rows = [
        {"date": day(n), "serial_number": f"D{drive}", "model": "A", "smart_5_raw": 0, "failure": int(n == 20 + drive)}
        | {column: fragile if drive < 60 else usual}
        for drive in range(200)
        for n in range(min(21 + drive, 70))
    ]
    workspace = Workspace(build_from(pd.DataFrame(rows), Path("w")))
    disks, predictor = FleetHistory.load(workspace, workspace.manifest()).hard_disks(), new_predictor("lightgbm")
    predictor.fit(disks, day(69))
    save_predictor(workspace, workspace.manifest(), "trees", "lightgbm", predictor, disks, horizon=30)
    result = kgdrive.explain("D59", model="trees", workspace="w")
    assert result.facts[0].input == fact and result.facts[0].effect > 0
    assert (result.verdict, result.reason) == ("watch", f"no errors of its own, but drives like it fail often{ending}")


def test_a_count_that_fell_back_to_0_is_named_as_a_past_one():
    counts = [0, 0, 700, 0, 0, 0, 0, 0]
    frame = pd.DataFrame({"date": [day(n) for n in range(8)], "smart_5_raw": counts, "smart_197_raw": counts})
    workspace = build_from(frame.assign(serial_number="A", model="TOSHIBA MG07ACA14TA", failure=0), Path("w"))
    assert kgdrive.predict(workspace=workspace)["reason"][0].startswith("no errors now, but it had ")
