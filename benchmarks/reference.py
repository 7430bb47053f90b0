"""Loads the two real histories for the quality benchmarks, and a scoring script that shares no code with kgdrive."""

import argparse
import runpy
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

import kgdrive
from kgdrive._common.days import day_date
from kgdrive.forecast.history import FleetHistory
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace

HORIZON = 30
SPLITS = {
    "2018": ("st4000dm000_2018h1.parquet", date(2018, 3, 31), date(2018, 4, 1)),
    "2013": ("fleet_2013.parquet", date(2013, 8, 19), date(2013, 10, 15)),
}


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path, help="holds data/backblaze/*.parquet and tools/score.py")
    parser.add_argument("work", type=Path, help="a folder for the workspaces, which later runs reuse")
    return parser


class History:
    def __init__(self, reference: Path, work: Path, name: str) -> None:
        file, self.until, self.since = SPLITS[name]
        source, workspace = reference / "data/backblaze" / file, Workspace(work / name)
        kgdrive.build_kg(source, index=False, workspace=workspace.root)
        self.manifest = workspace.manifest()
        fleet = FleetHistory.load(workspace, self.manifest)
        self.disks = fleet.hard_disks()
        self.first_day = day_date(self.disks.day.min())
        self.script = runpy.run_path(str(reference / "tools/score.py"))
        self._table = self.script["read"](str(source), [*self.script["KEY"], "failure"])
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
        """Returns the drive-days that the scoring script labels. `place` is each one's row in the timeline, or -1."""
        rows = self.script["label"](self._table, str(since), HORIZON)
        found = rows.merge(self._keys, on=self.script["KEY"], how="left", validate="1:1")["risk"]
        return rows.assign(place=found.fillna(-1).astype(int))

    def risks(self, predictor, timeline: Timeline, rows: pd.DataFrame) -> np.ndarray:
        """Returns the predictor's risk for each of `rows`. A drive-day without one, such as an SSD's, gets 0."""
        risk = predictor.risk(timeline.until(self._last), rows["date"].min().date())
        return np.append(risk, 0)[rows["place"]]
