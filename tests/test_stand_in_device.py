"""Runs every network on a stand-in for a GPU, which refuses mixed devices and records each copy and each wait."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import simulated_frame, timeline_of, write_csv
from stand_in_device import COPY, DEVICE, SYNC, DeviceTensor, MixedDevicesError, stand_in_device
from torch.optim.lr_scheduler import LambdaLR

import kgdrive
from kgdrive.forecast.predictors import new_predictor
from kgdrive.rgcn import classifier
from kgdrive.rgcn.row_graph import RowGraph


@pytest.fixture
def training_steps(monkeypatch):
    """Returns a context with the stand-in, which yields a list of what each step of the trainer recorded."""

    @contextmanager
    def recording():
        steps, zero_grad, next_rate = [], torch.optim.Adam.zero_grad, LambdaLR.step

        def begin(optimiser):
            assert all(isinstance(each, DeviceTensor) for group in optimiser.param_groups for each in group["params"])
            events.clear()
            zero_grad(optimiser)

        def end(rates):
            if rates.optimizer.state:  # It is also called once before the first step.
                steps.append(list(events))
            next_rate(rates)

        with monkeypatch.context() as patch, stand_in_device() as events:
            patch.setattr(torch.optim.Adam, "zero_grad", begin)
            patch.setattr(LambdaLR, "step", end)
            yield steps

    return recording


@pytest.fixture(scope="module")
def timeline():
    return timeline_of(simulated_frame(300, 60))


def default_forecast(device):
    predictor = new_predictor("rgcn", device="cpu", controls={"members": 2, "epochs": 1, "steps_per_epoch": 3})
    predictor.device = device
    return predictor


def test_the_forecast_trains_without_a_copy_or_a_wait_and_gives_the_cpus_risks(training_steps, timeline):
    on_cpu, on_device = default_forecast(torch.device("cpu")), default_forecast(DEVICE)
    on_cpu.fit(timeline, date.max)
    with training_steps() as steps:
        on_device.fit(timeline, date.max)
        risk = on_device.risk(timeline)
        files = on_device.save()
    assert steps == [[]] * 6
    np.testing.assert_allclose(risk, on_cpu.risk(timeline), rtol=1e-3)
    np.testing.assert_allclose(risk, type(on_cpu).load(files).risk(timeline), rtol=1e-5)


def test_the_papers_networks_train_without_a_copy_or_a_wait(training_steps, monkeypatch):
    lines = [f"2018-01-01,D{n},M,{int(n % 10 == 0)},{n % 5}" for n in range(100)]
    kgdrive.build_kg(write_csv(Path("a.csv"), *lines), index=False)
    monkeypatch.setattr("kgdrive.experiments.paper.choose_device", lambda _: DEVICE)
    with training_steps() as steps:
        kgdrive.train_paper(epochs=3, embeddings="states.parquet")
    assert len(steps) > 3 and not any(steps[1:])  # the first step sorts the edges, for all that follow


def test_classify_trains_without_a_copy_or_a_wait(training_steps, monkeypatch):
    triples = [
        f'<urn:n{n}> <urn:near> <urn:m{n % 2}> ; <urn:size> {n} . <urn:m{n % 2}> <urn:kind> "a" .' for n in range(8)
    ]
    Path("graph.ttl").write_text("\n".join(triples))
    tables = {
        name: write_csv(Path(f"{name}.csv"), *(f"urn:n{n},{'xy'[n % 2]}" for n in nodes), header="node,label")
        for name, nodes in (("train", range(6)), ("test", range(6, 8)))
    }
    monkeypatch.setattr("kgdrive.experiments.classify.choose_device", lambda _: DEVICE)
    monkeypatch.setattr("kgdrive.rgcn.classifier.DEFAULTS", replace(classifier.DEFAULTS, epochs=3))
    with training_steps() as steps:
        kgdrive.classify("graph.ttl", node_column="node", label_column="label", **tables)
    assert len(steps) >= 3 and not any(steps[1:])  # the first step sorts the edges, for all that follow


@pytest.mark.parametrize(
    ("fault", "recorded"),
    [
        (lambda rows: rows + torch.zeros(len(rows), dtype=torch.long).to(rows.device), COPY),
        (lambda rows: rows + torch.tensor([0], device=rows.device), COPY),
        (lambda rows: rows[torch.arange(len(rows))], COPY),
        (lambda rows: rows[rows >= 0], SYNC),
        (lambda rows: rows.clamp(max=int(rows.max())), SYNC),
        (lambda rows: rows + len(rows.unique()) * 0, SYNC),
    ],
)
def test_the_stand_in_records_what_would_cost_a_gpu_time(fault, recorded):
    with stand_in_device() as events:
        fault(torch.arange(5, device=DEVICE))
    assert [kind for kind, _ in events] == [recorded]


def test_a_fault_in_the_cutting_of_batches_is_caught(training_steps, timeline, monkeypatch):
    cut = RowGraph.cut
    monkeypatch.setattr(RowGraph, "cut", lambda self, rows, *rest: cut(self, rows.cpu().to(DEVICE), *rest))
    with training_steps() as steps:
        default_forecast(DEVICE).fit(timeline, date.max)
    assert [[kind for kind, _ in step] for step in steps] == [[SYNC, COPY]] * 6

    monkeypatch.setattr(RowGraph, "cut", lambda self, rows, *rest: cut(self, rows.cpu(), *rest))
    with training_steps(), pytest.raises(MixedDevicesError):
        default_forecast(DEVICE).fit(timeline, date.max)
