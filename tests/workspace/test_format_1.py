"""A workspace and models that format 1 stored open in every later release. Never change the fixture to pass."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from helpers import ROOT, facts_of_format_1, nquads, snapshot

import kgdrive
from kgdrive.workspace.folder import Workspace

FIXTURE = ROOT / "tests/fixtures/format-1"
THEN = json.loads((FIXTURE / "answers.json").read_text())


@pytest.fixture(autouse=True, params=[1, 3], ids=["as stored", "migrated"])
def version(_own_folder, request):
    shutil.copytree(FIXTURE / "workspace", "kgdrive-data")
    if request.param == 3:
        kgdrive.build_kg(again=True, index=False)  # a writer that has nothing else to change
    return request.param


def test_it_holds_what_it_held(version):
    info = json.loads(json.dumps(asdict(kgdrive.info()), default=str))
    assert {key: info[key] for key in THEN["info"]} == THEN["info"]
    assert dict(kgdrive.query("SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p").rows) == THEN["triples"]
    assert Workspace().manifest().format_version == version
    assert snapshot(Path("kgdrive-data/models")) == snapshot(FIXTURE / "workspace/models")


@pytest.mark.parametrize("model", ["rgcn", "lightgbm", "counters"])
def test_its_models_give_the_risks_that_they_gave(model):
    ranking = kgdrive.predict(model=model, device="cpu")
    risks = dict(zip(ranking["serial_number"], ranking["risk"], strict=True))
    assert risks == pytest.approx(THEN["risks"][model], rel=1e-3, nan_ok=True)


def test_it_takes_another_day_and_gives_it_back():
    def parts():
        """Leaves out the table that holds the ontology, which a change brings up to date."""
        workspace = Workspace()
        manifest = workspace.manifest()
        names = [file for name, file in manifest.triple_files().items() if name not in ("facts", "hindsight")]
        return sorted(nquads(map(workspace.table, names)).splitlines()), facts_of_format_1(None)

    before = parts()
    assert kgdrive.build_kg(FIXTURE / "next-day.csv", mapping="default", index=False).days_changed == 1
    assert Workspace().manifest().format_version == 3
    assert kgdrive.info().triples > THEN["info"]["triples"]
    kgdrive.remove(since=kgdrive.info().last_day)
    assert parts() == before
