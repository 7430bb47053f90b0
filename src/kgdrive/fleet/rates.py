"""How often drives fail, by model and by place."""

from datetime import date

import numpy as np
import pandas as pd

from kgdrive._common.days import day_number
from kgdrive.evaluation.failure_rate import failures_interval
from kgdrive.evaluation.labels import Outcomes
from kgdrive.forecast.history import PLACES, FleetHistory

_YEAR = 365


def failure_rates(fleet: FleetHistory, ranked: pd.DataFrame, days: int) -> dict[str, pd.DataFrame]:
    """Returns a table for the drive models and one for each kind of place, the groups with most failures first.

    `failures`, `drive_days` and `afr` (failures per drive-year, given at least one drive-year) cover the last `days`
    of readings, and failures that were recorded later. A drive is in service on every day from its first reading to
    its last or to its failure, however seldom it is read. `drives` and `expected` (the sum of their risks) come from
    `ranked`, which is today's list. `afr_low` and `afr_high` bound the rate's 95% confidence interval.
    """
    timeline, outcomes = fleet.timeline, Outcomes.of(fleet.timeline)
    newest = day_number(date.fromisoformat(ranked.attrs["day"]))
    first, end = newest - days + 1, timeline.day + outcomes.days_left
    # Each row stands for the days until the drive's next row.
    following = np.append(timeline.day[1:], 0)
    following[timeline.starts + timeline.lengths - 1] = newest + 1
    served = np.minimum(following, np.minimum(end, newest) + 1) - np.maximum(timeline.day, first)
    failed = timeline.failed & (timeline.failure_day == end) & (end >= first)
    rows = np.flatnonzero((served > 0) | failed)
    totals = pd.DataFrame({"drive_days": np.maximum(served[rows], 0), "failures": failed[rows]})

    risk = ranked["risk"].where(np.full(len(ranked), ranked.attrs["is_probability"]))
    places = {name: timeline.filled_link(path, days) for name, path in PLACES.items() if name in ranked}
    rates = {}
    for by, link in ({"model": fleet.models} | places).items():
        if by == "device":
            continue
        past = totals.groupby(fleet.names(link, rows).dictionary_encode().to_pandas(), observed=True).sum()
        today = risk.groupby(ranked[by])
        columns = {"drives": today.size(), "drive_days": past["drive_days"], "failures": past["failures"]}
        table = pd.DataFrame({name: counts.rename(index=str) for name, counts in columns.items()}).fillna(0).astype(int)
        years = (table["drive_days"] / _YEAR).where(table["drive_days"] >= _YEAR)
        low, high = failures_interval(table["failures"])
        table = table.assign(afr=table["failures"] / years, afr_low=low / years, afr_high=high / years)
        table["expected"] = today.sum(min_count=1)
        if len(table):
            ordered = table.sort_values(["failures", "expected", "drives"], ascending=False, kind="stable")
            rates[by] = ordered.reset_index(names="name")
    return rates
