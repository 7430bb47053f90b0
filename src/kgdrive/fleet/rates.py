"""How often drives fail, by model and by place."""

import numpy as np
import pandas as pd

from kgdrive.evaluation.labels import Outcomes
from kgdrive.forecast.history import PLACES, FleetHistory

_YEAR = 365


def failure_rates(fleet: FleetHistory, ranked: pd.DataFrame, days: int) -> dict[str, pd.DataFrame]:
    """Returns a table for the drive models and one for each kind of place, the groups with most failures first.

    `failures`, `drive_days` and `afr` (failures per drive-year, given at least one drive-year) cover the last `days`.
    `drives` and `expected` (the sum of their risks) come from `ranked`, which is today's list.
    """
    timeline = fleet.timeline
    outcomes = Outcomes.of(timeline)
    rows = np.flatnonzero((timeline.day > timeline.day.max() - days) & (outcomes.days_left >= 0))
    failed = (outcomes.fails & (outcomes.days_left == 0))[rows]
    risk = ranked["risk"].where(np.full(len(ranked), ranked.attrs["is_probability"]))
    rates = {}
    groups = {"model": fleet.models} | {name: timeline.links.get(path) for name, path in PLACES.items()}
    for by, link in groups.items():
        if by == "device" or by not in ranked:
            continue
        past = pd.Series(failed).groupby(fleet.names(link, rows).dictionary_encode().to_pandas(), observed=True)
        today = risk.groupby(ranked[by])
        columns = {"drives": today.size(), "drive_days": past.size(), "failures": past.sum()}
        table = pd.DataFrame({name: counts.rename(index=str) for name, counts in columns.items()}).fillna(0).astype(int)
        table["afr"] = (_YEAR * table["failures"] / table["drive_days"]).where(table["drive_days"] >= _YEAR)
        table["expected"] = today.sum(min_count=1)
        if len(table):
            ordered = table.sort_values(["failures", "expected", "drives"], ascending=False, kind="stable")
            rates[by] = ordered.reset_index(names="name")
    return rates
