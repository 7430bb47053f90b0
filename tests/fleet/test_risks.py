"""Kept risks equal fresh ones. The fleet is simulated, with gaps, blanks, mirrors and rooms, and blocks are short."""

import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, build_from, day, save_predictor

import kgdrive
from kgdrive._common.days import day_date
from kgdrive.fleet import blocks, risks
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import load_predictor
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.workspace.folder import Workspace

DRIVES, STORED_DAYS, ALL_DAYS = 40, 70, 90
SERIALS = [f"SIM{number:05}" for number in range(DRIVES)]
SHORT_MEMORY = {"reach_days": 6, "bridge_days": 9, "fill_days": 3, "neighbour_reach_days": 10, "epochs": 1}
MIRRORS = """
prefixes: {kg: "https://w3id.org/kgdrive#", id: "https://w3id.org/kgdrive/"}
mappings:
  drive:
    sources: [[pairs.csv~csv]]
    s: id:drive/$(serial_number)
    po: [[kg:mirror, id:drive/$(partner)~iri]]
"""


def simulated_readings():
    random, shape = np.random.default_rng(0), (ALL_DAYS, DRIVES)
    days, drives = np.indices(shape)
    first = np.where(random.random(DRIVES) < 0.3, random.integers(ALL_DAYS, size=DRIVES), 0)
    last, away = first + random.integers(20, 200, DRIVES), random.integers(ALL_DAYS, size=DRIVES)
    is_away = (days >= away) & (days < away + random.integers(15, size=DRIVES))
    rooms = np.where(random.random(shape) < 0.1, 3, (drives + days // 40) % 3)
    columns = {
        "date": np.vectorize(lambda number: day(int(number)))(days),
        "serial_number": np.array(SERIALS)[drives],
        "model": np.full(shape, "SIMULATED 8TB"),
        "failure": (days == last).astype(int),
        "datacenter": np.array(["a", "b", "c", None])[rooms],
    }
    for number, rate in ((5, 0.05), (197, 0.01), (194, 1)):
        counts = np.cumsum(random.poisson(rate, shape), axis=0) % 50
        columns[f"smart_{number}_raw"] = np.where(random.random(shape) < 0.15, np.nan, counts)
    is_read = (days >= first) & (days <= last) & ((~is_away & (random.random(shape) < 0.9)) | (days == last))
    return pd.DataFrame({name: column[is_read] for name, column in columns.items()})


READINGS = simulated_readings()


def add_contexts(root, random, last):
    """Pairs the drives anew, and gives each room a humidity on some days up to `last`."""
    Path("mirrors.yml").write_text(MIRRORS)
    pairs = pd.DataFrame({"serial_number": SERIALS, "partner": np.roll(SERIALS, random.integers(1, 9))})
    days = [day(int(number)) for number in np.unique(random.integers(last + 1, size=9))]
    climate = pd.DataFrame([(each, room, random.integers(20, 80), 22) for each in days for room in "abc"])
    climate.columns = ["date", "room", "humidity", "temperature"]
    tables = {"pairs.csv": pairs, "climate.csv": climate}
    kgdrive.build_kg(context=["mirrors.yml", "climate"], tables=tables, index=False, workspace=root)


def train(root, **changes):
    workspace = Workspace(root)
    disks = FleetHistory.load(workspace, workspace.manifest()).hard_disks()
    predictor = RGCNPredictor(QUICK.model_copy(update=SHORT_MEMORY | changes))
    predictor.fit(disks, date.max)
    return save_predictor(workspace, workspace.manifest(), "rgcn", "rgcn", predictor, disks, horizon=30)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("risks")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        root = build_from(READINGS[READINGS["date"] < day(STORED_DAYS)], folder / "workspace")
        add_contexts(root, np.random.default_rng(0), STORED_DAYS - 1)
    card = train(root)
    assert {"datacenter", "drive/mirror"} <= set(card.neighbours) and "datacenter/humidity" in card.inputs
    return root


@pytest.fixture
def root(stored, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_READINGS", 150)
    monkeypatch.setattr(blocks, "_READINGS_AT_ONCE", 900)
    monkeypatch.setattr(risks, "_ROWS_AT_ONCE", 400)
    return shutil.copytree(stored, Path("kgdrive-data"))


def last_day(root):
    return (max(Workspace(root).manifest().days) - day(0)).days


def some_reading(root, random):
    """A stored reading of the last two weeks."""
    recent = kgdrive.predict(since=day(last_day(root) - 14), workspace=root)
    row = recent.iloc[random.integers(len(recent))]
    return row["serial_number"], row["date"].date()


def add_days(root, random):
    first = last_day(root) + random.integers(1, 3)
    kgdrive.build_kg(READINGS[READINGS["date"].between(day(int(first)), day(int(first) + 1))], index=False)


def correct(root, random):
    serial, when = some_reading(root, random)
    row = READINGS.iloc[:1].assign(date=when, serial_number=serial, smart_5_raw=random.integers(100, 900))
    kgdrive.build_kg(row, index=False)


def add_drive(root, random):
    """Its serial number sorts second, so that the positions of the other drives shift."""
    rows = READINGS[(READINGS["serial_number"] == SERIALS[1]) & (READINGS["date"] <= day(last_day(root)))]
    kgdrive.build_kg(
        rows.tail(random.integers(1, 4)).assign(serial_number=f"{SERIALS[0]}{random.integers(99)}"), index=False
    )


def remove_reading(root, random):
    serial, when = some_reading(root, random)
    kgdrive.remove(drive=serial, since=when, until=when)


def remove_drive(root, random):
    kgdrive.remove(drive=some_reading(root, random)[0])


def remove_last_day(root, random):
    kgdrive.remove(since=day(last_day(root)))


def record_failure(root, random):
    drives = kgdrive.predict().sort_values("date")
    serial = drives["serial_number"].iloc[random.integers(3)]
    kgdrive.record_failure(serial, date=max(day(last_day(root) - 1), drives["date"].iloc[2].date()))


def change_contexts(root, random):
    add_contexts(root, random, last_day(root))


def change_model(root, random):
    train(root, seed=int(random.integers(99)), lags=(1, 3), layers=3)


def change_rules(root, random):
    kgdrive.infer(drop=bool(Workspace(root).manifest().derived.rules))


def acknowledge(root, random):
    kgdrive.acknowledge(kgdrive.predict()["serial_number"].iloc[0])


CHANGES = [correct, add_drive, remove_reading, remove_drive, remove_last_day, record_failure, change_contexts]
CHANGES += [change_model, change_rules, acknowledge, add_days, add_days]


def from_the_whole_history(root):
    """Each reading's risk, with no cache, no blocks and no spans."""
    workspace = Workspace(root)
    fleet = FleetHistory.load(workspace, workspace.manifest())
    serials, days = fleet.names(fleet.serials, fleet.hard_disk_rows).to_pylist(), fleet.hard_disks().day
    risk = load_predictor(workspace, None)[1].risk(fleet.hard_disks())
    return dict(zip(zip(serials, map(day_date, days), strict=True), risk, strict=True))


@pytest.mark.parametrize("seed", range(2))
def test_kept_risks_equal_fresh_ones_after_any_changes(root, seed):
    random = np.random.default_rng(seed)
    for change in random.permutation(CHANGES):
        since = day(last_day(root) - 3)
        kgdrive.predict(), kgdrive.predict(since=since)
        change(root, random)
        kept, readings, expected = kgdrive.predict(), kgdrive.predict(since=since), from_the_whole_history(root)
        for ranked in (kept, readings):
            keys = zip(ranked["serial_number"], ranked["date"].dt.date, strict=True)
            assert ranked["risk"].tolist() == [expected[key] for key in keys], change.__name__
        shutil.rmtree("fresh", ignore_errors=True)
        fresh = kgdrive.predict(workspace=shutil.copytree(root, "fresh", ignore=shutil.ignore_patterns("cache")))
        pd.testing.assert_frame_equal(kept, fresh, check_exact=True)
        assert kept.attrs == fresh.attrs, change.__name__


def test_a_new_day_reads_and_scores_only_itself(root, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_READINGS", 1)
    kgdrive.predict(since=day(0)), kgdrive.predict()
    new = READINGS[READINGS["date"] == day(STORED_DAYS)]
    kgdrive.build_kg(new, index=False)
    days, scored = set(), []
    rows_by_day, triple_tables, risk = Workspace.rows_by_day, Workspace.triple_tables, RGCNPredictor.risk

    def noting_rows(self, manifest, wanted, columns):
        days.update(wanted := list(wanted))
        return rows_by_day(self, manifest, wanted, columns)

    def noting_triples(self, manifest, first, last):
        days.update((first, last))
        return triple_tables(self, manifest, first, last)

    def noting_risk(self, timeline, since):
        scored.append(np.isfinite(found := risk(self, timeline, since)).sum())
        return found

    monkeypatch.setattr(Workspace, "rows_by_day", noting_rows)
    monkeypatch.setattr(Workspace, "triple_tables", noting_triples)
    monkeypatch.setattr(RGCNPredictor, "risk", noting_risk)
    assert len(kgdrive.predict(since=day(STORED_DAYS))) == sum(scored) == len(new) and days == {day(STORED_DAYS)}


def test_the_days_of_a_long_absence_are_not_read_even_after_a_shorter_one(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_READINGS", 1)
    present = {"STEADY": range(170), "AWAY": [*range(9), 150, 151, *range(162, 170)]}
    rows = [(day(number), serial, 40 * (number > 9)) for serial, numbers in present.items() for number in numbers]
    rows = pd.DataFrame(rows, columns=["date", "serial_number", "smart_5_raw"]).assign(model="SIMULATED 8TB", failure=0)
    kgdrive.build_kg(rows[rows["date"] < day(169)], index=False), kgdrive.predict()
    kgdrive.build_kg(rows[rows["date"] == day(169)], index=False)
    read, rows_of = set(), blocks.DayBlocks.rows
    monkeypatch.setattr(blocks.DayBlocks, "rows", lambda self, n, first: read.add(n) or rows_of(self, n, first))
    kgdrive.predict()
    assert 8 in read and read.isdisjoint(range(9, 60))  # The other drive is read back to about day 70.


def test_the_list_is_read_again_without_the_history_or_the_model(root, monkeypatch):
    first = kgdrive.predict()
    monkeypatch.delattr(blocks.DayBlocks, "rows")
    monkeypatch.delattr(RGCNPredictor, "risk")
    monkeypatch.delattr(Workspace, "triple_tables")
    pd.testing.assert_frame_equal(kgdrive.predict(), first)


def test_a_workspace_that_cannot_be_written_gives_the_same(root):
    expected = kgdrive.predict(), kgdrive.explain(SERIALS[1])
    shutil.rmtree(root / "cache")
    (root / "cache").touch()  # Unlike a missing permission, this stops root too.
    assert kgdrive.predict().equals(expected[0]) and kgdrive.explain(SERIALS[1]) == expected[1]


def test_what_a_mapping_observes_on_one_day_holds_on_the_next(stored, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_READINGS", 150)
    monkeypatch.setattr(blocks, "_READINGS_AT_ONCE", 150)
    monkeypatch.setattr(blocks, "_READINGS_PER_DRIVE", 1)
    observation = """
  climate:
    sources: readings
    s: id:climate/$(datacenter)/$(date)
    po: [[sosa:hasFeatureOfInterest, id:datacenter/$(datacenter)~iri], [kg:humidity, $(humidity), xsd:double]]
"""
    Path("own.yml").write_text(Workspace(stored).manifest().mapping.text + observation)
    rows = READINGS.assign(humidity=np.where(READINGS["date"] == day(0), 70, np.nan))
    root = build_from(rows, Path("w"), mapping="own.yml")
    shutil.copytree(stored / "models", root / "models")
    ranked, expected = kgdrive.predict(since=day(ALL_DAYS - 1), workspace=root), from_the_whole_history(root)
    assert ranked["risk"].tolist() == [expected[serial, day(ALL_DAYS - 1)] for serial in ranked["serial_number"]]


def test_scoring_and_explaining_load_no_torch(root):
    code = f"import kgdrive, sys; kgdrive.predict(); kgdrive.explain({SERIALS[1]!r}); print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
