"""Runs trained models over any number of a timeline's rows, a few drives at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.progress import progress_bar
from kgdrive.forecast.rgcn.drive_graph import DriveBatch, DriveGraph, lagged_rows
from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn.distributed import ProcessGroup

_ROWS_TO_PREPARE = 100_000
_ROWS_AT_ONCE = {"cpu": 4000, "cuda": 100_000}  # a CPU is quickest on what fits its cache


@dataclass(frozen=True)
class Scorer:
    """Rounding depends on a batch's size. Computing in float64 and storing float32 hides that."""

    inputs: ScaledInputs
    settings: Settings
    device: torch.device
    processes: ProcessGroup

    @torch.no_grad()
    def outputs(self, timeline: Timeline, rows: Ints, compute: Callable[[DriveBatch], Tensor], width: int) -> Floats:
        """Returns the `width` numbers that `compute` gives for each of `rows`, which are ascending."""
        outputs, at_once = torch.zeros(len(rows), width), _ROWS_AT_ONCE[self.device.type]
        runs = timeline.batches(_ROWS_TO_PREPARE)[self.processes.rank :: self.processes.size]
        with progress_bar("Scoring", len(runs)) as advance:
            for run in filter(len, runs):
                first, end = np.searchsorted(rows, [run[0], run[-1] + 1])
                if first < end:
                    graph, targets = self._graph(timeline.take(run), rows[first:end] - run[0])
                    outputs[first:end] = torch.cat([compute(graph.cut(some)) for some in targets.split(at_once)]).cpu()
                advance(1)
        return self.processes.all_sum(outputs.to(self.device)).cpu().numpy()

    def _graph(self, timeline: Timeline, targets: Ints) -> tuple[DriveGraph, Tensor]:
        """Returns a graph with the rows `targets` and those that send to them, and the targets' places in it."""
        rows = targets
        for _ in range(self.settings.rgcn_layers if self.settings.lags else 0):
            senders = np.concatenate(lagged_rows(timeline, rows, self.settings))
            is_needed = np.bincount(np.append(rows, senders[senders >= 0]))
            rows = np.flatnonzero(is_needed)
        logs, counter_features = features(timeline, rows, self.inputs, self.settings)
        both = logs, counter_features.astype(np.float64)
        graph = DriveGraph(timeline, rows, both, self.inputs, self.settings, self.device)
        return graph, torch.from_numpy(np.searchsorted(rows, targets)).to(self.device)
