"""Times on a GPU: the paper's network and the default model's layer against PyG's, and the default training.

usage: python benchmarks/gpu.py [--device cpu] [--small] [--json]

The readings are simulated, so that the script needs only this checkout and torch, PyG, numpy, scipy, pandas, pyarrow,
pydantic and safetensors. The paper's have nine attributes, each zero 95% of the time, and equal ones are not merged.
"""

import argparse
import io
import json
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stderr
from datetime import date
from pathlib import Path

import numpy as np
import torch
from torch_geometric.nn import FastRGCNConv, RGCNConv

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
sys.path.insert(0, str(Path(__file__).resolve().parent))

import layer_race

from kgdrive.graph.timeline import Link, Timeline
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.paper import untrained
from kgdrive.rgcn.value_graph import ValueGraph
from kgdrive.sources.attributes import ERROR_COUNTERS

STEP_READINGS = 250_000  # FastRGCNConv keeps a weight matrix for every edge: 9 GB in one layer of the float64 check
EPOCH_READINGS, SMALL_READINGS = 13_500_000, 2_000
DRIVES, SMALL_DRIVES, DAYS = 30_000, 300, 90
SHARED_NODES = {"drive/model": 10, "pod": 600, "drive/lot": 40, "drive/installWeek": 100}


def paper_task(values: dict[str, np.ndarray], failed: np.ndarray, device: torch.device) -> tuple:
    """Returns the paper's network, its graph with a node for every reading, and each reading's weight in the loss."""
    torch.manual_seed(0)
    graph = ValueGraph.of(values, False, device)
    return *untrained(graph, Controls()), graph.label_shares(failed, np.ones(len(failed), bool)).float()


def simulated(readings: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    random, values = np.random.default_rng(0), {}
    for attribute in range(9):
        column, rare = np.zeros(readings, np.float32), np.flatnonzero(random.random(readings) < 0.05)
        column[rare] = np.ceil(random.lognormal(2, 2, len(rare)))
        values[str(attribute)] = column
    return values, random.random(readings) < 0.001


def simulated_fleet(drives: int) -> Timeline:
    """Returns a history in which a tenth of the drives gather errors, and half of those fail on the last day."""
    random, (entity, day) = np.random.default_rng(0), np.divmod(np.arange(drives * DAYS), DAYS)
    values = {"smart194": random.normal(30, 3, len(day)).round()}
    for name in ERROR_COUNTERS:
        values[name] = (random.poisson(0.2, (drives, DAYS)).cumsum(1).ravel()) * (entity % 10 == 0)
    links = {}
    for name, count in SHARED_NODES.items():
        nodes = max(2, count * drives // DRIVES)
        links[name] = Link(np.arange(len(day)), random.integers(nodes, size=drives)[entity], [*map(str, range(nodes))])
    columns = {name: column.astype(np.float32) for name, column in values.items()}
    return Timeline(entity, day, (entity % 20 == 0) & (day == DAYS - 1), columns, links)


def training_seconds(fleet: Timeline, device: torch.device, small: bool) -> float:
    """Times one default training, from the timeline to the calibrated networks."""
    predictor, start = (
        layer_race.default_forecast(device, **{"epochs": 1, "steps_per_epoch": 2} if small else {}),
        time.perf_counter(),
    )
    predictor.fit(fleet, date.max)
    predictor.save()  # copying the weights to the host waits until the device has finished
    return time.perf_counter() - start


def rows(device: torch.device, small: bool) -> Iterator[dict]:
    few, many, drives = (
        (SMALL_READINGS, SMALL_READINGS, SMALL_DRIVES) if small else (STEP_READINGS, EPOCH_READINGS, DRIVES)
    )
    on_gpu = device.type == "cuda"
    place = "a GPU" if on_gpu else "the CPU"
    step = {
        "work": f"A training step on {place}: the paper's graph, {few:,} simulated readings",
        "peer": "the faster of `RGCNConv` and `FastRGCNConv`",
    }
    epoch = {"work": f"A full-batch epoch on {place}: the paper's network, {many:,} simulated readings", "peer": ""}
    layer = {"work": f"The layer on {place}: the default model's batches, simulated drives", "peer": "PyG `RGCNConv`"}
    training = {"work": f"The default training on {place}: {drives:,} simulated drives, {DAYS} days", "peer": ""}
    if on_gpu and not torch.cuda.is_available():
        yield from (row | {"measured": "not measured", "met": None} for row in (step, epoch, layer, training))
        return
    judged, name = on_gpu and not small, f", {torch.cuda.get_device_name()}" if on_gpu else ""
    ratio, words = layer_race.race_network(*paper_task(*simulated(few), device), [RGCNConv, FastRGCNConv])
    yield step | {"measured": words + name, "met": ratio >= 10 if judged else None}
    network, batch, labels = paper_task(*simulated(many), device)
    (seconds,) = layer_race.step_seconds([network], batch, labels)
    yield epoch | {"measured": f"{1000 * seconds:,.1f} ms{name}", "met": seconds <= 0.03 if judged else None}
    del network, batch, labels
    fleet = simulated_fleet(drives)
    with redirect_stderr(io.StringIO()):  # On a terminal, training would draw progress bars, which need rich.
        ratio, words = layer_race.race_default_batches(fleet, device, 1 if small else 10)
        seconds = training_seconds(fleet, device, small)
    yield layer | {"measured": words + name, "met": ratio >= 10 if judged else None}
    yield training | {"measured": f"{1000 * seconds:,.0f} ms{name}", "met": None}


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--small", action="store_true", help="a size that only shows that the script works")
    parser.add_argument("--json", action="store_true", help="a JSON line for each row")
    return parser


def show(row: dict, as_json: bool) -> None:
    print(json.dumps(row) if as_json else f"{row['work']}: {row['measured']}", flush=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    args = parser.parse_args()
    for row in rows(torch.device(args.device), args.small):
        show(row, args.json)


if __name__ == "__main__":
    main()
