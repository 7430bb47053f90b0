"""The network behind `classify`: two RGCN layers that label the target nodes of any graph, and their training loop."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.progress import progress_bar
from kgdrive.rgcn.layer import RGCNLayer
from kgdrive.rgcn.receptive_field import ReceptiveField

_FULL_DECAY_NODES = 200


@dataclass(frozen=True)
class ClassifierSettings:
    """The classifier's hyperparameters.

    Attributes:
        width: The size of a node's embedding and of its hidden state.
        epochs: How many full-batch steps Adam takes.
        learning_rate: Adam's learning rate.
        weight_decay: The L2 penalty. Beyond 200 training nodes it shrinks in proportion, as the data then count more.
        dropout: The share of the hidden state that is dropped in training.
        bases: How many basis matrices the relations share. None gives each relation its own weights.
    """

    width: int = 16
    epochs: int = 100
    learning_rate: float = 0.01
    weight_decay: float = 0.02
    dropout: float = 0.0
    bases: int | None = None


class NodeNetwork(nn.Module):
    """Embeds each node's sparse features, and passes them through two RGCN layers to give each target's logits."""

    def __init__(self, graph: ReceptiveField, classes: int, settings: ClassifierSettings) -> None:
        super().__init__()
        # The embeddings start small, so that weight decay erases those that training never reaches. They must not
        # start at zero, or the network fails to learn interactions between features.
        self.embedding = nn.Parameter(0.2 * torch.randn(graph.features.shape[1], settings.width))
        self.outer = RGCNLayer(settings.width, settings.width, len(graph.outer.each), settings.bases)
        self.inner = RGCNLayer(settings.width, classes, len(graph.inner.each), settings.bases)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, graph: ReceptiveField) -> Tensor:
        x = self.outer(torch.sparse.mm(graph.features, self.embedding), graph.outer)[: graph.near]
        return self.inner(self.dropout(x.relu()), graph.inner)[: graph.targets]


def classify_nodes(graph: ReceptiveField, nodes: Ints, labels: Ints, settings: ClassifierSettings, seed: int) -> Floats:
    """Trains on the `labels` of some target `nodes`, and returns every target's probability of each class."""
    device = graph.features.device
    known, truth = torch.tensor(nodes, device=device), torch.tensor(labels, device=device)
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus), progress_bar("Training", settings.epochs) as advance:
        torch.manual_seed(seed)
        network = NodeNetwork(graph, int(labels.max()) + 1, settings).to(device)
        decay = settings.weight_decay * min(1, _FULL_DECAY_NODES / len(nodes))
        optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, weight_decay=decay)
        for _ in range(settings.epochs):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(graph)[known], truth).backward()
            optimizer.step()
            advance(1)
    with torch.no_grad():
        return network.eval()(graph).softmax(1).cpu().numpy()
