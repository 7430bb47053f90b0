"""The experiment of Chhetri et al. 2022: readings are classified by their status on the day."""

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
_PATIENCE = 150  # the paper gives none


@dataclass
class TrainingHistory:
    """A value for each epoch, all measured without dropout."""

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    best_epoch: int = 0  # counted from 1; its weights are kept
    reading_nodes: int = 0


class PaperRGCN:
    """Rows are the readings of one graph. `values` has a column for each attribute, with NaN where it is missing."""

    network: PaperNetwork

    def __init__(self, seed: int = 0, device: torch.device | None = None, merge: bool = True, epochs: int = EPOCHS):
        self.seed, self.device, self.merge, self.epochs = seed, device or torch.device("cpu"), merge, epochs

    def fit(self, values: Mapping[str, Floats], failed: Mask, train: Mask, validation: Mask) -> TrainingHistory:
        """Every row is in the graph, but only the labels of `train` and `validation` are read."""
        graph = ValueGraph.of(values, self.merge, self.device)
        with torch.random.fork_rng([self.device] * (self.device.type == "cuda")):
            torch.manual_seed(self.seed)
            self.network = PaperNetwork(len(values)).to(self.device)
            return self._train(graph, graph.tally(failed, train), graph.tally(failed, validation))

    @torch.no_grad()
    def probability(self, values: Mapping[str, Floats]) -> Floats:
        """Each row's probability of having the status "failed"."""
        graph = ValueGraph.of(values, self.merge, self.device)
        return self.network.eval()(graph)[:, 1].exp().cpu().numpy()[graph.node]

    def _train(self, graph: ValueGraph, train: Tensor, validation: Tensor) -> TrainingHistory:
        optimizer = torch.optim.Adam(self.network.parameters(), lr=_LEARNING_RATE)
        history, best, weights = TrainingHistory(reading_nodes=graph.readings), (-1.0, 0.0), self.network.state_dict()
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
                # The paper watches accuracy. That stalls as soon as every answer is "good", so the loss breaks ties.
                if (accuracy, -loss) > best:
                    best, history.best_epoch, weights = (accuracy, -loss), epoch, deepcopy(self.network.state_dict())
                elif epoch - history.best_epoch >= _PATIENCE:
                    break
                advance(1)
        self.network.load_state_dict(weights)
        return history


def _cross_entropy(log_probabilities: Tensor, shares: Tensor) -> Tensor:
    return -(log_probabilities * shares).sum()
