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

TRAINING_DAYS, DELAY = 100, 10
BACKGROUND = 3e-5  # a drive's daily chance of failing for no reason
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


def simulate(drives: int = 4000, days: int = 180, onset: float = 3e-4) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the readings, with the risk that a rule which knows the mechanism gives each, and the pairs.

    `onset` is a drive's daily chance of its first error.
    """
    random, dates, partner = np.random.default_rng(0), np.arange(days)[:, None], np.arange(drives) ^ 1
    first_error, other_failure = (random.geometric(chance, drives) for chance in (onset, BACKGROUND))
    failure = np.minimum(np.where(first_error < other_failure, first_error + DELAY, np.inf)[partner], other_failure)
    errors = np.cumsum((dates == first_error) + (dates > first_error) * random.poisson(0.5, (days, drives)), axis=0)
    day, drive = np.nonzero(dates <= failure)
    serials = np.array([f"SIM{number:05}" for number in random.permutation(drives)])
    readings = {
        "date": np.datetime64(FIRST_DAY) + day,
        "serial_number": serials[drive],
        "model": "SIMULATED",
        "failure": (day == failure[drive]).astype(int),
        "smart_5_raw": errors[day, drive],
        "smart_194_raw": random.integers(25, 40, len(day)),
        "risk": ((errors[day, partner[drive]] > 0) & (first_error < other_failure)[partner[drive]]).astype(float),
    }
    pairs = {"serial_number": serials, "partner": serials[partner], "pair": partner // 2}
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
