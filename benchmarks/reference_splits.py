"""Runs the real commands on the two reference splits, and scores the risks with an independent script.

usage: python benchmarks/reference_splits.py REFERENCE_FOLDER [--seeds N]

The folder holds data/backblaze/*.parquet and tools/score.py. Prints the tables of docs/results.md.
"""

import argparse
import os
import runpy
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

SPLITS = {
    "2018": ("st4000dm000_2018h1.parquet", "2018-03-31", "2018-04-01"),
    "2013": ("fleet_2013.parquet", "2013-08-19", "2013-10-15"),
}


def run(*arguments: object) -> tuple[float, float]:
    """(seconds, peak GB) of one command."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "kgdrive", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"kgdrive {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def score(script: Path, history: Path, since: str, files: dict[str, Path]) -> list[str]:
    import numpy as np

    scorer = runpy.run_path(str(script))
    counters = ["smart_5_raw", "smart_197_raw"] + ["smart_187_raw", "smart_198_raw"] * ("2018" in history.name)
    table = scorer["read"](str(history), [*scorer["KEY"], "failure", *counters])
    rows = scorer["label"](table, since, 30)
    rule = scorer["risks"](rows, table.assign(risk=np.log1p(table[counters]).sum(axis=1)))
    rule_draws = scorer["resampled_ap"](rows, rule)

    def figures(risk: np.ndarray) -> str:
        return "{:.3f} | {:.0%} | {:.0%}".format(*scorer["measure"](rows, risk).values())

    lines = [f"Sum of counters | {figures(rule)} | | "]
    for name, path in files.items():
        risk = scorer["risks"](rows, scorer["read"](str(path), [*scorer["KEY"], "risk"]))
        low, high = np.quantile(scorer["resampled_ap"](rows, risk) - rule_draws, [0.025, 0.975])
        calibration = f"{risk.mean():.3%} / {rows['positive'].mean():.3%}"
        lines.append(f"{name} | {figures(risk)} | {low:+.3f} to {high:+.3f} | {calibration}")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    quality = ["| Split | Predictor | AP | Caught at 0.2% | Caught at 1% | AP less the rule's | Mean risk / observed |"]
    cost = ["| Split | `build-kg --no-index` | `train-rgcn --until` | `predict --since` |"]
    for split, (file, until, since) in SPLITS.items():
        history = args.reference / "data/backblaze" / file
        with TemporaryDirectory() as folder:
            workspace, files = ("-w", Path(folder, "workspace")), {}
            steps = [run("build-kg", history, "--no-index", *workspace)]
            for seed in range(args.seeds):
                files[f"RGCN, seed {seed}"] = output = Path(folder, f"{seed}.parquet")
                steps.append(run("train-rgcn", "--until", until, "--seed", seed, *workspace))
                steps.append(run("predict", "--since", since, "-o", output, *workspace))
            # In another process: a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                lines = pool.submit(score, args.reference / "tools/score.py", history, since, files).result()
        quality += [f"| {split} | {line} |" for line in lines]
        cost.append(
            f"| {split} | " + " | ".join(f"{seconds:.0f} s, {peak:.1f} GB" for seconds, peak in steps[:3]) + " |"
        )
    for header, *lines in (quality, cost):
        print(header, "|" + "---|" * (header.count("|") - 1), *lines, "", sep="\n")


if __name__ == "__main__":
    main()
