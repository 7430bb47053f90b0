"""Classifies the target nodes of any graph with two relational layers."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.progress import progress_bar
from kgdrive.rgcn.layer import RGCNLayer
from kgdrive.rgcn.receptive_field import ReceptiveField

_FEW = 200


@dataclass(frozen=True)
class ClassifierSettings:
    width: int = 16
    epochs: int = 100
    learning_rate: float = 0.01
    weight_decay: float = 0.02  # up to `_FEW` training nodes; with more it shrinks, as a prior's weight does
    dropout: float = 0.0
    bases: int | None = None


class NodeNetwork(nn.Module):
    def __init__(self, graph: ReceptiveField, classes: int, recipe: ClassifierSettings) -> None:
        super().__init__()
        # Small, so that weight decay wipes out those that training never reaches. From zero, no interplay is found.
        self.embedding = nn.Parameter(0.2 * torch.randn(graph.features.shape[1], recipe.width))
        self.outer = RGCNLayer(recipe.width, recipe.width, len(graph.outer.each), recipe.bases)
        self.inner = RGCNLayer(recipe.width, classes, len(graph.inner.each), recipe.bases)
        self.dropout = nn.Dropout(recipe.dropout)

    def forward(self, graph: ReceptiveField) -> Tensor:
        x = self.outer(torch.sparse.mm(graph.features, self.embedding), graph.outer)[: graph.near]
        return self.inner(self.dropout(x.relu()), graph.inner)[: graph.targets]


def classify_nodes(graph: ReceptiveField, nodes: Ints, labels: Ints, recipe: ClassifierSettings, seed: int) -> Floats:
    """Learn the `labels` of some target `nodes`, and return every target's probability of each class."""
    device = graph.features.device
    known, truth = torch.tensor(nodes, device=device), torch.tensor(labels, device=device)
    with torch.random.fork_rng([device] * (device.type == "cuda")), progress_bar("Training", recipe.epochs) as advance:
        torch.manual_seed(seed)
        network = NodeNetwork(graph, int(labels.max()) + 1, recipe).to(device)
        decay = recipe.weight_decay * min(1, _FEW / len(nodes))
        optimizer = torch.optim.Adam(network.parameters(), recipe.learning_rate, weight_decay=decay)
        for _ in range(recipe.epochs):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(graph)[known], truth).backward()
            optimizer.step()
            advance(1)
    with torch.no_grad():
        return network.eval()(graph).softmax(1).cpu().numpy()
