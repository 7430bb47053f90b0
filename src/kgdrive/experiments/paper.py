"""`train-rgcn --preset paper`: the experiment of Chhetri et al. 2022, which this project calls the RGCN paper.

It splits the readings at random, and trains the network of `rgcn.paper` to tell each one's status on its own day.
That network finds few failed readings or none, so the one of `rgcn.weighted` is always trained and reported beside it.
"""

import json
import logging
import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from safetensors.torch import save

from kgdrive._common.files import PathLike, output_path, replacing
from kgdrive._common.options import DateLike, as_date, check_seed
from kgdrive.evaluation.confusion import Confusion
from kgdrive.experiments.status_task import (
    ALWAYS_GOOD,
    TEST_FROM,
    VALIDATION_FROM,
    WEIGHTED,
    StatusRows,
    ranking_score,
    row_positions,
    scores_frame,
    weighted_answers,
)
from kgdrive.formats.writing import SUFFIXES, write_table
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.paper import fit_paper_network
from kgdrive.rgcn.value_graph import ValueGraph
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import model_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class PaperResult:
    """The result of `train_paper`.

    Attributes:
        test: The confusion matrix of the paper's network on the test readings.
        weighted_test: That of the weighted network, on the same readings.
        average_precision: The failed class's AP on those readings for "rgcn", "weighted_rgcn" and "always_good". It
            is None if no test reading failed.
        threshold: The weighted network calls a reading failed from this score up. The validation readings chose it.
        settings: The layers, width, bases, epochs, learning rate and dropout of "rgcn" and of "weighted_rgcn".
        train_loss: The cross-entropy of the training readings after each epoch of the paper's network.
        validation_loss: The same for the validation readings.
        validation_accuracy: Their accuracy after each epoch.
        best_epoch: The epoch whose weights were kept, counted from 1.
        attributes: Those of the paper's nine attributes that some reading has.
        missing: Those that no reading has.
        readings: How many readings were used, for training and testing together.
        distinct_readings: How many nodes they make in the graph. Equal readings share one, unless `merge` is off.
        failures: How many readings have the status "failed".
        first_day: The first day of the readings.
        last_day: Their last day.
        seed: The seed of the split and of the networks.
        device: Where it ran, "cpu" or "cuda".
        simulated: Whether the workspace holds simulated drives.
        seconds: The wall-clock time to train the paper's network.
        weights: The safetensors file with the weights of the paper's network.
    """

    test: Confusion
    weighted_test: Confusion
    average_precision: dict[str, float | None]
    threshold: float
    settings: dict[str, dict[str, Any]]
    train_loss: list[float]
    validation_loss: list[float]
    validation_accuracy: list[float]
    best_epoch: int
    attributes: list[str]
    missing: list[str]
    readings: int
    distinct_readings: int
    failures: int
    first_day: date
    last_day: date
    seed: int
    device: str
    simulated: bool
    seconds: float
    weights: Path

    @property
    def baseline(self) -> Confusion:
        """The confusion matrix of answering "good" to every test reading."""
        return self.test.always_good()

    @property
    def tests(self) -> dict[str, Confusion]:
        """The confusion matrix of each predictor."""
        return {"rgcn": self.test, WEIGHTED: self.weighted_test, ALWAYS_GOOD: self.baseline}

    def as_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        plain = {name: str(value) if isinstance(value, date | Path) else value for name, value in vars(self).items()}
        del plain["test"], plain["weighted_test"], plain["average_precision"]
        precisions = self.average_precision
        scores = {name: test.as_dict() | {"average_precision": precisions[name]} for name, test in self.tests.items()}
        return scores | plain

    def to_pandas(self) -> pd.DataFrame:
        """Returns a row for each predictor, with its confusion matrix, its accuracy and the failed class's scores."""
        return scores_frame(self.tests, self.average_precision)

    def __repr__(self) -> str:
        found = ", ".join(f"{name} finds {self.tests[name].true_positives}" for name in self.settings)
        return f"<PaperResult: {self.readings:,} readings; of {sum(self.test.matrix[1])} failed in the test, {found}>"


def train_paper(
    *,
    device: str = "auto",
    until: DateLike | None = None,
    seed: int = 0,
    name: str = "paper",
    merge: bool = True,
    layers: int | None = None,
    width: int | None = None,
    bases: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    embeddings: PathLike | None = None,
    workspace: PathLike | None = None,
) -> PaperResult:
    """Trains the RGCN paper's network and a weighted one on a random 70% of the readings, and scores both on the rest.

    They tell a reading's status on its own day, and forecast nothing. So the weights of the paper's network are saved
    in the workspace's `experiments` folder, where `predict` never looks. A setting that is given holds for both
    networks, and the defaults below are those of the paper's.

    Args:
        device: Where the RGCN runs: "auto", "cpu" or "cuda".
        until: The last day whose readings are used. The default is the end of the history.
        seed: The seed of the split and of the networks.
        name: The name of the weights' file, without its suffix.
        merge: Whether equal readings share one node in the graph of the paper's network, which is far quicker.
        layers: How many RGCN layers there are, by default 4.
        width: The size of every layer's output. The default is 8 for the first half of the layers, and then 16.
        bases: How many basis matrices the relations share, by default 4. With 0, each has its own weights.
        epochs: The most epochs to train for, by default 500.
        learning_rate: Adam's learning rate, by default 0.001.
        dropout: The share of each layer's output that is dropped in training, by default 0.2.
        embeddings: A .parquet or .csv file, to which each reading's last state in the paper's network is written.
        workspace: The workspace's folder. The default is $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        The confusion matrices and average precisions of the test readings, the losses, and what was trained on.
    """
    processor, last, folder = choose_device(device), as_date(until, "until") or date.max, Workspace(workspace)
    weights = folder.root / "experiments" / f"{model_folder(folder, name).name}.safetensors"
    check_seed(seed)
    controls = Controls(layers, width, bases, epochs, learning_rate, dropout)
    destination = None if embeddings is None else output_path(embeddings, SUFFIXES)
    manifest = folder.manifest()
    rows = StatusRows.load(folder, manifest, last, named=destination is not None)
    failed, merged = rows.failed, ValueGraph.of(rows.values, True, processor)
    position = row_positions(len(failed), seed)
    training, test = position < VALIDATION_FROM, position >= TEST_FROM
    log.info("Training the paper's network, and then the weighted one, on %s readings.", f"{(~test).sum():,}")
    start = time.perf_counter()
    graph = merged if merge else ValueGraph.of(rows.values, False, processor)
    fit = fit_paper_network(graph, failed, training, ~training & ~test, controls, seed)
    seconds = time.perf_counter() - start
    by_node, threshold, weighted = weighted_answers(merged, failed, training, ~training & ~test, controls, seed)
    scores = {"rgcn": fit.probability[graph.node[test]], WEIGHTED: by_node[merged.node[test]]}
    scores[ALWAYS_GOOD] = np.zeros(test.sum())
    days = [day for day in manifest.days if day <= last]
    result = PaperResult(
        test=Confusion.of(failed[test], scores["rgcn"] > 0.5),
        weighted_test=Confusion.of(failed[test], scores[WEIGHTED] >= threshold),
        average_precision={kind: ranking_score(failed[test], each) for kind, each in scores.items()},
        threshold=threshold,
        settings={"rgcn": vars(fit.settings), WEIGHTED: vars(weighted)},
        **vars(fit.history),
        attributes=list(rows.values),
        missing=rows.missing,
        readings=len(failed),
        distinct_readings=graph.row_nodes,
        failures=int(failed.sum()),
        first_day=min(days),
        last_day=max(days),
        seed=seed,
        device=processor.type,
        simulated=manifest.simulated,
        seconds=seconds,
        weights=weights,
    )
    weights.parent.mkdir(exist_ok=True)
    with replacing(weights) as file:
        tensors = {name: tensor.cpu() for name, tensor in fit.network.state_dict().items()}
        file.write(save(tensors, {"result": json.dumps(result.as_dict())}))
    if destination:
        states = {f"e{number}": column[graph.node] for number, column in enumerate(fit.embeddings.T)}
        write_table(pa.table(rows.names | states), destination)
    return result
