"""Times `RGCNLayer` against PyG's `RGCNConv` on three kinds of graph, and then runs gpu.py.

usage: python benchmarks/layer.py BACKBLAZE [--small] [--json]

BACKBLAZE holds the archives of 2018Q1 and 2018Q2. The first rows of 2018 are used as the readings of the paper's graph,
where equal ones are not merged. The default model draws its batches from all of them.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import backblaze
import gpu
import layer_race
import numpy as np
import pyarrow.dataset as ds
import torch
from torch_geometric.nn import RGCNConv

import kgdrive
from kgdrive.forecast.history import FleetHistory
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn import Relations
from kgdrive.rgcn.batch import Batch, Shape
from kgdrive.rgcn.network import Network
from kgdrive.sources.attributes import PAPER_ATTRIBUTES
from kgdrive.workspace.folder import Workspace

READINGS, CPU = 250_000, torch.device("cpu")
RANDOM_RELATIONS, RANDOM_DEGREE = 20, 10


def paper_task(history: Path, readings: int) -> tuple:
    table = ds.dataset(history).head(readings).to_pandas()
    columns = table.filter([f"smart_{name.removeprefix('smart')}_raw" for name in PAPER_ATTRIBUTES])
    values = {name: column.to_numpy(np.float32, na_value=np.nan) for name, column in columns.items()}
    return gpu.paper_task(values, table["failure"].to_numpy(bool), CPU)


def random_task(nodes: int) -> tuple:
    """Returns a network of two residual layers, a graph and labels. All are random."""
    torch.manual_seed(0)
    edges = torch.randint(nodes, (2, RANDOM_DEGREE * nodes))
    relations = Relations.from_edge_index(edges, torch.randint(RANDOM_RELATIONS, edges[0].shape), RANDOM_RELATIONS)
    network = Network(Shape([8], [32] * 3, [RANDOM_RELATIONS] * 2, outputs=2, bases=3, residual=True))
    return network, Batch([torch.randn(nodes, 8)], [relations] * 2, nodes), torch.rand(nodes, 2) / nodes


def fleet(history: Path) -> Timeline:
    with TemporaryDirectory() as folder:
        kgdrive.build_kg(history, index=False, workspace=(root := Path(folder, "workspace")))
        return FleetHistory.load(Workspace(root), Workspace(root).manifest()).hard_disks()


def races(history: Path, small: bool) -> Iterator[tuple[str, tuple[float, str]]]:
    readings = gpu.SMALL_READINGS if small else READINGS
    yield (
        f"A training step on CPU: the paper's graph and network, {readings:,} real readings",
        layer_race.race_network(*paper_task(history, readings), [RGCNConv]),
    )
    yield (
        f"A training step on CPU: a random graph of {readings // 5:,} nodes and {RANDOM_RELATIONS} relations",
        layer_race.race_network(*random_task(readings // 5), [RGCNConv]),
    )
    yield (
        f"The layer on CPU: the default model's batches, {'simulated' if small else 'real'} drives",
        layer_race.race_default_batches(gpu.simulated_fleet(gpu.SMALL_DRIVES) if small else fleet(history), CPU, 10),
    )


def main() -> None:
    parser = gpu.arguments(__doc__)
    parser.add_argument("backblaze", type=Path, help=backblaze.FOLDER_HELP)
    args = parser.parse_args()
    for work, (ratio, words) in races(backblaze.history(args.backblaze, "2018"), args.small):
        row = {"work": work, "peer": "PyG `RGCNConv`", "measured": words}
        gpu.show(row | {"met": None if args.small else ratio >= 3}, args.json)
    for row in gpu.rows(torch.device("cuda"), args.small):
        gpu.show(row, args.json)


if __name__ == "__main__":
    main()
