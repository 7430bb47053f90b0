import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fleet_helpers import add_table, check, days_ago, listed
from helpers import build_from, day, save_predictor, write_csv
from prometheus_client.parser import text_string_to_metric_families

import kgdrive
from kgdrive._common.days import day_number
from kgdrive.forecast.card_scores import score_period
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import new_predictor
from kgdrive.report.ranking import worst_first
from kgdrive.workspace.folder import Workspace


def serials(client, **choice):
    return [drive["serial_number"] for drive in client.get("/api/drives", params=choice).json()["drives"]]


def eventually(check):
    for _ in range(600):
        if check():
            return
        time.sleep(0.1)
    pytest.fail("it never came true")


def test_the_api_gives_what_predict_gives(client, small):
    ranked, fleet = worst_first(kgdrive.predict(workspace=small), 0), client.get("/api/fleet").json()
    drives = client.get("/api/drives", params={"size": 100}).json()["drives"]
    assert [drive["serial_number"] for drive in drives] == ranked["serial_number"].tolist()
    assert [drive["risk"] for drive in drives] == pytest.approx(ranked["risk"].tolist(), rel=1e-4)
    assert fleet["expected_failures"] == pytest.approx(ranked["risk"].sum(), rel=1e-4)
    assert (fleet["day"], fleet["drives"], sum(fleet["verdicts"].values())) == (str(day(19)), 39, 39)
    assert client.get("/api/drive", params={"serial": "D00"}).json()["risk"] == pytest.approx(
        drives[0]["risk"], rel=1e-4
    )
    assert client.get("/api/model").json()["card"]["name"] == fleet["model"] == "starter"


def test_failure_rates_by_model_and_place(client):
    rates = client.get("/api/fleet").json()["failure_rates"]
    figures = {by: [(g["drives"], g["drive_days"], g["failures"], g["afr"]) for g in rates[by]] for by in rates}
    assert figures["model"] == [(36, 730, 1, 0.5), (3, 60, 0, None)]
    assert figures["pod"] == [(19, 390, 1, 365 / 390), (20, 400, 0, 0)]


def test_the_plan_is_that_of_the_command(client, small):
    served, plan = client.get("/api/plan?days=30&budget=2").json(), kgdrive.plan(days=30, budget=2, workspace=small)
    assert (served["total"]["expected"], served["prevented"]) == pytest.approx(
        (plan.total.expected, plan.prevented), rel=1e-3
    )


def test_search_filter_sort_and_paging(client, odd):
    assert serials(client, q="st4000 d3", sort="-serial_number", size=3, page=2) == ["D33", "D32", "D31"]
    assert sorted(serials(client, model=odd[1])) == sorted(odd[0])
    assert serials(client, q=".*") == serials(client, location="host none") == []
    assert serials(client, location="pod 0-7-1", sort="serial_number", q="D0", size=2) == ["D03", "D05"]
    assert (serials(client, q="D01"), serials(client, q="D01", state="any")) == ([], ["D01"])
    assert serials(client, sort="-smart5")[0] == serials(client, verdict="replace")[0] == "D00"


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/drives?sort=rsk", 400, "Did you mean 'risk'"),
        ("/drives?verdict=good", 400, "no verdict 'good'"),
        ("/drives?state=lost", 400, "no state 'lost'"),
        ("/plan?days=0", 400, "from 1 to"),
        ("/drives?page=0", 400, "`page`"),
        ("/drive?serial=none", 404, "'none'"),
        ("/drive?serial=D00&date=soon", 400, "not a date"),
    ],
)
def test_a_bad_request_says_why(client, path, status, message):
    response = client.get(f"/api{path}")
    assert (response.status_code, message in response.json()["error"]) == (status, True), response.text


def test_a_drive_from_before_the_loaded_days_is_explained_all_the_same(start):
    rows = [
        f"{day(n)},{serial},M,0,{n}" for serial, days in (("old", range(5)), ("new", range(500, 531))) for n in days
    ]
    kgdrive.build_kg(write_csv(Path("a.csv"), *rows), workspace="w", index=False)
    client = start("w")
    for serial in ("old", "new"):
        found = client.get("/api/drive", params={"serial": serial}).json()
        assert found["history"]["risk"] == pytest.approx(kgdrive.explain(serial, workspace="w").history.risk, rel=1e-4)


def test_the_metrics_keep_odd_serials(client, odd):
    samples = [s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples]
    assert {*odd[0], odd[1]} < {value for sample in samples for value in sample.labels.values()}


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_metrics(client):
    done = subprocess.run(["promtool", "check", "metrics"], input=client.get("/metrics").content, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_it_starts_empty_serves_through_a_build_and_then_shows_the_new_day(start):
    def newest():
        return client.get("/api/fleet").json().get("day")

    def days_in_the_graph():
        return client.get("/sparql", params={"query": "SELECT DISTINCT ?d { ?r kg:date ?d }", "download": "csv"}).text

    client = start("w")
    assert all("No drives yet" in client.get(path).text for path in ("/", "/query", "/model", "/drive?serial=A"))
    assert client.get("/metrics").status_code == 503
    kgdrive.build_kg(write_csv(Path("1.csv"), "2018-01-01,A,M,0,0"), workspace="w")
    eventually(lambda: newest() == "2018-01-01")
    with ThreadPoolExecutor() as pool:
        build = pool.submit(kgdrive.build_kg, write_csv(Path("2.csv"), "2018-01-02,A,M,0,8"), workspace="w")
        while not build.done():
            assert "2018-01-01" in days_in_the_graph() and client.get("/drive?serial=A").status_code == 200
    assert "2018-01-02" in days_in_the_graph()
    eventually(lambda: newest() == "2018-01-02")


def test_a_model_that_is_saved_meanwhile_takes_over_and_a_score_is_no_percentage(start, fleet, tmp_path):
    client = start(root := build_from(fleet, tmp_path / "w"))
    folder, rule = Workspace(root), new_predictor("counters")
    timeline = FleetHistory.load(folder, folder.manifest()).hard_disks()
    tried = score_period(timeline, rule.risk(timeline), day_number(day(50)), 30)
    save_predictor(folder, folder.manifest(), "rgcn", "counters", rule, timeline, horizon=30, backtest=tried)
    eventually(lambda: client.get("/api/fleet").json()["model"] == "rgcn")
    assert (
        client.get("/api/fleet").json()["expected_failures"] is None and "failures expected" not in client.get("/").text
    )
    assert f"{tried.model.average_precision:.3f}" in client.get("/model").text
    assert "What moves the score" in client.get("/drive", params={"serial": serials(client)[0]}).text


def test_damage_is_shown_and_the_server_recovers(start):
    kgdrive.build_kg(write_csv(Path("1.csv"), "2018-01-01,A,M,0,0"), workspace="w", index=False)
    client, manifest = start("w"), Path("w/kgdrive-manifest.json")
    whole = manifest.read_bytes()
    manifest.write_bytes(whole[:50])
    eventually(lambda: "is damaged" in client.get("/").text)
    assert "serial=A" in client.get("/").text and client.get("/metrics").status_code == 503
    manifest.write_bytes(whole)
    eventually(lambda: client.get("/metrics").status_code == 200)


def test_when_collection_has_stopped_everything_agrees_that_the_drives_are_unknown(start):
    add_table(*((ago, serial, 0, 0, "nas") for ago in (21, 20) for serial in "ABC"))
    kgdrive.record_failure("C", date=days_ago(0))
    client = start("kgdrive-data")
    assert client.get("/api/fleet").json()["verdicts"] == {"replace": 0, "watch": 0, "unknown": 2, "ok": 0}
    assert client.get("/api/drives?state=silent").json()["total"] == 2
    assert 'kgdrive_drives{verdict="unknown"} 2' in client.get("/metrics").text
    assert "The newest reading is 20 days old" in client.get("/").text
    assert '<span class="badge unknown">unknown</span>' in client.get("/drive?serial=A").text
    assert (check()[0], kgdrive.explain("A").verdict, set(listed()["verdict"])) == (3, "unknown", {"unknown"})
    failed = client.get("/drive?serial=C").text
    assert f"failed on {days_ago(0)}" in failed and f"<dd>{days_ago(20)}</dd>" in failed and ">nas</a>" in failed
    assert client.get("/api/fleet").json()["failure_rates"]["host"][0]["failures"] == 1
