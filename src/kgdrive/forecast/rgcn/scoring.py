"""Runs trained models over any number of a timeline's rows, a few drives at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.parallel import in_threads, single_threaded_blas
from kgdrive._common.progress import progress_bar
from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.forecast.rgcn.drive_graph import DriveBatch, DriveGraph, lagged_rows
from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.forecast.rgcn.terms import FrozenModel, logits_and_correction
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn.hazard import chance_of_event, stretch_lengths
from kgdrive.rgcn.ops import Array, Device, as_numpy, library, on_device

if TYPE_CHECKING:
    from kgdrive.rgcn.distributed import ProcessGroup

_ROWS_TO_PREPARE = 50_000
_ROWS_AT_ONCE, _ROWS_AT_ONCE_ON_GPU = 2000, 100_000  # a CPU is quickest on what fits its cache


@dataclass(frozen=True)
class Scorer:
    """Rounding depends on a batch's size. Computing in float64 and storing float32 hides that."""

    members: Sequence[Mapping[str, Floats]]
    inputs: ScaledInputs
    settings: Settings
    device: Device
    processes: "ProcessGroup | None"

    def risks(self, timeline: Timeline, rows: Ints, calibration: Calibration) -> Floats:
        """Returns the mean of the members' risks for each of `rows`, which are ascending."""
        calibrated, lengths = (
            Calibration(**self._placed(vars(calibration))),
            self._wide(stretch_lengths(self.settings.horizon)),
        )

        def risk(batch: DriveBatch) -> Array:
            logits = (calibrated(logits_and_correction(model, batch)[0], lengths) for model in self._models)
            return sum(chance_of_event(each, lengths)[:, None] for each in logits) / len(self._models)

        return self._outputs(timeline, rows, risk, 1)[:, 0]

    def states(self, timeline: Timeline, rows: Ints) -> Floats:
        """Returns the last states of the ascending `rows`, with the members' side by side."""

        def embed(batch: DriveBatch) -> Array:
            return library(batch.growth).concatenate([model.network.embed(batch.graph) for model in self._models], 1)

        return self._outputs(timeline, rows, embed, len(self.members) * self.settings.width)

    @cached_property
    def _models(self) -> list[FrozenModel]:
        return [FrozenModel(self._placed(member), self.settings) for member in self.members]

    def _placed(self, weights: Mapping[str, Floats]) -> dict[str, Array]:
        return {name: self._wide(each) for name, each in weights.items()}

    def _wide(self, numbers: Floats) -> Array:
        return on_device(numbers.astype(np.float64), self.device)

    def _outputs(self, timeline: Timeline, rows: Ints, compute: Callable[[DriveBatch], Array], width: int) -> Floats:
        """Returns the `width` numbers that `compute` gives for each of `rows`."""
        outputs, processes = np.zeros((len(rows), width), np.float32), self.processes
        at_once = _ROWS_AT_ONCE_ON_GPU if self.device else _ROWS_AT_ONCE

        def score(run: Ints) -> None:
            first, end = np.searchsorted(rows, [run[0], run[-1] + 1])
            if first < end:
                graph, targets = self._graph(timeline.take(run), rows[first:end] - run[0])
                batches = (
                    on_device(some, self.device) for some in np.array_split(targets, -(-len(targets) // at_once))
                )
                outputs[first:end] = np.concatenate([as_numpy(compute(graph.cut(some))) for some in batches])

        runs = [run for run in timeline.batches(_ROWS_TO_PREPARE) if len(run)]
        runs = runs[processes.rank :: processes.size] if processes else runs
        with progress_bar("Scoring", len(runs)) as advance, single_threaded_blas(len(runs)):
            for _ in map(score, runs) if self.device else in_threads(score, runs):
                advance(1)
        return processes.all_sum_array(outputs, self.device) if processes else outputs

    def _graph(self, timeline: Timeline, targets: Ints) -> tuple[DriveGraph, Ints]:
        """Returns a graph with the rows `targets` and those that send to them, and the targets' places in it."""
        rows = targets
        for _ in range(self.settings.rgcn_layers if self.settings.lags else 0):
            senders = np.concatenate(lagged_rows(timeline, rows, self.settings))
            is_needed = np.bincount(np.append(rows, senders[senders >= 0]))
            rows = np.flatnonzero(is_needed)
        logs, counter_features = features(timeline, rows, self.inputs, self.settings)
        both = logs, counter_features.astype(np.float64)
        graph = DriveGraph(timeline, rows, both, self.inputs, self.settings, self.device)
        return graph, np.searchsorted(rows, targets)
