from dataclasses import replace

import numpy as np
import pytest
import torch
from stand_in_device import DEVICE, stand_in_device

from kgdrive.rgcn.heads import ClassHead
from kgdrive.rgcn.row_graph import RowGraph
from kgdrive.rgcn.row_model import DEFAULTS, RowModel
from kgdrive.rgcn.trainer import seeded

ROWS = np.arange(200)
RARE = (ROWS % 20 == 0).astype(int)


def model_on(device):
    """A task whose inputs say nothing of its labels."""
    ones, same = np.ones((len(ROWS), 1), np.float32), np.zeros_like(ROWS)
    graph = RowGraph.of(ones, device, links=[(ROWS, same)], identities=1, neighbourhoods=[(same, ones)])
    return RowModel(graph, ClassHead(2), RARE, replace(DEFAULTS, learning_rate=0.03, dropout=0))


def test_a_rare_class_keeps_its_share_although_it_is_drawn_more_often():
    model = model_on(cpu := torch.device("cpu"))
    with seeded(0, cpu):
        network = model.fit(ROWS, np.ones(len(ROWS)), 4, lambda _: None)
    assert model.predict([network], ROWS)[0, 1] == pytest.approx(0.05, abs=0.01)


def test_more_steps_need_no_more_copies_or_waits_on_a_device(monkeypatch):
    def events_of(steps):
        monkeypatch.setattr("kgdrive.rgcn.row_model._STEPS", steps)
        with stand_in_device() as events:
            model = model_on(DEVICE)
            model.predict([model.fit(ROWS, np.ones(len(ROWS)), 1, lambda _: None)], ROWS)
        return events

    assert events_of(1) == events_of(3)
