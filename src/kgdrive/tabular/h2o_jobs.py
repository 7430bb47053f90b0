"""Trains and applies H2O AutoML models on tables of numbers.

Each job writes its tables to a temporary folder as CSV, has a separate process work on them, and reads back
the results. H2O's Python client is never imported into this process.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.leaderboard import LeaderboardEntry
from kgdrive.tabular.h2o_process import shared_h2o

Columns = Mapping[str, NDArray[Any]]  # columns of numbers, with NaN where one is missing
LABEL, WEIGHT, FOLD = "label", "weight", "fold"  # columns with a special role; any other is an input
MAX_MODELS = 7  # the most that a search builds, not counting the ensembles


@dataclass(frozen=True)
class Search:
    """The result of an AutoML search.

    Attributes:
        model: The best model, in H2O's binary format.
        leaderboard: Every model that was built, best first.
        flagged: Whether each scored row is positive, at the threshold with the best F1 on the validation rows.
        probability: Each scored row's probability of being positive.
    """

    model: bytes
    leaderboard: list[LeaderboardEntry]
    flagged: Mask
    probability: Floats


def install_advice() -> str | None:
    """Returns a sentence that says what to install before H2O can run, or None if it can run."""
    extra = "its extra (`pip install 'kgdrive[h2o]'`)" if not _jar() else ""
    java = "Java (such as `apt install default-jre-headless`)" if not _java() else ""
    return f"H2O AutoML needs {' and '.join(filter(None, (extra, java)))}." if extra or java else None


def installed_version() -> str:
    """Returns the installed version of H2O. A saved model opens only in the version that made it."""
    if problem := install_advice():
        raise KgdriveError(problem)
    return version("h2o")


def search(
    tables: Mapping[str, Columns], *, categorical: Collection[str] = (), time_limit: int, **settings: object
) -> Search:
    """Runs an AutoML search for at most `time_limit` seconds. `settings` are passed on to `H2OAutoML`.

    `tables` must have a "training" table. It may have a "validation" table, and a "scored" table to predict.
    """
    roles = {"y": LABEL, "weights_column": WEIGHT, "fold_column": FOLD}
    # Without a limit for each model, the first can use up all the time, and the ensembles are never built.
    # Three more shares are kept for those.
    limits = {"max_runtime_secs": time_limit, "max_runtime_secs_per_model": max(time_limit // (MAX_MODELS + 3), 30)}
    job = {
        "roles": {role: name for role, name in roles.items() if name in tables["training"]},
        "settings": {"max_models": MAX_MODELS} | limits | settings,
    }
    with _finished_job(job, {name: [rows] for name, rows in tables.items()}, categorical) as folder:
        flagged, probability = _read_scores(folder) if "scored" in tables else (np.zeros(0, bool), np.zeros(0))
        return Search(
            model=(folder / "model").read_bytes(),
            leaderboard=[_entry(row) for row in json.loads((folder / "leaderboard.json").read_text())],
            flagged=flagged,
            probability=probability,
        )


def score(model: bytes, pieces: Iterable[Columns], categorical: Collection[str] = ()) -> Floats:
    """Returns a saved model's probability for each row. The rows come in `pieces`, so that they need little memory."""
    remaining = iter(pieces)
    if (first := next(remaining, None)) is None:
        return np.zeros(0)
    with _finished_job({}, {"scored": chain([first], remaining)}, categorical, model) as folder:
        return _read_scores(folder)[1]


@contextmanager
def _finished_job(
    job: Mapping[str, object], tables: Mapping[str, Iterable[Columns]], categorical: Collection[str], model: bytes = b""
) -> Iterator[Path]:
    """Writes a job's files while H2O starts, runs the job, and yields the folder that holds its results."""
    java, jar = _java(), _jar()
    if not (java and jar):
        raise KgdriveError(install_advice())
    with shared_h2o() as process, process.job_folder(java, jar) as folder:
        types = {name: _write_csv(pieces, folder / f"{name}.csv", categorical) for name, pieces in tables.items()}
        (folder / "job.json").write_text(json.dumps({**job, "tables": types}))
        if model:
            (folder / "model").write_bytes(model)
        process.run(folder)
        yield folder


def _read_scores(folder: Path) -> tuple[Mask, Floats]:
    """Returns whether H2O calls each row positive, and the probability that it gives to that class."""
    predicted, _, probability = csv.read_csv(folder / "scores.csv").columns[:3]
    return predicted.to_numpy() == 1, probability.to_numpy()


def _entry(row: dict[str, str]) -> LeaderboardEntry:
    name = re.sub(r"_AutoML_\d+_\d+_\d+", "", row["model_id"])  # drops the timestamp
    return LeaderboardEntry(name, *(float(row[figure] or "nan") for figure in ("auc", "aucpr", "logloss")))


def _write_csv(pieces: Iterable[Columns], path: Path, categorical: Collection[str]) -> dict[str, str]:
    """Writes the pieces as one CSV file, and returns each column's H2O type."""
    types: dict[str, str] = {}
    with path.open("wb") as file:
        for columns in pieces:
            cells = {name: pa.array(column.astype(np.float32), from_pandas=True) for name, column in columns.items()}
            # A missing value is written as NA, because H2O would skip a line that is empty.
            table = pa.table({name: column.cast(pa.string()).fill_null("NA") for name, column in cells.items()})
            csv.write_csv(table, file, csv.WriteOptions(include_header=not types, quoting_style="none"))
            types = {name: "enum" if name == LABEL or name in categorical else "numeric" for name in columns}
    return types


def _jar() -> Path | None:
    package = find_spec("h2o")
    return Path(package.origin).parent / "backend/bin/h2o.jar" if package and package.origin else None


def _java() -> str | None:
    home = os.environ.get("JAVA_HOME")
    return (home and shutil.which("java", path=Path(home, "bin"))) or shutil.which("java")
