"""Groups a task's rows into batches of one time each, and samples the negative rows for training."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Ints

if TYPE_CHECKING:
    from kgdrive.graph.task import Task


@dataclass(repr=False, eq=False)
class TaskLoader:
    """The batches of some rows. Each pass over it is an epoch. `Task.loader` describes the attributes."""

    task: "Task"
    rows: Ints
    batch_size: int
    hops: int
    neighbours: int
    negatives: float | None
    shuffle: bool
    seed: int
    _epoch: int = field(default=0, init=False)

    def __iter__(self) -> Iterator[HeteroData]:
        task, plan = self.task, self._plan()
        self._epoch += 1
        for rows, weights in plan:
            time = int(task.time[rows[0]])
            batch = task.sampler.sample(task.node_type, task.node[rows], time, self.hops, self.neighbours)
            batch[task.node_type].batch_size = len(rows)
            batch.seed_time, batch.row = time, torch.from_numpy(rows)
            batch.y, batch.weight = torch.from_numpy(task.label[rows]), torch.from_numpy(weights)
            yield batch

    def __len__(self) -> int:
        return len(self._plan())

    def __repr__(self) -> str:
        return f"<TaskLoader: {len(self):,} batches>"

    def _plan(self) -> list[tuple[Ints, Floats]]:
        """Returns the rows and weights of each batch of the next epoch."""
        random, batches = np.random.default_rng([self.seed, self._epoch]), []
        by_time = self.rows[np.argsort(self.task.time[self.rows], kind="stable")]
        for at_one_time in np.split(by_time, np.flatnonzero(np.diff(self.task.time[by_time])) + 1):
            rows, weights = self._sample(at_one_time, random)
            order = random.permutation(len(rows)) if self.shuffle else np.argsort(rows)
            parts = np.array_split(order, ceil(len(rows) / self.batch_size)) if len(rows) else []
            batches += [(rows[part], weights[part]) for part in parts]
        return [batches[place] for place in random.permutation(len(batches))] if self.shuffle else batches

    def _sample(self, rows: Ints, random: np.random.Generator) -> tuple[Ints, Floats]:
        """Returns the rows to keep, each with the number of rows that it stands for."""
        if self.negatives is None:
            return rows, np.ones(len(rows), np.float32)
        labels = self.task.label[rows]
        zeros, others = rows[labels == 0], rows[(labels != 0) & ~np.isnan(labels)]
        kept = random.choice(zeros, ceil(self.negatives * len(zeros)), replace=False)
        weights = np.repeat(np.array([1, len(zeros) / max(len(kept), 1)], np.float32), [len(others), len(kept)])
        return np.append(others, kept), weights
