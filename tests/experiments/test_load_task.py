import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import SHARED, build_from, day, edited_mapping, needs_shared, write_csv
from torch_geometric.nn import GraphSAGE, to_hetero

import kgdrive
from kgdrive import KgdriveError
from kgdrive._common.days import day_number

DAYS, UNTIL, HORIZON, TODAY = 14, day(8), 3, 10
LAST_DAYS = {"A": 4, "B": 7, "C": 6, "D": 12}  # C leaves, and the others fail


def readings(failing="ABD", last_days=LAST_DAYS):
    """Eight hard disks in two pods, of which H comes late, and an SSD."""
    rows = [
        (day(n), serial, f"M{i % 2}", int(serial in failing and n == last_days.get(serial)), n * i, i // 4)
        for i, serial in enumerate("ABCDEFGHS")
        for n in range(12 if serial == "H" else 0, last_days.get(serial, DAYS - 1) + 1)
    ]
    frame = pd.DataFrame(rows, columns=["date", "serial_number", "model", "failure", "smart_5_raw", "pod_id"])
    return frame.assign(drive_kind=np.where(frame["serial_number"] == "S", "SSD", "HardDisk"), smart_passed=True)


def batch_on(task, number, serial=None, hops=4):
    rows = task.to_pandas().loc[lambda rows: rows["date"] == pd.Timestamp(day(number))]
    rows = rows[rows["serial_number"] == serial] if serial else rows
    (batch,) = task.loader(rows.index, hops=hops)
    return batch


def inputs(batch):
    """Every attribute of a batch but its labels."""
    stores = {None: {key: batch[key] for key in ("row", "weight", "seed_time")}}
    stores |= dict(batch.node_items()) | dict(batch.edge_items())
    found = {(kind, key): value for kind, store in stores.items() for key, value in store.items()}
    found = {key: value.nan_to_num(-1) if torch.is_tensor(value) else value for key, value in found.items()}
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in found.items()}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return build_from(readings(), tmp_path_factory.mktemp("task") / "w")


@pytest.fixture(scope="module")
def task(workspace):
    return kgdrive.load_task(horizon=HORIZON, until=UNTIL, workspace=workspace)


def test_labels_are_censored_and_splits_run_forward(task):
    rows = task.to_pandas().set_index("serial_number")
    np.testing.assert_equal(rows.loc["A", "label"].tolist(), [0, 1, 1, 1, np.nan])
    np.testing.assert_equal(rows.loc["C", "label"].tolist(), [0, 0, 0, 0, *[np.nan] * 3])
    np.testing.assert_equal(rows.loc["D", "label"].tolist(), [*[0] * 6, *[np.nan] * 3, 1, 1, np.nan, np.nan])
    assert rows.loc["D", "duration"].tolist() == [*range(8, -1, -1), 3, 2, 1, 0]
    assert rows.loc["D", "event"].tolist() == [False] * 9 + [True] * 4
    assert rows.loc["E", "split"].tolist() == ["train"] * 5 + ["validation"] * 4 + ["test"] * 5
    assert rows["date"].is_monotonic_increasing and "S" not in rows.index
    assert repr(task).startswith("<Task on Drive: 35 train, 21 validation, 21 test rows")


@needs_shared
def test_the_labelled_test_rows_are_those_of_the_independent_scorer(task):
    disks = readings().query("serial_number != 'S'").astype({"date": "datetime64[s]"})
    theirs = runpy.run_path(str(SHARED / "tools/score.py"))["label"](disks, str(day(9)), HORIZON)
    ours = task.to_pandas("test").dropna()
    assert sorted(ours[["date", "serial_number", "label"]].values.tolist()) == sorted(theirs.values[:, :3].tolist())


def test_a_batch_holds_only_inputs_and_earlier_failures(task):
    batch = batch_on(task, 7)
    assert batch.validate(raise_on_error=True) and batch.metadata() == task.metadata()
    assert batch["Reading"].x_names == ["smart5"] and "y" not in task.graph["Reading"]
    assert not {name for _, name, _ in batch.edge_types} & {"status", "serialNumber", "kind", "rdfs_label"}
    assert [term[-1] for term in batch["Drive"].terms[: len(batch.y)]] == list("BDEFG")
    assert {term[-1] for term in batch["Drive"].terms} == set("ABCDEFG")
    assert batch["Reading"].age.min() == 0
    assert [term.split("/")[-2] for term in batch["PastFailure"].terms] == ["A"]  # B fails on this very day
    assert batch["PastFailure"].age.tolist() == [2]
    assert batch["PastFailure", "pod", "Pod"].num_edges == batch["PastFailure", "model", "DriveModel"].num_edges == 1
    assert len(batch_on(task, 8)["PastFailure"].terms) == 2


def other_later_readings():
    frame = readings()
    later = frame["date"] > day(TODAY)
    frame.loc[later, ["smart_5_raw", "pod_id", "model"]] = [999, 7, "Later"]
    return frame[~(later & (frame["serial_number"] == "E"))].replace({"H": "0"})


@pytest.mark.parametrize(
    "frame",
    [
        other_later_readings(),
        readings("ABDE", LAST_DAYS | {"E": 13}),
        readings("AB"),
        readings("ABDF", LAST_DAYS | {"F": TODAY}),
        readings().loc[lambda rows: rows["date"] <= day(TODAY)],
    ],
    ids=["later readings", "later failure", "own label", "same-day failure", "no later days"],
)
def test_nothing_later_changes_a_batch_but_its_labels(task, frame):
    other = kgdrive.load_task(horizon=HORIZON, until=UNTIL, workspace=build_from(frame, Path("w")))
    before, after = batch_on(task, TODAY), batch_on(other, TODAY)
    assert inputs(before) == inputs(after)
    assert before.y.nan_to_num(-1).tolist() != after.y.nan_to_num(-1).tolist()
    for split in ("train", "validation"):
        pd.testing.assert_frame_equal(*(t.to_pandas(split).astype({"serial_number": str}) for t in (task, other)))


def test_a_partner_is_heard_but_not_before_its_first_reading():
    line = "- [kg:mirror, id:drive/$(mirror)~iri]"
    frame = readings().assign(mirror=lambda rows: rows["serial_number"].map({"E": "F", "G": "H"}))
    build_from(frame, Path("w"), mapping=edited_mapping(Path("m.yml"), [line], after="      - [a, kg:Drive]\n"))
    kgdrive.record_failure("C", date=day(9), workspace="w")
    task = kgdrive.load_task(horizon=HORIZON, until=UNTIL, workspace="w")
    assert any("/reading/F/" in term for term in batch_on(task, 9, "E", hops=2)["Reading"].terms)
    assert [len(batch_on(task, n, "G", hops=1)["Drive"].terms) for n in (11, 12)] == [1, 2]
    assert task.graph["PastFailure"].time.tolist() == [day_number(day(n + 1)) for n in (4, 7, 9, 12)]


def test_a_stock_model_gives_a_row_the_same_output_in_any_batch():
    write_csv(
        Path("climate.csv"), *(f"{day(n)},r,{n},20" for n in range(DAYS)), header="date,room,humidity,temperature"
    )
    root = build_from(readings().assign(datacenter="r"), Path("w"), context="climate")
    task = kgdrive.load_task(horizon=HORIZON, until=UNTIL, workspace=root)
    together, alone = batch_on(task, TODAY), batch_on(task, TODAY, "D")
    assert sorted(together["sosa_Observation"].age.tolist()) == list(range(TODAY + 1))
    model = to_hetero(GraphSAGE((-1, -1), 4, num_layers=4), task.metadata())

    def output(batch):
        x = {name: torch.cat([n.x.nan_to_num(), n.age[:, None]], dim=1) for name, n in batch.node_items()}
        return model(x, batch.edge_index_dict)["Drive"][0]

    torch.testing.assert_close(output(together), output(alone))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "horizon 0 is out of range"),
        ({"horizon": 9}, "No reading is followed by 9 days"),
        ({"validation_days": 6}, "must be 0 to 5"),
        ({"since": day(2)}, "would score days that were learned from"),
    ],
)
def test_bad_options_are_refused(workspace, options, message):
    with pytest.raises(KgdriveError, match=message):
        kgdrive.load_task(**{"horizon": HORIZON, "until": UNTIL} | options, workspace=workspace)
