"""Saved models: a folder each, in which the card names the other files. Replacing the card commits the model."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, Field

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import make_folder, replacing
from kgdrive.evaluation.metrics import Quality
from kgdrive.workspace.checked_files import FileName, Versioned, content_name, read_checked, read_versioned
from kgdrive.workspace.folder import Workspace

RULE_KINDS = ("rule", "counters")  # the kinds of model whose scores only rank drives, and are not probabilities
_CARD = "card.json"


class TrainingData(BaseModel):
    first_day: date
    last_day: date
    drives: int
    readings: int
    failures: int
    mapping: str
    simulated: bool


class PeriodScores(BaseModel):
    """The model and the sum-of-counters rule, scored on the same drive-days."""

    first_day: date
    last_day: date
    model: Quality
    counters: Quality


class Card(Versioned):
    QUANTILES: ClassVar = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)

    name: str
    kind: str
    horizon: int
    device: str
    data: TrainingData
    inputs: list[str]
    settings: dict[str, Any]
    profile: dict[str, list[float]] = Field(default_factory=dict)  # each input value's QUANTILES in training
    held_out: PeriodScores | None = None  # on the training days, each drive by the network that was not trained on it
    backtest: PeriodScores | None = None  # the same recipe, trained only on the days before `first_day`
    start_knew_until: date | None = None  # the last day that the model which it started from had seen
    notes: list[str] = Field(default_factory=list)  # where it came from, and what it has not seen
    files: dict[str, FileName] = Field(default_factory=dict)

    @property
    def knows_until(self) -> date:
        return max(self.data.last_day, self.start_knew_until or date.min)

    @property
    def is_probability(self) -> bool:
        return self.kind not in RULE_KINDS


def model_folder(workspace: Workspace, name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise KgdriveError(f"{name!r} cannot name a model. Use letters, digits, dots, dashes and underscores.")
    if name == "starter":
        raise KgdriveError("'starter' is the name of the model that ships with kgdrive. Choose another.")
    return workspace.models / name


def model_names(workspace: Workspace) -> list[str]:
    return sorted(path.parent.name for path in workspace.models.glob(f"*/{_CARD}"))


def save_model(workspace: Workspace, card: Card, files: Mapping[str, bytes]) -> Card:
    folder = model_folder(workspace, card.name)
    with workspace.locked("models"):
        return write_model(folder, card, files)


def write_model(folder: Path, card: Card, files: Mapping[str, bytes]) -> Card:
    names = {name: content_name(name, content) for name, content in files.items()}
    card = card.model_copy(update={"files": names})
    contents = {names[name]: content for name, content in files.items()}
    contents[_CARD] = card.model_dump_json(indent=2).encode()
    make_folder(folder)
    for name, content in contents.items():
        with replacing(folder / name) as file:
            file.write(content)
    for path in folder.iterdir():
        if path.name not in contents and re.search(r"\.[0-9a-f]{24}\.|\.draft$", path.name):
            path.unlink()
    return card


def load_model(workspace: Workspace, name: str) -> tuple[Card, dict[str, bytes]]:
    folder = model_folder(workspace, name)
    if not (folder / _CARD).is_file():
        others = model_names(workspace)
        cure = suggest(name, others) if others else "Train one with `kgdrive train-rgcn`."
        raise KgdriveError(f"{workspace.root} has no model named {name!r}. {cure}")
    try:
        return read_model(folder)
    except KgdriveError:  # a save may have replaced the card, and removed the files that it named
        return read_model(folder)


def read_model(folder: Path) -> tuple[Card, dict[str, bytes]]:
    card = read_versioned(folder / _CARD, Card, "Train the model again.")
    return card, {key: read_checked(folder / file, "Train the model again.") for key, file in card.files.items()}
