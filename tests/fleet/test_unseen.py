import json

from helpers import HEADER, write_csv

import kgdrive
from kgdrive.forecast.predictors import STARTER_FOLDER
from kgdrive.report.ranking import describe_ranking
from kgdrive.workspace.models import Card

DRIVES = {
    "seen": ("ST4000DM000", 4000787030016),
    "large": ("TOSHIBA MG07ACA14TA", 14000519643136),
    "both": ("Maxtor 6L250S0", 251000193024),
    "unstated": ("ST8000DM002", ""),
    "flash": ("Micron 5300", 480103981056),
}


def starter_card():
    return Card.model_validate_json((STARTER_FOLDER / "card.json").read_text())


def test_a_make_or_size_that_is_new_to_the_model_is_named(tmp_path):
    rows = (f"2025-01-01,{serial},{model},0,0,{capacity}" for serial, (model, capacity) in DRIVES.items())
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", *rows, header=HEADER + ",capacity_bytes"), index=False)
    ranked = kgdrive.predict()
    assert ranked.set_index("serial_number")["unseen"].dropna().to_dict() == {
        "large": "14 TB",
        "both": "Maxtor, 251 GB",
    }
    assert all(trait in ranked.attrs["notes"][-1] for trait in ("14 TB", "Maxtor", "251 GB"))
    printed = describe_ranking(ranked, 0, by_reading=False)
    assert "Maxtor 6L250S0 *" in printed
    assert "ST4000DM000 *" not in printed

    new, tested, *_ = kgdrive.explain("large").notes
    toshiba = starter_card().later_failures.makes["Toshiba"]
    assert "this make or size (14 TB)" in new
    assert f"Of {toshiba.drives} Toshiba drives" in tested
    assert f"{toshiba.listed / toshiba.drives:.0%} were listed" in tested
    assert not [note for note in kgdrive.explain("seen").notes if "make or size" in note]


def test_a_trained_model_has_seen_its_own_fleet(trained, fleet):
    data = json.loads((trained / "models/rgcn/card.json").read_text())["data"]
    assert (data["makes"], data["capacities"]) == (["unknown make"], sorted(set(fleet["capacity_bytes"])))
    assert "unseen" not in kgdrive.predict(workspace=trained)


def test_the_starter_models_card_shows_that_it_serves_later_drives():
    card = starter_card()
    failed, healthy = card.later_failures.total, card.later_healthy.total
    assert failed.listed / failed.drives >= 0.7
    assert healthy.listed / healthy.drives <= 0.03
