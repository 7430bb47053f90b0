"""A model that format 2 stored gives the same risks in every later release. Never change the fixture to pass."""

import json
import shutil

import pytest
from helpers import ROOT

import kgdrive

FIXTURE = ROOT / "tests/fixtures/models-2"


def test_they_give_the_risks_that_they_gave():
    kgdrive.build_kg(FIXTURE / "readings.parquet", index=False)
    shutil.copytree(FIXTURE / "models", "kgdrive-data/models")
    for name, then in json.loads((FIXTURE / "risks.json").read_text()).items():
        now = kgdrive.predict(model=name).set_index("serial_number")["risk"]
        assert now.to_dict() == pytest.approx(then, rel=1e-3)
