from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import HEADER, write_csv

import kgdrive
from kgdrive.experiments import status_task
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.value_graph import ValueGraph
from kgdrive.workspace.folder import Workspace


def test_the_rows_are_the_readings_with_their_own_days_status():
    """The history is longer than one part of the conversion, and only its last days have SMART 197."""
    readings = [(f"2018-01-{1 + n // 3:02}", f"D{n % 3}", int(n == 58), n, 7 if n > 50 else "") for n in range(59)]
    lines = [f"{day},{serial},M,{failure},{five},{pending}" for day, serial, failure, five, pending in readings]
    kgdrive.build_kg(write_csv(Path("a.csv"), *lines, header=HEADER + ",smart_197_raw"), index=False)
    rows = status_task.StatusRows.load(Workspace(), Workspace().manifest(), named=True)
    assert list(rows.values) == ["smart5", "smart197"] and len(rows.missing) == 7
    days, pending = (
        map(str, rows.names["date"].to_pylist()),
        ["" if np.isnan(n) else n for n in rows.values["smart197"]],
    )
    found = zip(days, rows.names["serial_number"].to_pylist(), rows.failed, rows.values["smart5"], pending, strict=True)
    assert sorted(found) == readings


@pytest.mark.parametrize(("failed_rows", "threshold"), [([1, 8, 9], 0.8), ([7, 9, 12], 0.7), ([3, 12], 0.3), ([12], 1)])
def test_the_threshold_has_the_best_f1_on_the_validation_rows(monkeypatch, failed_rows, threshold):
    """Rows 0 to 4 are for training, and 5 to 9 for validation. If none of the latter failed, both decide."""
    rows = np.arange(15)
    graph = ValueGraph.of({"a": rows.astype(np.float32)}, True, torch.device("cpu"))
    monkeypatch.setattr(status_task, "fit_weighted_network", lambda *_: (rows % 10 / 10, Controls()))
    found = status_task.weighted_answers(graph, np.isin(rows, failed_rows), rows < 5, rows // 5 == 1, Controls(), 0)
    assert found[1] == threshold
