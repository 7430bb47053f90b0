"""Saves and loads trained models, whatever their kind.

Each model has a folder under `models/` in the workspace. Its card, `card.json`, describes the model and names its
other files, so replacing the card commits a new version. What those files hold is up to the model's own code.
"""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from kgdrive._common.arrays import Floats
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import make_folder, replacing
from kgdrive.evaluation.metrics import Quality
from kgdrive.workspace.checked_files import FileName, Versioned, read_checked, read_versioned, write_checked
from kgdrive.workspace.folder import Workspace

RULE_KINDS = ("rule", "counters")  # the kinds of model whose scores only rank drives, and are not probabilities
_CARD = "card.json"


class TrainingData(BaseModel):
    """A summary of the readings that a model was trained on. Older cards list no `makes` and no `capacities`."""

    first_day: date
    last_day: date
    drives: int
    readings: int
    failures: int
    mapping: str
    simulated: bool
    makes: list[str] = Field(default_factory=list)
    capacities: list[int] = Field(default_factory=list)  # in bytes


class ListedDrives(BaseModel):
    """A number of `drives`, how many of them got the verdict `replace`, and how many got that or `watch`."""

    drives: int
    replace: int
    listed: int


class ListedByMake(BaseModel):
    """How many hard disks of each make were listed, in a period after the model's training."""

    first_day: date
    last_day: date
    makes: dict[str, ListedDrives]

    @property
    def total(self) -> ListedDrives:
        names = ListedDrives.model_fields
        return ListedDrives(**{name: sum(getattr(each, name) for each in self.makes.values()) for name in names})


class PeriodScores(BaseModel):
    """The metrics of a model and of the sum-of-counters rule, on the same drive-days.

    Attributes:
        model_interval: The 95% confidence interval of the model's average precision. Older cards have none.
        counters_interval: The same for the rule.
    """

    first_day: date
    last_day: date
    model: Quality
    counters: Quality
    model_interval: tuple[float, float] | None = None
    counters_interval: tuple[float, float] | None = None


class Card(Versioned):
    """A model card: what a saved model is, what it was trained on and how well it scored.

    Attributes:
        name: The name under which the model is saved.
        kind: The method, such as "rgcn" or "lightgbm".
        horizon: The model predicts failure within this many days.
        device: The device that it was trained on.
        data: A summary of its training data.
        observed_failure_rate: The yearly failure rate of that data, in percent. Release 0.1.0 did not record it.
        failure_rate: The yearly rate in percent that `--failure-rate` gave, to which the risks are calibrated instead.
        inputs: The names of the values and links that it learned from.
        neighbours: Those of the links over which it hears of other drives.
        unused: The reason for each fact of the graph that it does not read.
        settings: Its hyperparameters.
        profile: The `QUANTILES` of each input value in the training data, for detecting drift.
        held_out: Its metrics on the training days, each drive scored by a network that was not trained on it.
        backtest: The metrics of the same settings when trained only on the days before the scored period.
        no_backtest: The reason why training could run no backtest, if it tried.
        later_failures: For the starter model, the later drives that failed, and how many were listed in time.
        later_healthy: For the starter model, the later drives that did not fail, and how many were listed.
        start_knew_until: If training started from another model, the last day that this other model had seen.
        notes: Remarks for the user on where the model came from and what it has not seen.
        files: The stored name of each of its files, by plain name.
        warnings: Reasons for doubt that were found when the model was loaded. They are not stored.
    """

    QUANTILES: ClassVar = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)

    format_version: int = 2
    name: str
    kind: str
    horizon: int
    device: str
    data: TrainingData
    observed_failure_rate: float | None = None
    failure_rate: float | None = None
    inputs: list[str]
    neighbours: list[str] = Field(default_factory=list)
    unused: dict[str, str] = Field(default_factory=dict)
    settings: dict[str, Any]
    profile: dict[str, list[float]] = Field(default_factory=dict)
    held_out: PeriodScores | None = None
    backtest: PeriodScores | None = None
    no_backtest: str | None = None
    later_failures: ListedByMake | None = None
    later_healthy: ListedByMake | None = None
    start_knew_until: date | None = None
    notes: list[str] = Field(default_factory=list)
    files: dict[str, FileName] = Field(default_factory=dict)
    warnings: list[str] = Field(default_factory=list, exclude=True)

    @property
    def is_from_first_release(self) -> bool:
        """Whether release 0.1.0 saved it, which made fewer checks of the training data."""
        return self.observed_failure_rate is None

    @property
    def knows_until(self) -> date:
        """The last day that the model has seen. Only later days can test it."""
        return max(self.data.last_day, self.start_knew_until or date.min)

    @property
    def is_probability(self) -> bool:
        return self.kind not in RULE_KINDS

    def quantile(self, name: str, level: float, values: Floats) -> float:
        """Returns one of the `QUANTILES` of the input `name` in the training data.

        Release 0.1.0 rounded them to float32. The exact number is then looked for among `values`, the input's
        present ones. Failing that, the digits that the rounding made up are dropped.
        """
        stored = self.profile[name][self.QUANTILES.index(level)]
        if not self.is_from_first_release:
            return stored
        same = values[values.astype(np.float32) == np.float32(stored)]
        return float(same[0]) if len(same) else float(str(np.float32(stored)))


def model_folder(workspace: Workspace, name: str) -> Path:
    """Returns the folder for a model of this name, after checking that the name is allowed."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise KgdriveError(f"{name!r} cannot name a model. Use letters, digits, dots, dashes and underscores.")
    if name == "starter":
        raise KgdriveError("'starter' is the name of the model that ships with kgdrive. Choose another.")
    return workspace.models / name


def model_names(workspace: Workspace) -> list[str]:
    return sorted(path.parent.name for path in workspace.models.glob(f"*/{_CARD}"))


def save_model(workspace: Workspace, card: Card, files: Mapping[str, bytes]) -> Card:
    """Saves a model in the workspace, in place of any of the same name. Returns the card with `files` filled in."""
    folder = model_folder(workspace, card.name)
    with workspace.locked("models"):
        return write_model(folder, card, files)


def write_model(folder: Path, card: Card, files: Mapping[str, bytes]) -> Card:
    """Writes a model's files, then its card, and then deletes the files of its earlier versions."""
    make_folder(folder)
    names = {name: write_checked(folder, name, content) for name, content in files.items()}
    card = card.model_copy(update={"files": names})
    with replacing(folder / _CARD) as file:
        file.write(card.model_dump_json(indent=2).encode())
    for path in folder.iterdir():
        if path.name not in names.values() and re.search(r"\.[0-9a-f]{24}\.|\.draft$", path.name):
            path.unlink()
    return card


def load_model(workspace: Workspace, name: str) -> tuple[Card, dict[str, bytes]]:
    """Returns a saved model's card, and the content of each of its files by plain name."""
    folder = model_folder(workspace, name)
    if not (folder / _CARD).is_file():
        others = model_names(workspace)
        advice = suggest(name, others) if others else "Train one with `kgdrive train-rgcn`."
        raise KgdriveError(f"{workspace.root} has no model named {name!r}. {advice}")
    try:
        return read_model(folder)
    except KgdriveError:  # another process may have just saved a new version, and deleted the old one's files
        return read_model(folder)


def read_model(folder: Path) -> tuple[Card, dict[str, bytes]]:
    card = read_versioned(folder / _CARD, Card, "Train the model again.")
    return card, {key: read_checked(folder / file, "Train the model again.") for key, file in card.files.items()}
