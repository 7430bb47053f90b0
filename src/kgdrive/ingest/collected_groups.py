"""Fills the context `groups-history` with the pools, arrays and slots that `collect` has noted in smartctl's outputs.

A drive gets rows only on the days on which something about it differs from the day before.
"""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pydantic import ValidationError

from kgdrive._common.columns import cells_of
from kgdrive._common.files import read_text, shipped
from kgdrive.ingest.context import NewContext, add_contexts
from kgdrive.ingest.context_merge import by_day, merged
from kgdrive.ingest.context_values import NO_VALUE
from kgdrive.ingest.side_table import map_side_tables
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.mapping.inputs import Inputs
from kgdrive.mapping.parse import parse_mapping
from kgdrive.sources.smartctl.clock import stated_time
from kgdrive.sources.smartctl.layout import LAYOUT, DriveLayout
from kgdrive.sources.smartctl.reading import OUTPUT, SHORT_OUTPUT
from kgdrive.workspace.day_files import by_file

log = logging.getLogger(__name__)

_NAME = "groups-history"
_OUTPUT_COLUMNS = (OUTPUT, SHORT_OUTPUT, "serial_number", "unread")
_COLUMNS = ("date", "serial_number", "bay", "slot", "group", "redundancy", "size", "lost", "dropped_from")


def add_collected_groups(stored: StoredDays, before: Mapping[date, str]) -> None:
    """Updates the context from the days that have changed. `before` has each day's earlier version."""
    workspace, manifest = stored.workspace, stored.manifest
    days = sorted(day for day in manifest.days if day <= date.today() + timedelta(1))
    if not (changed := [day for day in days if before.get(day) != manifest.days[day].version]):
        return
    entry = manifest.contexts.get(_NAME)
    if not entry and not any(layouts for _, layouts in _layouts(stored, changed)):
        return
    old = workspace.table(entry.triples_file) if entry else None
    stated_days = set(pc.unique(old.since).to_pylist()) if old else set()
    first = days.index(changed[0])
    last_day = days[first - 1] if first else date.min
    known, rows, has_context = next(_layouts(stored, [last_day]))[1] if old and first else {}, [], old is not None
    for day, layouts in _layouts(stored, days[first:]):
        if any(last_day < stated <= day for stated in stated_days):  # Those rows may contradict what is known.
            known = {}
        has_context |= any(layout.groups or layout.slot for layout in layouts.values())
        for serial, layout in layouts.items():
            if has_context and known.get(serial) != layout:
                rows += [{"date": day, "serial_number": serial} | row for row in _rows(layout)]
        known, last_day = layouts, day
    if not rows:
        return
    text = read_text(path := shipped("mappings") / f"context/{_NAME}.yml")
    rules = parse_mapping(text, str(path))
    table = pa.table({column: [row.get(column) for row in rows] for column in _COLUMNS})
    pyarrow.csv.write_csv(table, workspace.scratch / f"{_NAME}.csv")
    triples = by_day(list(map_side_tables(rules, Inputs(folder=workspace.scratch), was_dated=True)))
    new = NewContext(_NAME, _NAME, text, rules, triples, set())
    if entry and old:
        new = replace(new, path=entry.path, text=entry.text, table=merged(old, triples, rules))
    add_contexts(stored, [new])


def _layouts(stored: StoredDays, days: Sequence[date]) -> Iterator[tuple[date, dict[str, DriveLayout]]]:
    """Yields each day with the newest layout of each of its drives."""
    entries = stored.manifest.days
    for _, group in by_file((day, entries[day].readings_file) for day in days):
        found: dict[date, dict[str, DriveLayout]] = {day: {} for day in group}
        from_smartctl = [day for day in group if entries[day].devices != ""]
        for rows in stored.workspace.rows_by_file(stored.manifest, from_smartctl, _OUTPUT_COLUMNS):
            for _, day, serial, layout in sorted(_noted_layouts(rows), key=lambda noted: noted[0]):
                found[day][serial] = layout
        yield from found.items()


def _noted_layouts(rows: pa.Table) -> Iterator[tuple[int, date, str, DriveLayout]]:
    """Yields the time, day, serial number and layout of each output that has a layout."""
    for column in (name for name in (OUTPUT, SHORT_OUTPUT) if name in rows.column_names):
        noted = rows.filter(pc.match_substring(rows[column], LAYOUT))
        for day, serial, unread, text in cells_of(noted, "date", "serial_number", "unread", column):
            try:
                layout = DriveLayout.model_validate((output := json.loads(text)).get(LAYOUT))
            except ValidationError:
                log.warning("%r on %s: its %r is damaged, and is left out.", serial, day, LAYOUT)
                continue
            if layout.groups or not unread:  # A drive that has died keeps the group that it was in.
                yield stated_time(output) or 0, day, serial, layout


def _rows(layout: DriveLayout) -> Iterator[dict[str, Any]]:
    """Yields the rows that state all of a drive's groups, and take back whatever it had before."""
    dropped = [each.group for each in layout.groups if each.dropped]
    yield from ({"dropped_from": group, "slot": layout.slot or NO_VALUE} for group in dropped or [NO_VALUE])
    yield from (each.model_dump() for each in layout.groups)
    if not layout.groups:
        yield {"group": NO_VALUE}
