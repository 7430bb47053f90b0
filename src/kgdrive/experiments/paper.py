"""The RGCN paper's experiment: tell a reading's status on its own day, with rows split at random."""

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
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import model_folder
from kgdrive.workspace.vocabulary import KG

log = logging.getLogger(__name__)

ATTRIBUTES = tuple(f"smart{number}" for number in (5, 10, 187, 188, 189, 190, 197, 198, 199))
# Bounds on `row_positions`. The paper trains on 70%; the last seventh of that is watched for early stopping.
VALIDATION_FROM, TEST_FROM = 0.6, 0.7
_FEWEST_READINGS = 10


@dataclass(frozen=True)
class PaperResult:
    test: Confusion
    train_loss: list[float]
    validation_loss: list[float]
    validation_accuracy: list[float]
    best_epoch: int
    attributes: list[str]
    missing: list[str]  # those of the nine that no reading has
    readings: int
    distinct_readings: int  # the graph's reading nodes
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
        return self.test.always_good()

    def as_dict(self) -> dict[str, Any]:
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
    """Train the paper's network on 70% of the readings, and score the rest.

    It forecasts nothing, so it is saved in the workspace's `experiments`, where `predict` never looks.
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
    seconds, days = time.perf_counter() - start, [day for day in manifest.days if day <= last]
    result = PaperResult(
        test=Confusion.of(failed[test], model.probability(values)[test] > 0.5),
        train_loss=history.train_loss,
        validation_loss=history.validation_loss,
        validation_accuracy=history.validation_accuracy,
        best_epoch=history.best_epoch,
        attributes=list(values),
        missing=[attribute for attribute in ATTRIBUTES if attribute not in values],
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
    """Each row's place in a random order, from 0 up to 1. The rows from `TEST_FROM` on are the test set."""
    return np.random.default_rng(seed).permutation(rows) / rows


def paper_rows(workspace: Workspace, manifest: Manifest, last: date = date.max) -> tuple[dict[str, Floats], Mask]:
    """(a column for each of the nine attributes that occurs, whether the status is failed), by day and reading."""
    require_readings(workspace, manifest, last=last)
    parts: dict[str, list[Floats]] = {attribute: [] for attribute in ATTRIBUTES}
    labels = [np.zeros(0, bool)]
    for table in workspace.triple_tables(manifest, last=last):
        if (status := dict(table.objects).get(Property(KG + "status"))) is None:
            continue
        known, columns = status.is_valid(), {kind.predicate: cells for kind, cells in table.objects if kind.datatype}
        labels.append(pc.equal(flat(status.filter(known)), KG + "Failed").to_numpy(zero_copy_only=False))
        for attribute, found in parts.items():
            cells = columns.get(KG + attribute, pa.nulls(len(table)))
            found.append(to_float32(as_numbers(cells.filter(known))))
    failed = np.concatenate(labels)
    if len(failed) < _FEWEST_READINGS or not failed.any():
        raise KgdriveError(
            f"The paper's experiment needs {_FEWEST_READINGS} readings with a kg:status, one of them failed. "
            f"There are {len(failed):,}, and {failed.sum():,} failed. Add more with `kgdrive build-kg`."
        )
    joined = ((attribute, np.concatenate(parts.pop(attribute))) for attribute in ATTRIBUTES)
    if not (values := {attribute: column for attribute, column in joined if not np.isnan(column).all()}):
        raise KgdriveError(
            f"The readings have none of the paper's attributes ({', '.join(ATTRIBUTES)}). "
            "Build a workspace from files that have some, with --mapping paper."
        )
    return values, failed
