"""What gpu.py and layer.py share: it times `RGCNLayer` against PyG's layers, once they are seen to compute the same."""

import statistics
import sys
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from datetime import date
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch_geometric.nn import RGCNConv

from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn.batch import Batch
from kgdrive.rgcn.heads import ClassHead
from kgdrive.rgcn.layer import Relations, RGCNLayer
from kgdrive.rgcn.network import Network
from kgdrive.rgcn.slots import Slots
from kgdrive.sources.attributes import ERROR_COUNTERS

TOLERANCES = {torch.float64: 1e-8, torch.float32: 1e-2}  # in float32, rounding moves even PyG's sums by 0.2%
Outcome = Callable[[torch.dtype], list[Tensor]]  # computes an output and its gradients in that precision


class Peer(nn.Module):
    """Wraps a PyG layer so that it can replace an `RGCNLayer`, with the same weights and edges.

    The edges are put in PyG's format here, so that is not timed.
    """

    def __init__(self, kind: type[RGCNConv], ours: RGCNLayer, edges: Relations | Slots) -> None:
        super().__init__()
        self.layer = kind(*ours.root.shape, ours.num_relations, None if ours.comp is None else len(ours.weight))
        self.layer.to(ours.root.device).load_state_dict(ours.state_dict())
        if isinstance(edges, Slots):
            receivers, slots = edges.shares.nonzero().T
            self.edges = torch.stack([edges.senders[receivers, slots], receivers]), edges.relations[slots]
            self.outputs = len(edges.senders) if edges.receivers_only else None
        else:
            pairs = [torch.stack(relation.entries(torch.float32)[1::-1]) for relation in edges.each]
            types = torch.cat([torch.full_like(pair[0], number) for number, pair in enumerate(pairs)])
            self.edges, self.outputs = (torch.cat(pairs, dim=1), types), edges.outputs

    def forward(self, x: Tensor, _: Relations | Slots) -> Tensor:
        return self.layer(x if self.outputs is None else (x, x[: self.outputs]), *self.edges)


def check_equal(ours: Outcome, peer: Outcome) -> None:
    """Exits unless our output and gradients match those that the peer gives in float64."""
    reference = peer(torch.float64)
    for dtype, tolerance in TOLERANCES.items():
        for found, expected in zip(ours(dtype), reference, strict=True):
            if not (found - expected).norm() <= tolerance * expected.norm():
                sys.exit(f"In {dtype}, an output or gradient of shape {tuple(found.shape)} differs from PyG's.")


def median_seconds(steps: list[Callable[[], object]], device: torch.device, turns: int) -> list[float]:
    """Returns each step's median time. They take turns, and the first turn, which warms up, is not counted."""

    def seconds(step: Callable[[], object]) -> float:
        start = time.perf_counter()
        step()
        if device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    times = [[seconds(step) for step in steps] for _ in range(1 + turns)]
    return [statistics.median(each) for each in zip(*times[1:], strict=True)]


def speed_up(ours: float, *theirs: float) -> tuple[float, str]:
    """Returns our speed-up over the fastest of the others, as a number and as text for the table."""
    ratio = min(theirs) / ours
    return ratio, f"{ratio:.1f}x ({1000 * ours:,.2f} ms against {1000 * min(theirs):,.2f} ms)"


def with_layers_of(kind: type[RGCNConv], network: Network, batch: Batch) -> Network:
    peer = deepcopy(network)
    peer.layers = nn.ModuleList(Peer(kind, *each) for each in zip(network.layers, batch.edges, strict=True))
    return peer


def network_outcome(network: Network, batch: Batch, labels: Tensor, dtype: torch.dtype) -> list[Tensor]:
    network = deepcopy(network).to(dtype).eval()
    out = network(replace(batch, features=[each.to(dtype) for each in batch.features]))
    weights = [weight for weight in network.parameters() if weight.numel()]
    return [out.detach(), *torch.autograd.grad(ClassHead(2).loss(out, labels), weights)]


def step_seconds(networks: list[Network], batch: Batch, labels: Tensor) -> list[float]:
    """Returns the time of each network's full-batch training step: forward, backward and Adam."""

    def step(network: Network, optimiser: torch.optim.Adam) -> None:
        optimiser.zero_grad()
        ClassHead(2).loss(network(batch), labels).backward()
        optimiser.step()

    steps = [partial(step, each.train(), torch.optim.Adam(each.parameters(), fused=True)) for each in networks]
    return median_seconds(steps, labels.device, 20 if labels.is_cuda else 3)


def race_network(network: Network, batch: Batch, labels: Tensor, kinds: list[type[RGCNConv]]) -> tuple[float, str]:
    """Times a training step of `network` against the same network with each of the PyG layers in `kinds`."""
    peers = [with_layers_of(kind, network, batch) for kind in kinds]
    for peer in peers:
        check_equal(*(partial(network_outcome, each, batch, labels) for each in (network, peer)))
    return speed_up(*step_seconds([network, *peers], batch, labels))


def default_forecast(device: torch.device, **changes: int) -> RGCNPredictor:
    return RGCNPredictor(Settings(counters=ERROR_COUNTERS, **changes), device)


def race_default_batches(timeline: Timeline, device: torch.device, steps: int) -> tuple[float, str]:
    """Trains the default forecast for a few `steps`, and times its layer's two passes on each of those batches."""
    calls = []

    def record(module: nn.Module, inputs: tuple) -> None:
        if isinstance(module, RGCNLayer) and module.training:
            calls.append((module, inputs[0].detach().clone(), inputs[1]))

    with register_module_forward_pre_hook(record):
        default_forecast(device, members=2, epochs=1, steps_per_epoch=steps).fit(timeline, date.max)
    seconds = []
    for layer, x, edges in calls:
        both = layer, Peer(RGCNConv, layer, edges)
        check_equal(*(partial(_layer_outcome, each, x, edges) for each in both))
        upstream = torch.ones_like(layer(x.requires_grad_(), edges))
        seconds.append(median_seconds([partial(_passes, each, x, edges, upstream) for each in both], device, 20))
    return speed_up(*map(statistics.mean, zip(*seconds, strict=True)))


def _passes(layer: nn.Module, x: Tensor, edges: Slots, upstream: Tensor) -> tuple[Tensor, ...]:
    return torch.autograd.grad(layer(x, edges), [x, *layer.parameters()], upstream)


def _layer_outcome(layer: nn.Module, x: Tensor, edges: Slots, dtype: torch.dtype) -> list[Tensor]:
    # The shares are computed again, as a third in float32 is too rough for the check in float64.
    is_sent = (edges.shares > 0).to(dtype)
    senders = is_sent @ (edges.relations[:, None] == edges.relations).to(dtype)
    layer, edges = deepcopy(layer).to(dtype), replace(edges, shares=is_sent / senders.clamp(min=1))
    out = layer(x := x.detach().to(dtype).requires_grad_(), edges)
    return [out.detach(), *_passes(layer, x, edges, out.detach().cos())]
