"""Lists the drives that `predict` leaves out: those that have failed, been retired or gone."""

import numpy as np
import pandas as pd

from kgdrive._common.days import day_date
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.scored import ScoredFleet


def former_drives(scored: ScoredFleet, ranked: pd.DataFrame, lives: pd.DataFrame) -> pd.DataFrame:
    """Returns the drives of `lives` that are not in `ranked`, the last to leave first, with its columns where known.

    They have no risk and no verdict. The `reason` says when each one left.
    """
    census = scored.census
    former = lives[~lives["serial_number"].isin(ranked["serial_number"])].drop(columns=["age", "days", "failed"])
    drives = former.index.to_numpy()
    cases = [~census.is_out[drives], census.failed[drives] == NEVER]
    ended = np.select(cases, [census.shown[drives], census.retired[drives]], census.failed[drives])
    events = np.select(cases, ["no report since", "retired on"], "failed on")
    former["state"] = np.select(cases, ["gone", "retired"], "failed")
    former["reason"] = [f"{event} {day_date(day)}" for event, day in zip(events, ended, strict=True)]
    former = former.iloc[np.argsort(-ended, kind="stable")].reset_index(drop=True)
    former = former.join(scored.context.columns(former))
    return former[[name for name in former if name in ranked or former[name].notna().any()]]
