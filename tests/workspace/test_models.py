from datetime import date

import pytest

from kgdrive import KgdriveError
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import Card, TrainingData, load_model, model_folder, model_names, save_model

FIRST, LAST = date(2024, 1, 1), date(2024, 3, 1)
DATA = TrainingData(first_day=FIRST, last_day=LAST, drives=1, readings=1, failures=1, mapping="", simulated=False)


def card(kind="rgcn", **fields):
    return Card(name="mine", kind=kind, horizon=30, device="cpu", data=DATA, inputs=[], settings={}, **fields)


@pytest.fixture
def workspace():
    (found := Workspace()).root.mkdir()
    return found


def test_saving_again_deletes_the_old_version_but_not_a_users_files(workspace):
    save_model(workspace, card(), {"weights.bin": b"old", "extra.json": b"{}"})
    (workspace.models / "mine/notes.txt").write_text("precious")
    saved = save_model(workspace, card(), {"weights.bin": b"new"})
    assert load_model(workspace, "mine") == (saved, {"weights.bin": b"new"})
    names = {path.name for path in (workspace.models / "mine").iterdir()}
    assert names == {"card.json", "notes.txt", saved.files["weights.bin"]}
    assert model_names(workspace) == ["mine"]


def test_an_unknown_model_gets_a_suggestion(workspace):
    with pytest.raises(KgdriveError, match="Train one with"):
        load_model(workspace, "mien")
    save_model(workspace, card(), {})
    with pytest.raises(KgdriveError, match="Did you mean 'mine'"):
        load_model(workspace, "mien")


@pytest.mark.parametrize("name", ["", "..", "a/b", "starter"])
def test_some_names_are_refused(workspace, name):
    with pytest.raises(KgdriveError):
        model_folder(workspace, name)


def test_only_the_rules_give_no_probabilities():
    kinds = ["rgcn", "lightgbm", "rule", "counters"]
    assert [card(kind).is_probability for kind in kinds] == [True, True, False, False]


def test_a_model_has_seen_what_its_starting_model_had():
    later = date(2025, 1, 1)
    assert [card(start_knew_until=day).knows_until for day in (None, FIRST, later)] == [LAST, LAST, later]
