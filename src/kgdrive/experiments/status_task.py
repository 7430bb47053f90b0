"""The RGCN paper's task, which `paper` and `compare_paper` share: to tell each reading's status on its own day."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import precision_recall_curve
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.confusion import Confusion
from kgdrive.evaluation.metrics import average_precision
from kgdrive.forecast.history import SPEC, FleetHistory
from kgdrive.graph.convert import convert
from kgdrive.graph.hetero import hetero_data
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.value_graph import ValueGraph
from kgdrive.rgcn.weighted import fit_weighted_network
from kgdrive.sources.attributes import PAPER_ATTRIBUTES
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.vocabulary import KG

# Where `row_positions` is cut. The paper trains on 70% of the rows, and a seventh of those decide when to stop.
VALIDATION_FROM, TEST_FROM = 0.6, 0.7
WEIGHTED, ALWAYS_GOOD = "weighted_rgcn", "always_good"  # the predictors that are reported beside the paper's network
_FEWEST_READINGS = 10
_DAYS_AT_ONCE = 7  # Converting takes far more memory than the columns that are kept, so it is done in parts.
_PREDICATES = {RDF_TYPE, SPEC.label, SPEC.time, SPEC.entity, KG + "serialNumber", *(KG + a for a in PAPER_ATTRIBUTES)}


@dataclass(frozen=True)
class StatusRows:
    """The readings that have a status.

    Attributes:
        values: A column for each of the paper's nine attributes that some reading has, with NaN where one is missing.
        failed: Whether each reading's status is "failed".
        names: A column of the readings' serial numbers and one of their dates, if those were asked for.
    """

    values: dict[str, Floats]
    failed: Mask
    names: dict[str, pa.Array]

    @classmethod
    def load(cls, workspace: Workspace, manifest: Manifest, last: date = date.max, named: bool = False) -> Self:
        """Converts the readings up to the day `last`. With `named`, it also finds whose they are."""
        require_readings(workspace, manifest, last=last)
        days = sorted(day for day in manifest.days if day <= last)
        spans = (days[start : start + _DAYS_AT_ONCE] for start in range(0, len(days), _DAYS_AT_ONCE))
        parts = [cls._of(_graph(workspace, manifest, span[0], span[-1]), manifest, named) for span in spans]
        failed = np.concatenate([part.failed for part in parts])
        if len(failed) < _FEWEST_READINGS or not failed.any():
            raise KgdriveError(
                f"The paper's experiment needs {_FEWEST_READINGS} readings with a kg:status, one of them failed. "
                f"There are {len(failed):,}, and {failed.sum():,} failed. Add more with `kgdrive build-kg`."
            )
        values = {}
        for name in PAPER_ATTRIBUTES:
            if any(name in part.values for part in parts):
                columns = [part.values.pop(name, np.full(len(part.failed), np.nan, np.float32)) for part in parts]
                values[name] = np.concatenate(columns)
        if not values:
            raise KgdriveError(
                f"The readings have none of the paper's attributes ({', '.join(PAPER_ATTRIBUTES)}). "
                "Build a workspace from files that have some, with --mapping paper."
            )
        names = {name: pa.chunked_array([part.names[name] for part in parts]) for name in parts[0].names}
        return cls(values, failed, names)

    @classmethod
    def _of(cls, data: HeteroData, manifest: Manifest, named: bool) -> Self:
        readings = data[SPEC.short(KG + "Reading")]
        rows = np.flatnonzero(readings.y.numpy() >= 0)
        is_failure = np.array([name == SPEC.short(KG + "Failed") for name in readings.classes], bool)
        columns = ((name, column[rows]) for name, column in zip(readings.x_names, readings.x.numpy().T, strict=True))
        values = {name: column for name, column in columns if not np.isnan(column).all()}
        names = {}
        if named:
            fleet = FleetHistory.of(data, manifest)
            days = fleet.timeline.day[rows].astype("datetime64[D]")
            names = {"serial_number": fleet.names(fleet.serials, rows), "date": pa.array(days)}
        return cls(values, is_failure[readings.y.numpy()[rows]], names)

    @property
    def missing(self) -> list[str]:
        """Those of the paper's attributes that no reading has."""
        return [attribute for attribute in PAPER_ATTRIBUTES if attribute not in self.values]


def _graph(workspace: Workspace, manifest: Manifest, first: date, last: date) -> HeteroData:
    """Converts those triples of the days from `first` to `last` that the task needs."""
    tables = (
        replace(table, objects=[(kind, cells) for kind, cells in table.objects if kind.predicate in _PREDICATES])
        for table in workspace.triple_tables(manifest, first, last)
    )
    return hetero_data(convert(tables, SPEC, may_repeat=False))


def row_positions(rows: int, seed: int) -> Floats:
    """Shuffles the rows, and returns each one's position as a fraction. Those from `TEST_FROM` up are the test set."""
    return np.random.default_rng(seed).permutation(rows) / rows


def ranking_score(failed: Mask, scores: Floats) -> float | None:
    """Returns the average precision of the failed class, or None if no row failed."""
    return average_precision(failed, scores) if failed.any() else None


def scores_frame(tests: Mapping[str, Confusion], average_precisions: Mapping[str, float | None]) -> pd.DataFrame:
    """Returns a row for each predictor, with its confusion matrix, its accuracy and the failed class's scores."""
    rows = [
        {"model": name, "average_precision": average_precisions[name], "accuracy": test.accuracy}
        | asdict(test.failed)
        | asdict(test)
        for name, test in tests.items()
    ]
    return pd.DataFrame(rows).astype({"average_precision": float})


def weighted_answers(
    graph: ValueGraph, failed: Mask, training: Mask, validation: Mask, controls: Controls, seed: int
) -> tuple[Floats, float, Controls]:
    """Trains the weighted network, and returns its score for each row node, its threshold and its settings.

    A score at or above the threshold means "failed". It is the one with the best F1 on the validation rows or, if
    none of those failed, on the training rows and them together.
    """
    scores, settings = fit_weighted_network(graph, failed, training, controls, seed)
    rows = validation if failed[validation].any() else training | validation
    if not failed[rows].any():
        return scores, 1.0, settings
    shares = graph.label_shares(failed, rows).cpu().numpy().ravel()
    labels = np.tile([False, True], len(scores))
    precision, recall, thresholds = precision_recall_curve(labels, scores.repeat(2), sample_weight=shares)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return scores, float(thresholds[f1[:-1].argmax()]), settings
