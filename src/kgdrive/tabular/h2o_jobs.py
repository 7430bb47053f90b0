"""H2O AutoML on a table. Each job runs in a process of its own, so H2O's client never enters this one."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.leaderboard import LeaderboardEntry

Columns = Mapping[str, NDArray[Any]]  # numbers, with NaN where one is missing
LABEL, WEIGHT, FOLD = "label", "weight", "fold"  # any other column is an input
MODELS = 7


@dataclass(frozen=True)
class Search:
    model: bytes  # the leader, in H2O's binary format
    leaderboard: list[LeaderboardEntry]
    flagged: Mask  # for each scored row, at the threshold that gave the best F1 on the validation rows


def missing() -> str | None:
    """What to install before H2O can run, as a sentence; None if nothing."""
    extra = "its extra (`pip install 'kgdrive[h2o]'`)" if not _jar() else ""
    java = "Java (such as `apt install default-jre-headless`)" if not _java() else ""
    return f"H2O AutoML needs {' and '.join(filter(None, (extra, java)))}." if extra or java else None


def release() -> str:
    """A saved model opens only in the release of H2O that made it."""
    if problem := missing():
        raise KgdriveError(problem)
    return version("h2o")


def search(
    tables: Mapping[str, Columns], *, categorical: Collection[str] = (), time_limit: int, **settings: object
) -> Search:
    """`tables` has `training` rows, and may have `validation` and `scored` ones. `settings` go to `H2OAutoML`."""
    roles = {"y": LABEL, "weights_column": WEIGHT, "fold_column": FOLD}
    # Without a share for each model, the first can use up the time, and the ensembles are never built.
    limits = {"max_runtime_secs": time_limit, "max_runtime_secs_per_model": max(time_limit // (MODELS + 3), 30)}
    with _folder() as folder:
        _run(
            folder,
            tables={name: _write([rows], Path(folder, f"{name}.csv"), categorical) for name, rows in tables.items()},
            roles={role: name for role, name in roles.items() if name in tables["training"]},
            settings={"max_models": MODELS} | limits | settings,
        )
        return Search(
            model=Path(folder, "model").read_bytes(),
            leaderboard=[_entry(row) for row in json.loads(Path(folder, "leaderboard.json").read_text())],
            flagged=_scores(folder).column(0).to_numpy() == 1 if "scored" in tables else np.zeros(0, bool),
        )


def score(model: bytes, pieces: Iterable[Columns], categorical: Collection[str] = ()) -> Floats:
    """The probability of each row of `pieces`, which are written out one at a time."""
    with _folder() as folder:
        if not (types := _write(pieces, Path(folder, "scored.csv"), categorical)):
            return np.zeros(0)
        Path(folder, "model").write_bytes(model)
        _run(folder, tables={"scored": types})
        return _scores(folder).column(2).to_numpy()


def _folder() -> "TemporaryDirectory[str]":
    return TemporaryDirectory(prefix="kgdrive-h2o-", ignore_cleanup_errors=True)


def _scores(folder: str) -> pa.Table:
    return csv.read_csv(Path(folder, "scores.csv"))


def _entry(row: dict[str, str]) -> LeaderboardEntry:
    name = re.sub(r"_AutoML_\d+_\d+_\d+", "", row["model_id"])  # less the time of the run
    return LeaderboardEntry(name, *(float(row[figure] or "nan") for figure in ("auc", "aucpr", "logloss")))


def _write(pieces: Iterable[Columns], path: Path, categorical: Collection[str]) -> dict[str, str]:
    """Returns each column's type in H2O."""
    types: dict[str, str] = {}
    with path.open("wb") as file:
        for columns in pieces:
            cells = {name: pa.array(column.astype(np.float32), from_pandas=True) for name, column in columns.items()}
            # A blank is spelt out, as H2O passes over an empty line.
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


def _run(folder: str, **job: object) -> None:
    if problem := missing():
        raise KgdriveError(problem)
    Path(folder, "job.json").write_text(json.dumps(job | {"java": _java(), "jar": str(_jar())}))
    command = [sys.executable, "-P", str(Path(__file__).with_name("h2o_worker.py"))]
    environment = os.environ | {"DO_NOT_TRACK": "1", "no_proxy": "*", "NO_PROXY": "*"}
    with TemporaryFile("w+", errors="replace") as log:
        # In a session of its own, so that a signal to this process's group leaves it alive to clean up.
        worker = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        )
        assert worker.stdin
        try:
            worker.wait()
        finally:
            worker.stdin.close()
            worker.wait()
        if worker.returncode:
            log.seek(0)
            lines = log.read().splitlines() or ["it was killed"]
            cause = next((line for line in lines if re.search(r"(Error|Exception)\w*:", line)), lines[-1])
            raise KgdriveError(
                f"H2O stopped: {cause.strip()[:300]}. Check that `{_java()} -version` gives 11 or later, "
                "and that memory and temporary space are free."
            )
