"""Tests whether `explain` ranks the right facts first for real high-risk drives, and times it.

usage: python benchmarks/explanations.py WORKSPACE [--model NAME] [--drives 200]

WORKSPACE holds the 2018 history and a model trained `--until 2018-03-31`. The script explains the riskiest drives of
the days after training. It then deletes the three top-ranked facts from each drive's history, and checks that this
lowers the risk more than deleting three random facts. The test is independent of `explain`, which replaces one fact at
a time with a typical value. As a control, a random ranking must fail the same test. Exits with 1 if a goal is missed.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from kgdrive._common.days import day_date, day_number
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.forecast.occlusion import stacked
from kgdrive.graph.neighbours import NEIGHBOURS
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace

GOAL_SHARE, GOAL_SECONDS, DRAWS = 0.9, 10, 10


def without(history: Timeline, names: list[str]) -> Timeline:
    silent = {
        name: replace(heard, lines=np.zeros_like(heard.lines)) if NEIGHBOURS + name in names else heard
        for name, heard in history.messages.items()
    }
    return replace(
        history,
        messages=silent,
        values={name: column for name, column in history.values.items() if name not in names},
        links={name: link for name, link in history.links.items() if name not in names},
    )


def riskiest(forecast: ScoredFleet, count: int) -> np.ndarray:
    """Returns the rows of the riskiest working drives, one row per drive, from every seventh day after training."""
    timeline, first = forecast.fleet.timeline, day_number(forecast.card.data.last_day + timedelta(1))
    rows = np.flatnonzero((timeline.day >= first) & ((timeline.day - first) % 7 == 0) & ~timeline.failed)
    rows = rows[np.argsort(-forecast.risk(rows))]
    return rows[np.sort(np.unique(timeline.entity[rows], return_index=True)[1])[:count]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--model", default="rgcn")
    parser.add_argument("--drives", type=int, default=200)
    args = parser.parse_args()
    workspace, random = Workspace(args.workspace), np.random.default_rng(0)
    forecast = ScoredFleet.load(workspace, workspace.manifest(), args.model, "cpu", history_days=10**6)
    fleet, rows = forecast.fleet, riskiest(forecast, args.drives)
    serials = fleet.names(fleet.serials, rows).to_pylist()

    results, seconds = [], []
    for row in rows:
        drive, days = fleet.timeline.entity[[row]], fleet.timeline.day[[row]]
        day, start = day_date(days[0]), time.perf_counter()
        few = forecast.narrowed(drive, history_days=10**6)
        names = list(dict.fromkeys(fact.input for fact in few.facts(few.rows_on(drive, days))[0]))
        seconds.append(time.perf_counter() - start)
        history = next(few.risks.with_inputs(drive, days, days, lambda disks: disks))
        removals = [[], names[:3], *(list(random.choice(names, 3, replace=False)) for _ in range(1 + DRAWS))]
        copies = stacked([without(history, removed) for removed in removals])
        results.append(forecast.model.predictor.risk(copies, day)[copies.starts + copies.lengths - 1])
    whole, top, control, *draws = np.array(results).T
    # Each random draw is one comparison. A draw that picks the top three facts is a tie, and counts as a loss.
    share, control_share = np.mean(top < np.array(draws)), np.mean(control < np.array(draws))
    del forecast, fleet, few

    runs = []
    for serial in serials[:5]:
        command = ["explain", serial, "--model", args.model, "--device", "cpu", "-w", args.workspace]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "kgdrive", *command], check=True, capture_output=True)
        runs.append(time.perf_counter() - start)
    print(f"{len(rows)} drives, {len(names)} facts each, mean risk {whole.mean():.1%}")
    print(f"Mean risk without the top three facts: {top.mean():.1%}; without three at random: {np.mean(draws):.1%}")
    print(f"The top three lower it more in {share:.1%} of cases (goal: {GOAL_SHARE:.0%})")
    print(f"Control, facts ranked at random: {control_share:.1%}")
    print(f"`kgdrive explain`, slowest of {len(runs)}: {max(runs):.1f} s (goal: {GOAL_SECONDS} s)")
    print(f"With the fleet loaded, median: {np.median(seconds):.2f} s")
    sys.exit(int(not (control_share < GOAL_SHARE <= share and max(runs) < GOAL_SECONDS)))


if __name__ == "__main__":
    main()
