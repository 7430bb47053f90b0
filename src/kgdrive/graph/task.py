"""A prediction task on a dated graph: rows of node, time and label, split forward in time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.graph.hetero import add_nodes
from kgdrive.graph.loader import TaskLoader
from kgdrive.graph.sampler import NeighbourSampler
from kgdrive.graph.spec import GraphSpec
from kgdrive.mapping.prefixes import PREFIXES

SPLITS = ("train", "validation", "test")


@dataclass(repr=False, eq=False)
class Task:
    """Asks for the label of some nodes at some times. Each array has an entry for each row.

    Attributes:
        graph: The facts that a model may read, at all times. It must hold no row's label at or before the row's time.
            Its types get names such as `rdfs_Literal`, because PyG makes the names of modules from them.
        node_type: The type of the rows' nodes.
        node: The row's node, as its number within that type. A node has at most one row for each time.
        time: The row's time, in the graph's unit.
        label: What to predict, or NaN where that is not known.
        split: The row's split, as its place in `SPLITS`.
        duration: For the time to an event: how long the node was followed after the row's time.
        event: Whether that time ended with the event. If not, the row is censored.
        names: What `to_pandas` calls each node of the type. The default is its term.
        headings: What `to_pandas` calls the columns of the nodes and of the times.
        units_per_day: 1 if times are days since 1970, and 86,400 if they are seconds.
    """

    graph: HeteroData
    node_type: str
    node: Ints
    time: Ints
    label: Floats
    split: Ints
    duration: Ints | None = None
    event: Mask | None = None
    names: Sequence[str] | None = None
    headings: tuple[str, str] = ("node", "time")
    units_per_day: int = 1

    def __post_init__(self) -> None:
        given, self.graph = self.graph, HeteroData()
        plain = _plain_names([*given.node_types, *(name for _, name, _ in given.edge_types)])
        for name, nodes in given.node_items():
            add_nodes(self.graph, plain[name], **nodes)
        for kind, edges in given.edge_items():
            self.graph[tuple(map(plain.get, kind))].update(edges)
        if self.node_type not in plain:
            raise KgdriveError(f"The graph has no type {self.node_type!r}. {suggest(self.node_type, given.node_types)}")
        self.node_type = plain[self.node_type]

    def rows(self, split: str) -> Ints:
        """Returns the numbers of the rows of "train", "validation" or "test"."""
        if split not in SPLITS:
            raise KgdriveError(f"There is no split {split!r}. {suggest(split, SPLITS)}")
        return np.flatnonzero(self.split == SPLITS.index(split))

    def loader(
        self,
        rows: str | Ints,
        *,
        batch_size: int = 1024,
        hops: int = 2,
        neighbours: int = 16,
        negatives: float | None = None,
        shuffle: bool = False,
        seed: int = 0,
    ) -> TaskLoader:
        """Returns batches of the graph, each as it stood at the one time of the batch's rows.

        Args:
            rows: A split's name, or the numbers of some rows.
            batch_size: The most rows in a batch.
            hops: How many steps from the rows' nodes a batch reaches. Give the number of the model's layers.
            neighbours: How many of a node's newest neighbours are kept for each relation and direction.
            negatives: For training, the share of each time's rows with the label 0 to keep. They are drawn anew for
                each epoch and weigh more. Rows without a label are then left out.
            shuffle: Whether each epoch has a new order. Otherwise the rows come by time, and then by number.
            seed: For the sampling and the order.

        Returns:
            An iterable of `HeteroData`. docs/research.md gives a batch's layout.
        """
        for name, value, least in (("batch_size", batch_size, 1), ("neighbours", neighbours, 1), ("hops", hops, 0)):
            if not isinstance(value, int | np.integer) or value < least:
                raise KgdriveError(f"{name}={value!r} is out of range. Give a whole number, {least} or more.")
        if negatives is not None and not 0 < negatives <= 1:
            raise KgdriveError(f"negatives={negatives} is not a share. Give a number above 0, and at most 1.")
        numbers = self.rows(rows) if isinstance(rows, str) else self._numbers(rows)
        return TaskLoader(self, numbers, batch_size, hops, neighbours, negatives, shuffle, seed)

    def _numbers(self, rows: Ints) -> Ints:
        """Returns the distinct rows that some numbers or a mask select, in ascending order."""
        try:
            return np.unique(np.arange(len(self))[np.asarray(rows, None if np.asarray(rows).size else int)])
        except IndexError:
            raise KgdriveError(
                f"Those are not rows of the task. Give a split's name, or numbers from 0 to {len(self) - 1:,}, "
                "such as the index of to_pandas()."
            ) from None

    def to_pandas(self, split: str | None = None) -> pd.DataFrame:
        """Returns the rows of one split, or else all rows, with the rows' numbers as the index."""
        rows = np.arange(len(self)) if split is None else self.rows(split)
        names = self.graph[self.node_type].terms.tolist() if self.names is None else self.names
        seconds = self.time[rows].astype(np.int64) * (86_400 // self.units_per_day)
        columns = {
            self.headings[0]: pd.Categorical(pd.Index(names))[self.node[rows]],
            self.headings[1]: seconds.astype("datetime64[s]"),
            "label": self.label[rows],
            "split": pd.Categorical.from_codes(self.split[rows], pd.Index(SPLITS)),
        }
        censoring = {"duration": self.duration, "event": self.event}
        columns |= {name: values[rows] for name, values in censoring.items() if values is not None}
        return pd.DataFrame(columns, index=pd.Index(rows, name="row"))

    def metadata(self) -> tuple[list[str], list[tuple[str, str, str]]]:
        """Returns the node and edge types of every batch, in the form that PyG's `to_hetero` takes."""
        return self.graph.node_types, list(self.sampler.relations)

    @cached_property
    def sampler(self) -> NeighbourSampler:
        """The index of the graph's edges, which all loaders share."""
        return NeighbourSampler(self.graph, self.units_per_day)

    def __len__(self) -> int:
        return len(self.node)

    def __repr__(self) -> str:
        sizes = np.bincount(self.split, minlength=len(SPLITS))
        splits = ", ".join(f"{size:,} {name}" for name, size in zip(SPLITS, sizes, strict=True))
        return f"<Task on {self.node_type}: {splits} rows; {self.graph.num_nodes:,} nodes>"


def _plain_names(names: list[str]) -> dict[str, str]:
    """Gives each name one of letters, digits and single underscores. Names that would be the same are numbered."""
    plain: dict[str, str] = {}
    for name in dict.fromkeys(names):
        word = re.sub(r"[\W_]+", "_", GraphSpec(prefixes=PREFIXES).short(name)).strip("_")
        plain[name] = f"{word}_{len(plain)}" if word in plain.values() else word
    return plain
