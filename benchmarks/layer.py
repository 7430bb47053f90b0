"""Times a training step with `RGCNLayer` against PyG's `RGCNConv` on three kinds of graph, and then runs gpu.py.

usage: python benchmarks/layer.py HISTORY.parquet [--small] [--json]

HISTORY has Backblaze's columns, and its first rows are used as the readings. Equal readings are not merged.
"""

from pathlib import Path

import gpu
import numpy as np
import pandas as pd
import pyarrow.dataset as ds
import torch
from torch import Tensor, nn
from torch_geometric.nn import RGCNConv

from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.rgcn import Relations, RGCNLayer
from kgdrive.rgcn.layer import Relation
from kgdrive.rgcn.value_graph import ValueGraph
from kgdrive.sources.attributes import PAPER_ATTRIBUTES

READINGS, DEFAULT = 250_000, Settings()
RANDOM_RELATIONS, RANDOM_DEGREE = 20, 10


class Residual(nn.Module):
    """A stack of residual layers, with the sizes of the default model."""

    def __init__(self, relations: int) -> None:
        super().__init__()
        sizes = DEFAULT.width, DEFAULT.width, relations, DEFAULT.bases
        self.layers = nn.ModuleList(RGCNLayer(*sizes) for _ in range(DEFAULT.layers))
        self.encode, self.decode = nn.Linear(8, DEFAULT.width), nn.Linear(DEFAULT.width, 2)

    def forward(self, graph: ValueGraph) -> Tensor:
        x = self.encode(graph.x)
        for layer in self.layers:
            x = x + layer(x, graph.relations).relu()
        return self.decode(x).log_softmax(1)


def residual_task(relations: Relations, nodes: int) -> tuple:
    """Returns a network, a graph and labels. The features and labels are random, which costs as much as real ones."""
    torch.manual_seed(0)
    graph = ValueGraph(torch.randn(nodes, 8), relations, np.arange(nodes), nodes)
    return (
        Residual(len(relations.each)),
        graph,
        graph.label_shares(graph.x[:, 0].numpy() > 1, np.ones(nodes, bool)).float(),
    )


def paper_task(table: pd.DataFrame) -> tuple:
    columns = table.filter([f"smart_{name.removeprefix('smart')}_raw" for name in PAPER_ATTRIBUTES])
    values = {name: column.to_numpy(np.float32, na_value=np.nan) for name, column in columns.items()}
    return gpu.paper_task(values, table["failure"].to_numpy(bool), torch.device("cpu"))


def lag_task(table: pd.DataFrame) -> tuple:
    """Builds a graph in which each reading gets messages from its drive's earlier readings, and from its model."""
    table = table.sort_values(["serial_number", "date"])
    drive, (model, models) = pd.factorize(table["serial_number"])[0], pd.factorize(table["model"])
    edges = [(rows := np.flatnonzero(drive[lag:] == drive[:-lag]), rows + lag) for lag in DEFAULT.lags]
    edges.append((len(table) + model, np.arange(len(table))))
    relations = Relations([Relation.from_edges(*map(torch.tensor, ends)) for ends in edges])
    return residual_task(relations, len(table) + len(models))


def random_task(table: pd.DataFrame) -> tuple:
    torch.manual_seed(0)
    nodes = len(table) // 5
    edges = torch.randint(nodes, (2, RANDOM_DEGREE * nodes))
    types = torch.randint(RANDOM_RELATIONS, edges[0].shape)
    return residual_task(Relations.from_edge_index(edges, types, RANDOM_RELATIONS), nodes)


def main() -> None:
    parser = gpu.arguments(__doc__)
    parser.add_argument("history", type=Path)
    args = parser.parse_args()
    table = ds.dataset(args.history).head(gpu.SMALL_READINGS if args.small else READINGS).to_pandas()
    tasks = {
        f"the paper's graph and network, {len(table):,} real readings": paper_task,
        "the default model's lags and link, the same readings": lag_task,
        f"a random graph of {len(table) // 5:,} nodes and {RANDOM_RELATIONS} relations": random_task,
    }
    for name, task in tasks.items():
        ratio, words = gpu.race(*task(table), [RGCNConv])
        row = {"work": f"A training step on CPU: {name}", "peer": "PyG `RGCNConv`", "measured": words}
        gpu.show(row | {"met": None if args.small else ratio >= 3}, args.json)
    for row in gpu.rows(torch.device("cuda"), args.small):
        gpu.show(row, args.json)


if __name__ == "__main__":
    main()
