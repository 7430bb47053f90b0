"""Loads the two real histories for the quality benchmarks, and scores risks on them.

The labels and the scores are worked out here from Backblaze's rows, with none of kgdrive's own code.
"""

import argparse
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import backblaze
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import kgdrive
from kgdrive._common.days import day_date
from kgdrive.forecast.history import FleetHistory
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace

HORIZON = 30
# For each history, the last day to train on and the first day to score.
SPLITS = {
    "2018": (date(2018, 3, 31), date(2018, 4, 1)),
    "2013": (date(2013, 8, 19), date(2013, 10, 15)),
}


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backblaze", type=Path, help=backblaze.FOLDER_HELP)
    parser.add_argument("work", type=Path, help="a folder for the workspaces, which later runs reuse")
    return parser


def labelled_days(source: Path) -> pd.DataFrame:
    """Returns the drive-days whose outcome is known, without the last `HORIZON` days of the history.

    `positive` says that the drive first fails within the horizon, and `healthy` that it never fails.
    """
    rows = pd.read_parquet(source, columns=["date", "serial_number", "failure"])
    rows["date"] = rows["date"].astype("datetime64[s]")
    failure_days = rows[rows["failure"] == 1].groupby("serial_number")["date"].min()
    last_days = rows.groupby("serial_number")["date"].max()
    ends = failure_days.combine_first(last_days)
    days_left = (rows["serial_number"].map(ends) - rows["date"]).dt.days
    fails = rows["serial_number"].isin(failure_days.index)
    is_known = (days_left >= np.where(fails, 1, HORIZON)) & (rows["date"] <= last_days.max() - timedelta(HORIZON))
    return rows.drop(columns="failure").assign(positive=fails & (days_left <= HORIZON), healthy=~fails)[is_known]


class Scores(NamedTuple):
    average_precision: float
    caught_at_0_2_percent: float
    caught_at_1_percent: float


def scores(rows: pd.DataFrame, risk: np.ndarray) -> Scores:
    """Scores a risk for each of `History.rows`. docs/model.md defines the figures."""
    risks = pd.Series(risk, rows["serial_number"])
    failing, healthy = (risks[rows[kind].to_numpy()].groupby(level=0).max() for kind in ("positive", "healthy"))
    thresholds = np.quantile(healthy, [1 - 0.002, 1 - 0.01], method="higher")
    return Scores(average_precision_score(rows["positive"], risk), *((failing > each).mean() for each in thresholds))


class History:
    def __init__(self, archives: Path, work: Path, name: str) -> None:
        self.until, self.since = SPLITS[name]
        source, workspace = backblaze.history(archives, name), Workspace(work / name)
        kgdrive.build_kg(source, index=False, workspace=workspace.root)
        self.manifest = workspace.manifest()
        fleet = FleetHistory.load(workspace, self.manifest)
        self.disks = fleet.hard_disks()
        self.first_day = day_date(self.disks.day.min())
        self._labelled = labelled_days(source)
        self._last = day_date(self.disks.day.max()) - timedelta(HORIZON)
        self._scorable = self.disks.day <= self.disks.day.max() - HORIZON
        self._keys = pd.DataFrame(
            {
                "date": self.disks.day[self._scorable].astype("datetime64[D]").astype("datetime64[s]"),
                "serial_number": fleet.names(fleet.serials, fleet.hard_disk_rows[self._scorable]).to_pandas(),
                "risk": np.arange(self._scorable.sum()),
            }
        )

    def rows(self, since: date) -> pd.DataFrame:
        """Returns the drive-days from `since` with a label. `place` is each one's row in the timeline, or -1."""
        rows = self._labelled[self._labelled["date"] >= pd.Timestamp(since)].reset_index(drop=True)
        found = rows.merge(self._keys, on=["date", "serial_number"], how="left", validate="1:1")["risk"]
        return rows.assign(place=found.fillna(-1).astype(int))

    def risks(self, predictor, timeline: Timeline, rows: pd.DataFrame) -> np.ndarray:
        """Returns the predictor's risk for each of `rows`. A drive-day without one, such as an SSD's, gets 0."""
        risk = predictor.risk(timeline.until(self._last), rows["date"].min().date())
        return np.append(risk, 0)[rows["place"]]
