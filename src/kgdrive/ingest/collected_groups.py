"""Fills the context `groups-history` with the pools, arrays and slots that `collect` has noted in smartctl's outputs.

A drive gets rows only on the days on which something about it differs from the day before.
"""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from pydantic import ValidationError

from kgdrive._common.columns import arrow_reader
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
from kgdrive.workspace.manifest import Manifest

log = logging.getLogger(__name__)

_NAME = "groups-history"
_COLUMNS = ("date", "serial_number", "bay", "slot", "group", "redundancy", "size", "lost", "dropped_from")


def add_collected_groups(stored: StoredDays, before: Manifest) -> None:
    """Updates the context from the days whose rows differ from those that the manifest `before` names."""
    workspace, manifest = stored.workspace, stored.manifest
    days = sorted(day for day in manifest.days if day <= date.today() + timedelta(1))
    if not (changed := [day for day in days if before.days.get(day) != manifest.days[day]]):
        return
    entry = manifest.contexts.get(_NAME)
    old = workspace.table(entry.triples_file) if entry else None
    stated_days = set(pc.unique(old.since).to_pylist()) if old else set()
    first = days.index(changed[0])
    last_day = days[first - 1] if first else date.min
    known, rows, has_context = _layouts(stored, last_day) if old and first else {}, [], old is not None
    for day in days[first:]:
        if any(last_day < stated <= day for stated in stated_days):  # Those rows may contradict what is known.
            known = {}
        layouts = _layouts(stored, day)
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


def _layouts(stored: StoredDays, day: date) -> dict[str, DriveLayout]:
    """Returns the newest layout of each drive on a day."""
    file = pq.ParquetFile(arrow_reader(stored.workspace.read(stored.manifest.days[day].readings_file)))
    if not (columns := [name for name in (OUTPUT, SHORT_OUTPUT) if name in file.schema_arrow.names]):
        return {}
    found = []
    for row in file.read([*columns, "serial_number", "unread"]).to_pylist():
        for output in (json.loads(row[name]) for name in columns if LAYOUT in (row[name] or "")):
            try:
                layout = DriveLayout.model_validate(output.get(LAYOUT))
            except ValidationError:
                log.warning("%r on %s: its %r is damaged, and is left out.", row["serial_number"], day, LAYOUT)
                continue
            if layout.groups or not row.get("unread"):  # A drive that has died keeps the group that it was in.
                found.append((stated_time(output) or 0, row["serial_number"], layout))
    return {serial: layout for _, serial, layout in sorted(found, key=lambda entry: entry[0])}


def _rows(layout: DriveLayout) -> Iterator[dict[str, Any]]:
    """Yields the rows that state all of a drive's groups, and take back whatever it had before."""
    dropped = [each.group for each in layout.groups if each.dropped]
    yield from ({"dropped_from": group, "slot": layout.slot or NO_VALUE} for group in dropped or [NO_VALUE])
    yield from (each.model_dump() for each in layout.groups)
    if not layout.groups:
        yield {"group": NO_VALUE}
