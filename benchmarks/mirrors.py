"""Shows that a drive hears from its partner, on simulated mirrored pairs. It says nothing about real drives.

When one drive of a pair begins to have errors, the other fails ten days later with none of its own. A context links the
two directly, or through a shared node. Prints the table under "Neighbours, simulated" in docs/results.md.
"""

import argparse
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import kgdrive
from kgdrive.sources.simulated import FIRST_DAY

DRIVES, DAYS, TRAINING_DAYS, DELAY = 4000, 180, 100, 10
ONSET, BACKGROUND = 3e-4, 3e-5  # a drive's daily chances of its first error, and of failing for no reason
STATEMENTS = {
    "Not linked": None,
    "Directly": "[kg:mirror, id:drive/$(partner)~iri]",
    "By a shared node": "[kg:pair, id:pair/$(pair)~iri]",
}
MAPPING = """
prefixes: {kg: "https://w3id.org/kgdrive#", id: "https://w3id.org/kgdrive/"}
mappings:
  drive:
    sources: [[pairs.csv~csv]]
    s: id:drive/$(serial_number)
    po: [%s]
"""


def simulate(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the readings, with the risk that a rule which knows the mechanism gives each, and the pairs."""
    random, days, drives = np.random.default_rng(seed), np.arange(DAYS)[:, None], np.arange(DRIVES)
    onset, other_failure = (random.geometric(chance, DRIVES) for chance in (ONSET, BACKGROUND))
    failure = np.minimum(np.where(onset < other_failure, onset + DELAY, np.inf)[drives ^ 1], other_failure)
    errors = np.cumsum((days == onset) + (days > onset) * random.poisson(0.5, (DAYS, DRIVES)), axis=0)
    day, drive = np.nonzero(days <= failure)
    serials = np.array([f"SIM{number:05}" for number in random.permutation(DRIVES)])
    readings = {
        "date": np.datetime64(FIRST_DAY) + day,
        "serial_number": serials[drive],
        "model": "SIMULATED",
        "failure": (day == failure[drive]).astype(int),
        "smart_5_raw": errors[day, drive],
        "smart_194_raw": random.integers(25, 40, len(day)),
        "risk": (errors[day, drive ^ 1] > 0).astype(float),
    }
    pairs = {"serial_number": serials, "partner": serials[drives ^ 1], "pair": drives // 2}
    return pd.DataFrame(readings), pd.DataFrame(pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds, (readings, pairs) = parser.parse_args().seeds, simulate()
    print("| Simulated pairs | The rule's AP | RGCN | LightGBM |")
    for name, statement in STATEMENTS.items():
        with TemporaryDirectory() as scratch:
            folder, workspace = Path(scratch), Path(scratch, "workspace")
            readings.drop(columns="risk").to_parquet(folder / "readings.parquet")
            kgdrive.build_kg(folder / "readings.parquet", index=False, workspace=workspace)
            if statement:
                pairs.to_csv(folder / "pairs.csv", index=False)
                (folder / "pairs.yml").write_text(MAPPING % statement)
                kgdrive.build_kg(context=folder / "pairs.yml", index=False, workspace=workspace)
            found = kgdrive.compare(
                models="rgcn,lightgbm",
                scores={"mechanism": readings[["date", "serial_number", "risk"]]},
                until=FIRST_DAY + timedelta(TRAINING_DAYS),
                seeds=seeds,
                workspace=workspace,
            )
        cells = (f"{found.models[kind].average_precision:.3f} |" for kind in ("mechanism", "rgcn", "lightgbm"))
        print(f"| {name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
