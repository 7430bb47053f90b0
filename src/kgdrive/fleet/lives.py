"""Sums up each drive's whole life from the stored rows, also for the drives that have failed or left long ago."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive._common.days import day_number
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.sources.derived_columns import source_columns, with_derived_columns
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

_HOURS = "smart_9_raw"
_MOST_HOURS = 20 * 365 * 24  # A drive that reports more counts minutes or seconds.
# The name under which each column is shown, by the name that mappings know it by.
_NAMES = {"model": "model", "datacenter": "datacenter", "pod_name": "pod", "host": "host", "device_path": "device"}


def drive_lives(workspace: Workspace, manifest: Manifest, census: Census) -> pd.DataFrame:
    """Returns a row for each drive that the census has seen, indexed by the drive's position in the census.

    The columns are `serial_number`; the `date` of its last reading, with its `model` and places on that day; its `age`
    in days when it was first seen, or NaN if it never gave its power-on hours; the `days` from then to its first
    failure or its last answer, with both ends counted; and whether it `failed`.
    """
    shown, serials = census.shown, census.serials
    wanted = {"serial_number", _HOURS, *source_columns(_NAMES)}
    age, last_rows = np.full(len(serials), np.nan), []
    days = [day for day in sorted(manifest.days) if day <= census.last]
    for day, rows in workspace.rows_by_day(manifest, days, wanted):
        found = pc.index_in(flat(rows["serial_number"]), serials)
        rows, drives = rows.filter(found.is_valid()), found.drop_null().to_numpy()
        if _HOURS in rows.column_names:
            hours = flat(rows[_HOURS]).to_numpy(zero_copy_only=False).astype(float)
            is_new = np.isnan(age[drives]) & (hours >= 0) & (hours <= _MOST_HOURS)
            since_first = day_number(day) - census.first[drives[is_new]]
            age[drives[is_new]] = np.maximum(hours[is_new] // 24 - since_first, 0)
        if (is_last := shown[drives] == day_number(day)).any():
            known = [name for name in _NAMES if source_columns([name]) <= set(rows.column_names)]
            last = with_derived_columns(rows.filter(is_last), known)
            last_rows.append(pd.DataFrame({_NAMES[name]: last[name].to_pylist() for name in known}, drives[is_last]))

    failure = census.per_drive({serial: days[0] for serial, days in census.failures.items()})
    end = np.where(failure == NEVER, np.minimum(census.answered, day_number(census.newest)), failure)
    lives = pd.DataFrame(
        {
            "serial_number": serials.to_pylist(),
            "age": age,
            "days": np.maximum(end - census.first, 0) + 1,
            "failed": failure != NEVER,
        }
    )[census.first != NEVER]
    lives["date"] = pd.to_datetime(shown[lives.index], unit="D")
    return lives.join(pd.concat(last_rows).reindex(columns=list(_NAMES.values())).astype("string"))
