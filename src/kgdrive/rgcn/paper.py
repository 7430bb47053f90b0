"""Trains the network of Chhetri et al. 2022, which `value_graph` defines, to classify the rows of a table."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field

import torch
from torch import Tensor

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.progress import progress_bar
from kgdrive.rgcn.value_graph import PaperNetwork, ValueGraph

EPOCHS = 500
_LEARNING_RATE = 1e-3
_PATIENCE = 150  # training stops after this many epochs without progress; the paper states no number


@dataclass
class TrainingHistory:
    """How training went. The lists have a value for each epoch, measured without dropout.

    Attributes:
        train_loss: The cross-entropy of the training rows.
        validation_loss: The cross-entropy of the validation rows.
        validation_accuracy: The accuracy on the validation rows.
        best_epoch: The epoch whose weights were kept, counted from 1.
        reading_nodes: How many nodes of the graph stand for rows.
    """

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    best_epoch: int = 0
    reading_nodes: int = 0


class PaperRGCN:
    """A binary classifier of a table's rows. `values` has a column for each attribute, with NaN where one is missing.

    `merge` lets equal rows share a node of the graph, and `epochs` is the most that training may take.
    """

    network: PaperNetwork

    def __init__(self, seed: int = 0, device: torch.device | None = None, merge: bool = True, epochs: int = EPOCHS):
        self.seed, self.device, self.merge, self.epochs = seed, device or torch.device("cpu"), merge, epochs

    def fit(self, values: Mapping[str, Floats], positive: Mask, train: Mask, validation: Mask) -> TrainingHistory:
        """Trains a new network. Every row is in the graph, but only the labels of `train` and `validation` are read."""
        graph = ValueGraph.of(values, self.merge, self.device)
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(self.seed)
            self.network = PaperNetwork(len(values)).to(self.device)
            return self._train(graph, graph.label_shares(positive, train), graph.label_shares(positive, validation))

    @torch.no_grad()
    def probability(self, values: Mapping[str, Floats]) -> Floats:
        """Returns each row's probability of being positive."""
        graph = ValueGraph.of(values, self.merge, self.device)
        return self.network.eval()(graph)[:, 1].exp().cpu().numpy()[graph.node]

    def _train(self, graph: ValueGraph, train: Tensor, validation: Tensor) -> TrainingHistory:
        """Runs full-batch Adam with early stopping, and leaves the network with its best epoch's weights."""
        optimizer = torch.optim.Adam(self.network.parameters(), lr=_LEARNING_RATE)
        history = TrainingHistory(reading_nodes=graph.row_nodes)
        best, weights = (-1.0, 0.0), self.network.state_dict()
        with progress_bar("Training", self.epochs) as advance:
            for epoch in range(1, self.epochs + 1):
                optimizer.zero_grad()
                _cross_entropy(self.network.train()(graph), train).backward()
                optimizer.step()
                with torch.no_grad():
                    out = self.network.eval()(graph)
                loss = _cross_entropy(out, validation).item()
                accuracy = round(validation.gather(1, out.argmax(1, keepdim=True)).sum().item(), 12)
                history.train_loss.append(_cross_entropy(out, train).item())
                history.validation_loss.append(loss)
                history.validation_accuracy.append(accuracy)
                # The paper stops on accuracy. That stalls once every answer is negative, so the loss breaks ties.
                if (accuracy, -loss) > best:
                    best, history.best_epoch, weights = (accuracy, -loss), epoch, deepcopy(self.network.state_dict())
                elif epoch - history.best_epoch >= _PATIENCE:
                    break
                advance(1)
        self.network.load_state_dict(weights)
        return history


def _cross_entropy(log_probabilities: Tensor, shares: Tensor) -> Tensor:
    return -(log_probabilities * shares).sum()
