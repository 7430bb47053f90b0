import json
from pathlib import Path

import pytest
from helpers import HEADER, build_from, day, write_csv

import kgdrive
from kgdrive import KgdriveError, build_kg
from kgdrive.workspace.context_leaks import stored_leaks
from kgdrive.workspace.folder import Workspace

SERIALS = [f"D{number}" for number in range(60)]
DOOMED = SERIALS[:4]
DIRECT = "m: {sources: [[list.csv~csv]], s: id:drive/$(serial), po: [[kg:note, $(note)]]}"


def add_list(notes, maps=DIRECT, *files):
    write_csv(Path("list.csv"), *(f"{serial},{note}" for serial, note in notes.items()), header="serial,note")
    prefixes = "prefixes: {kg: 'https://w3id.org/kgdrive#', id: 'https://w3id.org/kgdrive/'}"
    Path("list.yml").write_text(f"{prefixes}\nmappings:\n  {maps}\n")
    build_kg(*files, context="list.yml", index=False)


def readings(number, failed=()):
    return write_csv(
        Path(f"{number}.csv"), *(f"{day(number)},{s},M,{int(s in failed)},0" for s in SERIALS), header=HEADER
    )


def leaks():
    return [leak.outcome for leak in stored_leaks(Workspace(), Workspace().manifest())]


@pytest.mark.parametrize(
    "maps",
    [
        DIRECT,
        "m: {sources: [[list.csv~csv]], s: id:x/$(serial), po: [[sosa:hasFeatureOfInterest, id:drive/$(serial)~iri], "
        "[kg:note, $(note)]]}",
        "m: {sources: [[list.csv~csv]], s: id:list/$(note), po: [[kg:holds, id:drive/$(serial)~iri]]}",
        "m: {sources: [[list.csv~csv]], s: id:drive/$(serial), po: [[kg:ticket, id:x/$(serial)~iri]]}\n"
        "  n: {sources: [[list.csv~csv]], s: id:x/$(serial), po: [[kg:note, $(note)]]}",
    ],
    ids=["the drive", "an observation", "a list", "a ticket"],
)
def test_a_list_of_a_few_failed_drives_is_refused_however_it_is_mapped(maps):
    build_kg(readings(0), readings(1, DOOMED), index=False)
    with pytest.raises(KgdriveError, match="gives away which drives failed"):
        add_list({serial: "returned" if serial in DOOMED else "fine" for serial in SERIALS}, maps)
    add_list({serial: f"rack{number % 20}" for number, serial in enumerate(SERIALS)}, maps)
    assert leaks() == []


@pytest.mark.parametrize("by_hand", [False, True], ids=["flagged", "recorded"])
def test_failures_that_come_after_the_list_are_stored_and_stop_training(by_hand, caplog):
    notes = dict.fromkeys(DOOMED, "returned")
    add_list(notes, DIRECT, readings(0))
    for serial in DOOMED if by_hand else []:
        kgdrive.record_failure(serial, date=day(1))
    add_list(notes | {SERIALS[0]: "sent back"}, DIRECT, readings(1, [] if by_hand else DOOMED))  # as a daily job does
    assert kgdrive.info().days == 2
    assert "gives away which drives failed" in caplog.text
    with pytest.raises(KgdriveError, match=r"That is a leak\. Run `kgdrive remove --context list`"):
        kgdrive.train_rgcn(start_from="starter")
    kgdrive.remove(context="list")
    assert leaks() == []


def test_no_command_trains_on_a_leak_and_an_old_model_that_did_is_not_the_default(fleet):
    root = build_from(fleet[fleet["date"] == day(0)], Path("kgdrive-data"))
    add_list(dict.fromkeys(fleet[fleet["failure"] == 1]["serial_number"], "returned"))
    build_from(fleet, root)
    for command in (kgdrive.train_rgcn, kgdrive.compare, kgdrive.backtest):
        with pytest.raises(KgdriveError, match="That is a leak"):
            command()

    kgdrive.compare(models="counters")
    card = json.loads((root / "models/counters/card.json").read_text())
    old = card | {"name": "rgcn", "kind": "rgcn", "inputs": ["drive/note"], "observed_failure_rate": None}
    ((root / "models/counters").rename(root / "models/rgcn") / "card.json").write_text(json.dumps(old))
    listed = kgdrive.predict()
    assert listed.attrs["model"] == "starter"
    assert "'rgcn' learned from hindsight" in listed.attrs["notes"][0]
