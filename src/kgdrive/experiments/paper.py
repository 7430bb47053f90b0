"""`train-rgcn --preset paper`: the experiment of Chhetri et al. 2022, which this project calls the RGCN paper.

It reads the readings from the workspace, splits them at random, and trains the network of `rgcn.paper` to tell each
reading's status on its own day. `compare_paper` uses the same rows and the same way of splitting them.
"""

import json
import logging
import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors.torch import save

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, replacing
from kgdrive._common.options import DateLike, as_date, check_seed
from kgdrive.evaluation.confusion import Confusion
from kgdrive.graph.numbering import as_numbers, to_float32
from kgdrive.mapping.tables import Property
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.paper import PaperRGCN
from kgdrive.sources.attributes import PAPER_ATTRIBUTES
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import model_folder
from kgdrive.workspace.vocabulary import KG

log = logging.getLogger(__name__)

# Where `row_positions` is cut. The paper trains on 70% of the rows, and a seventh of those decide when to stop.
VALIDATION_FROM, TEST_FROM = 0.6, 0.7
_FEWEST_READINGS = 10


@dataclass(frozen=True)
class PaperResult:
    """The result of `train_paper`.

    Attributes:
        test: The network's confusion matrix on the test readings.
        train_loss: The cross-entropy of the training readings after each epoch.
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
        seed: The seed of the split and of the network.
        device: Where it ran, "cpu" or "cuda".
        simulated: Whether the workspace holds simulated drives.
        seconds: The wall-clock time of the training.
        weights: The safetensors file with the network's weights.
    """

    test: Confusion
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

    def as_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        plain = {name: str(value) if isinstance(value, date | Path) else value for name, value in vars(self).items()}
        del plain["test"]
        return {"rgcn": self.test.as_dict(), "always_good": self.baseline.as_dict()} | plain


def train_paper(
    *,
    device: str = "auto",
    until: DateLike | None = None,
    seed: int = 0,
    name: str = "paper",
    merge: bool = True,
    workspace: PathLike | None = None,
) -> PaperResult:
    """Trains the RGCN paper's network on a random 70% of the readings, and scores it on the rest.

    The network tells a reading's status on its own day, and forecasts nothing. So its weights are saved in the
    workspace's `experiments` folder, where `predict` never looks.

    Args:
        device: Where the RGCN runs: "auto", "cpu" or "cuda".
        until: The last day whose readings are used. The default is the end of the history.
        seed: The seed of the split and of the network.
        name: The name of the weights' file, without its suffix.
        merge: Whether equal readings share one node of the graph, which is far quicker.
        workspace: The workspace's folder. The default is $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        The confusion matrix of the test readings, the losses by epoch, and what was trained on.
    """
    processor, last, folder = choose_device(device), as_date(until, "until") or date.max, Workspace(workspace)
    weights = folder.root / "experiments" / f"{model_folder(folder, name).name}.safetensors"
    check_seed(seed)
    manifest = folder.manifest()
    values, failed = paper_rows(folder, manifest, last)
    position, model = row_positions(len(failed), seed), PaperRGCN(seed, processor, merge)
    train, test = position < VALIDATION_FROM, position >= TEST_FROM
    log.info("Training the paper's network on %s readings.", f"{(~test).sum():,}")
    start = time.perf_counter()
    history = model.fit(values, failed, train, ~train & ~test)
    seconds = time.perf_counter() - start
    days = [day for day in manifest.days if day <= last]
    result = PaperResult(
        test=Confusion.of(failed[test], model.probability(values)[test] > 0.5),
        train_loss=history.train_loss,
        validation_loss=history.validation_loss,
        validation_accuracy=history.validation_accuracy,
        best_epoch=history.best_epoch,
        attributes=list(values),
        missing=[attribute for attribute in PAPER_ATTRIBUTES if attribute not in values],
        readings=len(failed),
        distinct_readings=history.reading_nodes,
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
        file.write(save(model.network.state_dict(), {"result": json.dumps(result.as_dict())}))
    return result


def row_positions(rows: int, seed: int) -> Floats:
    """Shuffles the rows, and returns each one's position as a fraction. Those from `TEST_FROM` up are the test set."""
    return np.random.default_rng(seed).permutation(rows) / rows


def paper_rows(workspace: Workspace, manifest: Manifest, last: date = date.max) -> tuple[dict[str, Floats], Mask]:
    """Reads the paper's inputs and labels from the triple tables, with a row for each reading up to the day `last`.

    Returns a column for each of the nine attributes that some reading has, and whether each status is "failed".
    """
    require_readings(workspace, manifest, last=last)
    parts: dict[str, list[Floats]] = {attribute: [] for attribute in PAPER_ATTRIBUTES}
    labels = [np.zeros(0, bool)]
    for table in workspace.triple_tables(manifest, last=last):
        if (status := dict(table.objects).get(Property(KG + "status"))) is None:
            continue
        known = status.is_valid()
        literals = {prop.predicate: cells for prop, cells in table.objects if prop.datatype}
        labels.append(pc.equal(flat(status.filter(known)), KG + "Failed").to_numpy(zero_copy_only=False))
        for attribute, found in parts.items():
            cells = literals.get(KG + attribute, pa.nulls(len(table)))
            found.append(to_float32(as_numbers(cells.filter(known))))
    failed = np.concatenate(labels)
    if len(failed) < _FEWEST_READINGS or not failed.any():
        raise KgdriveError(
            f"The paper's experiment needs {_FEWEST_READINGS} readings with a kg:status, one of them failed. "
            f"There are {len(failed):,}, and {failed.sum():,} failed. Add more with `kgdrive build-kg`."
        )
    joined = ((attribute, np.concatenate(parts.pop(attribute))) for attribute in PAPER_ATTRIBUTES)
    if not (values := {attribute: column for attribute, column in joined if not np.isnan(column).all()}):
        raise KgdriveError(
            f"The readings have none of the paper's attributes ({', '.join(PAPER_ATTRIBUTES)}). "
            "Build a workspace from files that have some, with --mapping paper."
        )
    return values, failed
