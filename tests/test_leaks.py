"""The rules of time, end to end, with places, context, rules and stored risks all on."""

import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, ROOT, build_from, day, save_predictor, simulated_frame, snapshot

import kgdrive
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import new_predictor
from kgdrive.forecast.rgcn import settings
from kgdrive.forecast.train import train_rgcn
from kgdrive.workspace.folder import Workspace

CUT, DAYS = day(39), 48
MODELS = ("rgcn", "lightgbm")

RULES = {
    "damp": """# Days before: 0
        CONSTRUCT { ?r kg:sign kg:Damp } WHERE { ?r kg:datacenter ?room ; kg:date ?day ; kg:smart194 ?degrees .
        ?o sosa:hasFeatureOfInterest ?room ; kg:date ?day ; kg:humidity ?h FILTER (?h > 50 && ?degrees > 36) }""",
    "marked": "CONSTRUCT { ?d kg:mark kg:Marked } WHERE { ?r kg:drive ?d ; kg:smart197 ?n FILTER (?n > 0) }",
    # These would all give a label or a later day away, if their stores held them.
    "status": "# Days before: 0\nCONSTRUCT { ?r kg:sign kg:Leak } WHERE { ?r ?any kg:Failed }",
    "later": """# Days before: 3
        CONSTRUCT { ?r kg:sign kg:Leak } WHERE { ?r kg:drive ?d ; kg:date ?day .
        ?next kg:drive ?d ; kg:date ?then ; kg:smart187 ?n FILTER (?then > ?day && ?n > 0) }""",
    "risk": """# Days before: 0
        CONSTRUCT { ?r kg:sign kg:Leak } WHERE { ?prediction prov:wasDerivedFrom ?r }""",
    "doomed": """CONSTRUCT { ?r kg:sign kg:Leak . ?d kg:mark kg:Leak }
        WHERE { ?r kg:drive ?d . ?last kg:drive ?d ; kg:status kg:Failed }""",
}


def add_climate(root, days, humidity):
    folder = root.with_name(f"{root.name}-climate")
    folder.mkdir(exist_ok=True)
    rows = [f"{day(n)},room{room},{humidity(n, room)},20" for n in days for room in range(3)]
    (folder / "climate.csv").write_text("\n".join(["date,room,humidity,temperature", *rows]))
    kgdrive.build_kg(context=shutil.copy(ROOT / "mappings/context/climate.yml", folder), index=False, workspace=root)


def train(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settings, "Settings", partial(settings.Settings, **QUICK.model_dump(exclude_unset=True)))
        card = train_rgcn(until=CUT, device="cpu", workspace=root)
    assert {"sign", "drive/mark"} <= set(card.inputs) and any("humidity" in name for name in card.inputs)
    workspace, trees = Workspace(root), new_predictor("lightgbm")
    timeline = FleetHistory.load(workspace, workspace.manifest(), last=CUT).hard_disks()
    trees.fit(timeline, CUT)
    save_predictor(workspace, workspace.manifest(), "lightgbm", "lightgbm", trees, timeline, horizon=30)


def risks(root, model):
    ranked = kgdrive.predict(model=model, since=day(30), device="cpu", workspace=root)
    return ranked[ranked["date"] <= pd.Timestamp(CUT)].set_index(["date", "serial_number"])["risk"].sort_index()


@pytest.fixture(scope="module")
def frame():
    fleet = simulated_frame(drives=2000, days=DAYS)
    number = fleet["serial_number"].str[3:].astype(int)
    moved = (fleet["date"] > CUT) & (number % 5 == 0)
    return fleet.assign(
        datacenter="room" + ((number + moved) % 3).astype(str), cluster_id=0, vault_id=1, pod_id=number % 20 + moved
    )


@pytest.fixture(scope="module")
def blind(frame, tmp_path_factory):
    """A workspace that ends on the day of the cut, with models trained on it."""
    folder = tmp_path_factory.mktemp("leaks")
    root = build_from(frame[frame["date"] <= CUT], folder / "blind")
    add_climate(root, range(40), lambda n, room: 40 + (7 * n + 11 * room) % 23)
    for name, text in RULES.items():
        (folder / f"{name}.rq").write_text(text)
    kgdrive.infer(folder, "five-counters", "growing-pending", workspace=root)
    train(root)
    return root


@pytest.fixture(scope="module")
def seeing(frame, blind):
    """The same, with later days, later context and stored risks. Its rules were run anew, with all of those there."""
    root = shutil.copytree(blind, blind.with_name("seeing"))
    kgdrive.infer(drop=True, workspace=root)
    build_from(frame[frame["date"] > CUT], root)
    add_climate(root, range(DAYS), lambda n, room: 40 + (7 * n + 11 * room) % 23 if day(n) <= CUT else 99)
    kgdrive.predict(model="lightgbm", since=day(30), store=True, workspace=root)
    found = kgdrive.infer(blind.parent, "five-counters", "growing-pending", workspace=root)
    assert {rule.name for rule in found if not rule.triples} == {"status", "later", "risk"}
    assert {rule.name for rule in found if not rule.feeds_models} == {"doomed"}
    assert len(Workspace(root).manifest().derived.risks) == DAYS - 30
    return root


def test_later_days_later_context_and_stored_risks_change_no_risk(blind, seeing):
    for model in MODELS:
        before = risks(blind, model)
        assert before.nunique() > 20
        pd.testing.assert_series_equal(risks(seeing, model), before, rtol=1e-5)


def test_until_gives_the_same_models(blind, seeing, tmp_path):
    root = shutil.copytree(seeing, tmp_path / "w", ignore=shutil.ignore_patterns("models"))
    train(root)
    assert snapshot(root / "models") == snapshot(blind / "models")


def test_no_input_comes_of_a_status_or_a_stored_risk(frame, seeing, tmp_path):
    root = shutil.copytree(seeing, tmp_path / "w")
    build_from(frame[frame["date"] == day(DAYS - 3)].iloc[::7].assign(failure=1), root)
    kgdrive.infer(drop_risks=True, workspace=root)
    one, other = (FleetHistory.load(Workspace(w), Workspace(w).manifest()).hard_disks() for w in (seeing, root))
    assert other.failed.sum() > one.failed.sum() + 200
    np.testing.assert_equal(one.values, other.values)
    np.testing.assert_equal(*({name: vars(link) for name, link in t.links.items()} for t in (one, other)))
    assert not [node for link in one.links.values() for node in link.names if node.endswith("Leak")]
