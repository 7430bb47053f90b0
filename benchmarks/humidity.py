"""Shows that the models can use a side table, on a simulated fleet in which damp rooms cause failures.

It says nothing about real drives. Prints the table under "Context, simulated" in docs/results.md.
"""

import argparse
import shutil
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

import kgdrive
from kgdrive._common.days import day_number
from kgdrive._common.files import shipped
from kgdrive.evaluation.metrics import measure
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import new_predictor
from kgdrive.sources.simulated import FIRST_DAY, simulate_days
from kgdrive.workspace.folder import Workspace

DRIVES, DAYS, ROOMS, TRAINING_DAYS = 3000, 240, 30, 150
DAMP_HAZARD = 0.006  # the daily chance of failure at a humidity of 70% or more


def simulate() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the readings and the climate table. Every room has damp spells, so its name alone predicts little."""
    random, days = np.random.default_rng(0), np.arange(DAYS)
    wave = np.sin(2 * np.pi * (days[:, None] / random.uniform(110, 190, ROOMS) + random.random(ROOMS)))
    humidity = (50 + 25 * wave + random.normal(0, 2, wave.shape)).round(1)
    room = np.arange(DRIVES) % ROOMS
    struck = random.random((DAYS, DRIVES)) < DAMP_HAZARD * np.clip((humidity[:, room] - 60) / 10, 0, 1)
    last = np.where(struck.any(0), struck.argmax(0), DAYS)

    readings = pa.concat_tables(table for _, table in simulate_days(DRIVES, DAYS, 0)).to_pandas()
    drive = readings["serial_number"].str[3:].astype(int).to_numpy()
    today = (pd.to_datetime(readings["date"]) - pd.Timestamp(FIRST_DAY)).dt.days.to_numpy()
    readings = readings.assign(datacenter=[f"room{n}" for n in room[drive]])
    readings.loc[today == last[drive], "failure"] = 1
    climate = pd.DataFrame(
        {
            "date": np.repeat([FIRST_DAY + timedelta(int(day)) for day in days], ROOMS),
            "room": [f"room{n}" for n in range(ROOMS)] * DAYS,
            "humidity": humidity.ravel(),
            "temperature": 22,
        }
    )
    return readings[today <= last[drive]], climate


def scores(workspace: Workspace, kind: str, seeds: int) -> list[float]:
    disks, until = FleetHistory.load(workspace, workspace.manifest()).hard_disks(), FIRST_DAY + timedelta(TRAINING_DAYS)
    since: date = until + timedelta(1)
    found = []
    for seed in range(seeds):
        predictor = new_predictor(kind, seed=seed)
        predictor.fit(disks, until)
        found.append(measure(disks, predictor.risk(disks, since), day_number(since), 30).average_precision)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds, (readings, climate) = parser.parse_args().seeds, simulate()
    shuffled = climate.assign(humidity=np.random.default_rng(1).permutation(climate["humidity"]))
    print("| Simulated fleet | RGCN's AP, lowest to highest seed | LightGBM's |")
    with TemporaryDirectory() as scratch:
        folder, workspace = Path(scratch), Workspace(Path(scratch, "workspace"))
        readings.to_parquet(folder / "readings.parquet")
        kgdrive.build_kg(folder / "readings.parquet", index=False, workspace=workspace.root)
        mapping = shutil.copy(shipped("mappings") / "context/climate.yml", folder)
        for name, table in {"No side table": None, "Humidity": climate, "Shuffled humidity": shuffled}.items():
            if table is not None:
                table.to_csv(folder / "climate.csv", index=False)
                kgdrive.build_kg(context=mapping, index=False, workspace=workspace.root)
            cells = (scores(workspace, kind, seeds) for kind in ("rgcn", "lightgbm"))
            print(f"| {name} |", *(f"{min(cell):.3f} to {max(cell):.3f} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
