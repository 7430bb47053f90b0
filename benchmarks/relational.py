"""Measures `classify` on two dated graphs: the GPUs of Titan, and Formula 1.

usage: python benchmarks/relational.py FOLDER [TASK ...] [--seeds N] [--validate] [--stop DATE] [--layers N]

FOLDER holds titan/ and f1/, each with its tables and tasks/. The tables are mapped with mappings/examples. By default
the test rows are scored. --validate reads none of them and scores the validation rows instead, so use it to choose
settings. --stop leaves every table's rows after a date out of the graph, as RelBench does after 2010-01-01.
"""

import argparse
import shutil
import tempfile
import time
from functools import cache
from pathlib import Path

import pandas as pd

import kgdrive

EXAMPLES = Path(__file__).parent.parent / "mappings/examples"
TASKS = {"gpu-fails": "titan", "driver-dnf": "f1", "driver-top3": "f1", "driver-position": "f1"}


@cache
def mapped(tables: Path, scratch: Path, stop: str | None) -> Path:
    (folder := scratch / tables.name).mkdir()
    for table in tables.glob("*.csv"):
        rows = pd.read_csv(table, dtype=str, keep_default_na=False)
        if stop and "date" in rows:
            rows = rows[pd.to_datetime(rows.date, format="ISO8601") <= stop]
        rows.to_csv(folder / table.name, index=False)
    kgdrive.map_tables(shutil.copy(EXAMPLES / f"{tables.name}.yml", folder), output=folder / "graph.nt")
    return folder / "graph.nt"


def measure(task: str, scratch: Path, options: argparse.Namespace) -> None:
    tables = options.folder / TASKS[task]
    rows = pd.read_csv(tables / f"tasks/{task}.csv.gz", dtype=str)
    splits = {name: rows[rows.split == name] for name in ("train", "val", "test")}
    if options.validate:
        splits = {"train": splits["train"], "test": splits["val"]}
    graph, start = mapped(tables, scratch, options.stop), time.process_time()
    runs = [
        kgdrive.classify(
            graph,
            **splits,
            node_column=rows.columns[0],
            label_column="label",
            time_column="date",
            time_predicate="date",
            numeric=task == "driver-position",
            layers=options.layers,
            seed=seed,
        )
        for seed in range(options.seeds)
    ]
    scores = pd.concat(pd.DataFrame(run.scores).T for run in runs).groupby(level=0, sort=False)
    seconds, epochs = (time.process_time() - start) / len(runs), [run.settings.epochs for run in runs]
    print(f"{task}: {runs[0].scored:,} rows; {seconds:.0f} CPU seconds a run; epochs {epochs}")
    print(scores.agg(["mean", "std"]).round(4), end="\n\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--stop", metavar="DATE")
    parser.add_argument("--layers", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for each in arguments.tasks or TASKS:
            measure(each, Path(name), arguments)
