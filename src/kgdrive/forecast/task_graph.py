"""Cuts a workspace's graph down to what a forecast may read, and adds each failure as a fact from the next day on."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import torch
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Ints
from kgdrive._common.errors import KgdriveError
from kgdrive.graph.hetero import add_nodes
from kgdrive.graph.sampler import EdgeType, edge_times, in_time_order
from kgdrive.graph.spec import LITERAL
from kgdrive.graph.terms import Terms
from kgdrive.workspace.vocabulary import is_input

READING, FAILURE = "Reading", "PastFailure"


def task_graph(data: HeteroData, readings: Ints, failed: Ints, failure_days: Ints) -> tuple[HeteroData, EdgeType]:
    """Builds the graph of the drives' task. It changes `data`.

    Args:
        data: The workspace's graph, with only inputs in `x`.
        readings: The readings to keep, in ascending order.
        failed: For each failure, the drive's last reading up to it, as a place in `readings`.
        failure_days: The day of each failure.

    Returns:
        The graph, and the type of the edges from readings to their drives. The readings' attribute `source` gives
        each one's place in `readings`.
    """
    to_drive, *others = (kind for kind in data.edge_types if kind[:2] == (READING, "drive"))
    if others:
        raise KgdriveError(
            f"Some drives are {to_drive[2]} and some {others[0][2]}. Give them one class in the mapping."
        )
    for key in ("y", "classes", "x_exact", "x_exact_names"):
        data[READING].pop(key, None)
    for kind in data.edge_types:
        if not is_input(kind[1]):
            del data[kind]
    if len(readings) < data[READING].num_nodes:
        data = data.subgraph({READING: torch.from_numpy(readings)})
    data[READING].source = torch.arange(len(readings), dtype=torch.int32)
    data = _from_first_readings(data, to_drive)
    _add_failures(data, to_drive, failed, failure_days)
    return in_time_order(data), to_drive


def _from_first_readings(data: HeteroData, to_drive: EdgeType) -> HeteroData:
    """Hides each drive until its first reading, even if a table without dates lists it, and drops those with none."""
    drive = to_drive[2]
    drives, first_readings = np.unique(data[to_drive].edge_index[1].numpy(), return_index=True)
    first_day = data[READING].time[first_readings]
    if len(drives) < data[drive].num_nodes:
        data = data.subgraph({drive: torch.from_numpy(drives)})
    for kind, store in data.edge_items():
        for node_type, nodes in zip((kind[0], kind[2]), store.edge_index, strict=True):
            if node_type == drive and kind != to_drive:
                store.since = torch.maximum(torch.from_numpy(edge_times(data, kind)), first_day[nodes])
    return data


def _add_failures(data: HeteroData, to_drive: EdgeType, failed: Ints, days: Ints) -> None:
    """Adds a node for each failure. It links to the drive, and to what the drive and its last reading linked to."""
    drive, drives = to_drive[2], data[to_drive].edge_index[1].numpy()[failed]
    terms = pa.array([f"{name}/failure" for name in data[drive].terms[drives]], pa.large_string())
    found = defaultdict(list)
    for (start, name, end), store in data.edge_items():
        if start not in (READING, drive) or end in (READING, LITERAL) or start == end:
            continue
        failure_of = np.full(data[start].num_nodes, -1)
        failure_of[failed if start == READING else drives] = np.arange(len(failed))
        sources, ends = store.edge_index.numpy()
        edges = np.flatnonzero(failure_of[sources] >= 0)
        edges = edges[edge_times(data, (start, name, end))[edges] <= days[failure_of[sources[edges]]]]
        found[FAILURE, name, end].append(np.stack([failure_of[sources[edges]], ends[edges]]))
    add_nodes(data, FAILURE, num_nodes=len(failed), terms=Terms.of(terms), time=torch.from_numpy(days + 1))
    for kind, parts in found.items():
        data[kind].edge_index = torch.from_numpy(np.unique(np.hstack(parts), axis=1))
