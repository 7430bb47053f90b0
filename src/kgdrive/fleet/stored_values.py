"""Adds to a fleet's history the stored values that the verdict rules read, whether or not the mapping maps them.

A day's rows keep everything that smartctl said, but the graph has only what the workspace's mapping names. Without this
step, a workspace with an older or narrower mapping would miss sick drives.
"""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats
from kgdrive._common.columns import flat, map_distinct
from kgdrive._common.days import day_date, day_number
from kgdrive.graph.targets import exact_floats
from kgdrive.graph.timeline import Link, Timeline
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.vocabulary import KG

COUNTED_ATTRIBUTES = (5, 10, 22, 184, 187, 188, 197, 198, 199)
_HEALTH_COLUMNS = (
    "smart_passed", "any_status_failed", "self_test_passed", "failed_self_tests", "failing_attribute",
    "failing_attributes", "error_log_entries", "critical_warning", "media_errors", "available_spare", "spare_threshold",
    "percentage_used", "grown_defects", "pending_defects", "uncorrected_errors", "temperature_limit",
)  # fmt: skip
# The name in the graph of each stored column that a rule reads.
RULE_COLUMNS = {f"smart_{number}_raw": f"smart{number}" for number in (*COUNTED_ATTRIBUTES, 194)}
RULE_COLUMNS["smart_22_normalized"] = "smart22Normalized"
RULE_COLUMNS |= {column: re.sub("_(.)", lambda letter: letter[1].upper(), column) for column in _HEALTH_COLUMNS}
_KIND, _KINDS = "drive_kind", ("HardDisk", "SSD", "NVMe", "SAS")


def with_stored_values(timeline: Timeline, serials: pa.Array, workspace: Workspace, manifest: Manifest) -> Timeline:
    """Returns the same rows, with the values that `judge` reads and that they all lack taken from the stored readings.

    Args:
        timeline: Any drives and days of the workspace.
        serials: The serial number of each of its entities.
        workspace: The workspace that `timeline` was loaded from.
        manifest: Its manifest at that time.
    """
    mapped = {name for name, column in timeline.values.items() if not np.isnan(column).all()}
    unmapped = [column for column, name in RULE_COLUMNS.items() if name not in mapped]
    if "drive/kind" not in timeline.links or not len(timeline.links["drive/kind"].rows):
        unmapped.append(_KIND)
    stored: dict[str, Floats] = {}
    days = map(day_date, np.unique(timeline.day))
    for day, table in workspace.rows_by_day(manifest, days, ["serial_number", *unmapped]):
        table = table.select([column for column in table.column_names if table[column].null_count < len(table)])
        if table.num_columns == 1:
            continue
        rows = np.flatnonzero(timeline.day == day_number(day))
        for column, numbers in _of_drives(table, serials.take(timeline.entity[rows])).items():
            if column not in stored:
                stored[column] = np.full(len(timeline), np.nan, np.float32)
            stored[column] = stored[column].astype(np.result_type(stored[column], numbers), copy=False)
            stored[column][rows] = numbers
    values = {RULE_COLUMNS[column]: numbers for column, numbers in stored.items() if column != _KIND}
    links = dict(timeline.links)
    if _KIND in stored:  # Without its kind, an SSD or a SAS drive could be scored as an ATA hard disk.
        rows = np.flatnonzero(~np.isnan(stored[_KIND]))
        links["drive/kind"] = Link(rows, stored[_KIND][rows].astype(int), [KG + kind for kind in _KINDS])
    return replace(timeline, values=timeline.values | values, links=links)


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
