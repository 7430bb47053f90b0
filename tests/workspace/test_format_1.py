"""A workspace and models that format 1 stored open in every later release. Never change the fixture to pass."""

import json
import shutil
from dataclasses import asdict

import pytest
from helpers import ROOT

import kgdrive

FIXTURE = ROOT / "tests/fixtures/format-1"
THEN = json.loads((FIXTURE / "answers.json").read_text())


@pytest.fixture(autouse=True)
def _a_copy(_own_folder):
    shutil.copytree(FIXTURE / "workspace", "kgdrive-data")


def test_it_holds_what_it_held():
    info = json.loads(json.dumps(asdict(kgdrive.info()), default=str))
    assert {key: info[key] for key in THEN["info"]} == THEN["info"]
    assert dict(kgdrive.query("SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p").rows) == THEN["triples"]


@pytest.mark.parametrize("model", ["rgcn", "lightgbm", "counters"])
def test_its_models_give_the_risks_that_they_gave(model):
    ranking = kgdrive.predict(model=model, device="cpu")
    risks = dict(zip(ranking["serial_number"], ranking["risk"], strict=True))
    assert risks == pytest.approx(THEN["risks"][model], rel=1e-3, nan_ok=True)


def test_it_takes_another_day_and_gives_it_back():
    assert kgdrive.build_kg(FIXTURE / "next-day.csv", index=False).days_changed == 1
    assert kgdrive.info().triples > THEN["info"]["triples"]
    kgdrive.remove(since=kgdrive.info().last_day)
    assert kgdrive.info().triples == THEN["info"]["triples"]
