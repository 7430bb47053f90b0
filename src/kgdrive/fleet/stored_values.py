"""Adds to a fleet's history the stored values that the verdict rules read, whether or not the mapping maps them.

A day's rows keep everything that smartctl said, but the graph has only what the workspace's mapping names. Without this
step, a workspace with an older or narrower mapping would miss sick drives.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.arrays import Floats, Mask
from kgdrive._common.columns import arrow_reader, flat, map_distinct
from kgdrive._common.days import day_date
from kgdrive.forecast.history import FleetHistory
from kgdrive.graph.targets import exact_floats
from kgdrive.graph.timeline import Link, Timeline
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.vocabulary import KG

_COUNTED_ATTRIBUTES = (5, 10, 22, 184, 187, 188, 197, 198, 199)
_HEALTH_COLUMNS = (
    "smart_passed", "any_status_failed", "self_test_passed", "failed_self_tests", "failing_attribute",
    "failing_attributes", "error_log_entries", "critical_warning", "media_errors", "available_spare", "spare_threshold",
    "percentage_used", "grown_defects", "pending_defects", "uncorrected_errors", "temperature_limit",
)  # fmt: skip
# The name in the graph of each stored column that a rule reads.
_NAMES = {f"smart_{number}_raw": f"smart{number}" for number in (*_COUNTED_ATTRIBUTES, 194)}
_NAMES["smart_22_normalized"] = "smart22Normalized"
_NAMES |= {column: re.sub("_(.)", lambda letter: letter[1].upper(), column) for column in _HEALTH_COLUMNS}
# A value in one of these columns means that the drive uses the attribute for something else.
_OTHER_MEANINGS = {f"smart_{number}_other": f"smart{number}" for number in _COUNTED_ATTRIBUTES}
_KIND, _KINDS = "drive_kind", ("HardDisk", "SSD", "NVMe", "SAS")


def with_stored_values(fleet: FleetHistory, workspace: Workspace, manifest: Manifest) -> FleetHistory:
    """Returns `fleet` with the same rows, and with the values that `judge` reads taken from the stored readings.

    Args:
        fleet: Any drives and days of the workspace.
        workspace: The workspace that `fleet` was loaded from.
        manifest: Its manifest at that time.
    """
    timeline, values = fleet.timeline, dict(fleet.timeline.values)
    unmapped = [column for column, name in _NAMES.items() if name not in values]
    if "drive/kind" not in timeline.links:
        unmapped.append(_KIND)
    stored: dict[str, Floats] = {}
    for day in np.flatnonzero(np.bincount(timeline.day)):
        if (table := _read(workspace, manifest, day_date(day), [*unmapped, *_OTHER_MEANINGS])) is None:
            continue
        rows = np.flatnonzero(timeline.day == day)
        for column, numbers in _of_drives(table, fleet.names(fleet.serials, rows)).items():
            if column not in stored:
                stored[column] = np.full(len(timeline), np.nan, np.float32)
            stored[column] = stored[column].astype(np.result_type(stored[column], numbers), copy=False)
            stored[column][rows] = numbers
    values |= {_NAMES[column]: numbers for column, numbers in stored.items() if column in _NAMES}
    for column, name in _OTHER_MEANINGS.items():
        # Release 0.1 stored such a value as the usual counter, so the drive's earlier values are left out too.
        if column in stored and name in values:
            values[name] = np.where(_up_to_last(timeline, stored[column]), np.float32(np.nan), values[name])
    links = dict(timeline.links)
    if _KIND in stored:  # Without its kind, an SSD or a SAS drive could be scored as an ATA hard disk.
        rows = np.flatnonzero(~np.isnan(stored[_KIND]))
        links["drive/kind"] = Link(rows, stored[_KIND][rows].astype(int), [KG + kind for kind in _KINDS])
    return FleetHistory(replace(timeline, values=values, links=links))


def _read(workspace: Workspace, manifest: Manifest, day: date, columns: Collection[str]) -> pa.Table | None:
    """Returns the serial numbers and those of `columns` that hold a value on a day, or None if none does."""
    file = pq.ParquetFile(arrow_reader(workspace.read(manifest.days[day].readings_file)))
    table = file.read([column for column in file.schema_arrow.names if column in columns])
    if not (filled := [column for column in table.column_names if table[column].null_count < len(table)]):
        return None
    return table.select(filled).append_column("serial_number", file.read(["serial_number"])[0])


def _of_drives(table: pa.Table, serials: pa.Array) -> dict[str, Floats]:
    """Returns each column of values as numbers, with one for each of `serials`, and NaN where there is none."""
    picked = table.drop_columns("serial_number").take(pc.index_in(serials, table["serial_number"]))
    columns = {column: flat(picked[column]) for column in picked.column_names}
    if _KIND in columns:
        columns[_KIND] = pc.index_in(columns[_KIND], pa.array(_KINDS))
    return {column: _as_numbers(cells) for column, cells in columns.items()}


def _as_numbers(cells: pa.Array) -> Floats:
    if pa.types.is_string(cells.type):
        cells = map_distinct(cells, _number, pa.float64())
    return exact_floats(cells)


def _number(text: str) -> float | None:
    """Reads a stored cell. The columns that Backblaze does not have are text, such as "true" or "12"."""
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    return float(text) if re.fullmatch(r"-?\d+(\.\d*)?", text) else None


def _up_to_last(timeline: Timeline, numbers: Floats) -> Mask:
    """Marks each drive's rows up to the last one that has a number."""
    rows = np.arange(len(timeline))
    return rows <= timeline.per_row(np.maximum.reduceat(np.where(np.isnan(numbers), -1, rows), timeline.starts))
