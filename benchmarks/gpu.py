"""Times the paper's network on a GPU: a training step against PyG's layers, and an epoch over 13.5M readings.

usage: python benchmarks/gpu.py [--device cpu] [--small] [--json]

The readings are simulated, so that the script needs only this checkout, torch and PyG. They have nine attributes, each
zero 95% of the time. Equal readings are not merged.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import FastRGCNConv, RGCNConv

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from kgdrive.rgcn import Relations, RGCNLayer
from kgdrive.rgcn.value_graph import PaperNetwork, ValueGraph

STEP_READINGS = 250_000  # FastRGCNConv keeps a weight matrix for every edge: 9 GB in one layer of the float64 check
EPOCH_READINGS, SMALL_READINGS = 13_500_000, 2_000
TOLERANCES = {torch.float64: 1e-8, torch.float32: 1e-2}  # in float32, rounding moves even PyG's sums by 0.2%


class Peer(nn.Module):
    """Wraps a PyG layer so that it can replace an `RGCNLayer`, with the same weights and edges."""

    def __init__(self, kind: type[RGCNConv], ours: RGCNLayer, edges: tuple[Tensor, Tensor]) -> None:
        super().__init__()
        self.layer, self.edges = kind(*ours.root.shape, ours.num_relations, num_bases=len(ours.weight)), edges
        self.layer.to(ours.root.device).load_state_dict(ours.state_dict())

    def forward(self, x: Tensor, _: Relations) -> Tensor:
        return self.layer(x, *self.edges)


def with_layers_of(kind: type[RGCNConv], network: nn.Module, relations: Relations) -> nn.Module:
    pairs = [torch.stack(relation.entries(torch.float32)[1::-1]) for relation in relations.each]
    types = torch.cat([torch.full_like(pair[0], number) for number, pair in enumerate(pairs)])
    peer, edges = deepcopy(network), (torch.cat(pairs, dim=1), types)
    peer.layers = nn.ModuleList(Peer(kind, layer, edges) for layer in network.layers)
    return peer


def loss_of(out: Tensor, shares: Tensor) -> Tensor:
    return -(out * shares).sum()


def check_equal(ours: nn.Module, peer: nn.Module, graph: ValueGraph, shares: Tensor) -> None:
    """Exits unless our output and gradients, with dropout off, match those that the PyG network gives in float64."""

    def outcome(network: nn.Module, dtype: torch.dtype) -> list[Tensor]:
        network = deepcopy(network).to(dtype).eval()
        out = network(replace(graph, x=graph.x.to(dtype)))
        return [out.detach(), *torch.autograd.grad(loss_of(out, shares), list(network.parameters()))]

    reference = outcome(peer, torch.float64)
    for dtype, tolerance in TOLERANCES.items():
        for found, expected in zip(outcome(ours, dtype), reference, strict=True):
            if not (found - expected).norm() <= tolerance * expected.norm():
                sys.exit(f"In {dtype}, an output or gradient of shape {tuple(found.shape)} differs from PyG's.")


def stepper(network: nn.Module, graph: ValueGraph, shares: Tensor) -> Callable[[], float]:
    """Returns a function that runs one full-batch training step (forward, backward, Adam) and returns its seconds."""
    optimiser = torch.optim.Adam(network.train().parameters())

    def step() -> float:
        start = time.perf_counter()
        optimiser.zero_grad()
        loss_of(network(graph), shares).backward()
        optimiser.step()
        if graph.x.is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter() - start

    return step


def median_seconds(networks: list[nn.Module], graph: ValueGraph, shares: Tensor) -> list[float]:
    """Returns each network's median step time. They take turns, and the first turn, which sorts edges, is ignored."""
    steps = [stepper(network, graph, shares) for network in networks]
    turns = [[step() for step in steps] for _ in range(21 if graph.x.is_cuda else 4)]
    return [statistics.median(times) for times in zip(*turns[1:], strict=True)]


def race(network: nn.Module, graph: ValueGraph, shares: Tensor, kinds: list[type[RGCNConv]]) -> tuple[float, str]:
    """Returns our speed-up over the fastest of the PyG layers in `kinds`, as a number and as text for the table."""
    peers = [with_layers_of(kind, network, graph.relations) for kind in kinds]
    for peer in peers:
        check_equal(network, peer, graph, shares)
    ours, *theirs = median_seconds([network, *peers], graph, shares)
    ratio = min(theirs) / ours
    return ratio, f"{ratio:.1f}x ({1000 * ours:,.1f} ms against {1000 * min(theirs):,.1f} ms)"


def paper_task(values: dict[str, np.ndarray], failed: np.ndarray, device: torch.device) -> tuple:
    """Returns the paper's network, its graph with a node for every reading, and each reading's weight in the loss."""
    torch.manual_seed(0)
    graph = ValueGraph.of(values, False, device)
    return PaperNetwork(len(values)).to(device), graph, graph.label_shares(failed, np.ones(len(failed), bool)).float()


def simulated(readings: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    random, values = np.random.default_rng(0), {}
    for attribute in range(9):
        column, rare = np.zeros(readings, np.float32), np.flatnonzero(random.random(readings) < 0.05)
        column[rare] = np.ceil(random.lognormal(2, 2, len(rare)))
        values[str(attribute)] = column
    return values, random.random(readings) < 0.001


def rows(device: torch.device, small: bool) -> Iterator[dict]:
    few, many = (SMALL_READINGS, SMALL_READINGS) if small else (STEP_READINGS, EPOCH_READINGS)
    on_gpu = device.type == "cuda"
    place = "a GPU" if on_gpu else "the CPU"
    step = {
        "work": f"A training step on {place}: the paper's graph, {few:,} simulated readings",
        "peer": "the faster of `RGCNConv` and `FastRGCNConv`",
    }
    epoch = {"work": f"A full-batch epoch on {place}: the paper's network, {many:,} simulated readings", "peer": ""}
    if on_gpu and not torch.cuda.is_available():
        yield from (row | {"measured": "not measured", "met": None} for row in (step, epoch))
        return
    judged, name = on_gpu and not small, f", {torch.cuda.get_device_name()}" if on_gpu else ""
    ratio, words = race(*paper_task(*simulated(few), device), [RGCNConv, FastRGCNConv])
    yield step | {"measured": words + name, "met": ratio >= 10 if judged else None}
    network, graph, shares = paper_task(*simulated(many), device)
    (seconds,) = median_seconds([network], graph, shares)
    yield epoch | {"measured": f"{1000 * seconds:,.1f} ms{name}", "met": seconds <= 0.03 if judged else None}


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
