"""Reads the risks that `compare --scores` is given, and matches them to the workspace's readings."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Floats
from kgdrive._common.days import day_date
from kgdrive._common.errors import CellError, KgdriveError, suggest
from kgdrive.formats.dates import DateReader
from kgdrive.formats.delimited import Dialect
from kgdrive.formats.frames import open_frame
from kgdrive.formats.numbers import number_text
from kgdrive.formats.opening import open_file
from kgdrive.formats.table import RawTable, TableFile, loose_name
from kgdrive.graph.timeline import Timeline
from kgdrive.mapping.literals import typed
from kgdrive.mapping.rules import XSD

_COLUMNS = ("date", "serial_number", "risk")


@dataclass(frozen=True)
class GivenScores:
    """Another model's risks. `table` has the columns `day`, `serial`, `risk` and `row`, the place in the file."""

    table: pa.Table

    @classmethod
    def read(cls, name: str, source: Any) -> Self:
        """Reads and checks a file or a DataFrame. An empty risk counts as missing."""
        if not isinstance(source, str | os.PathLike):
            raw, title = open_frame(source, name), f"The table {name!r}"
        elif Path(source).is_file():
            raw, title = open_file(TableFile.at(Path(source)), _COLUMNS, Dialect()), str(source)
        else:
            raise KgdriveError(f"--scores {name}: there is no file {source}. Check the path.")
        for column in _COLUMNS:
            if loose_name(column) not in map(loose_name, raw.columns):
                hint = suggest(column, raw.columns) if raw.columns else "It is empty."
                raise KgdriveError(f"{title} has no column {column!r}, and needs {', '.join(_COLUMNS)}. {hint}")
        if not (batches := _read_batches(raw.renamed(loose_name), title)):
            raise KgdriveError(f"{title} has no rows. Give a risk for each drive and day.")
        table = pa.Table.from_batches(batches)
        serial_codes = table["serial"].dictionary_encode().combine_chunks().indices.to_numpy()
        keys = pd.Index(serial_codes.astype(np.int64) * 2**32 + table["day"].to_numpy())
        if keys.has_duplicates:
            found = table.slice(int(keys.duplicated().argmax()), 1).to_pylist()[0]
            place, day = raw.locate(found["row"]), day_date(found["day"])
            raise KgdriveError(f"{place}: {found['serial']} has a second risk on {day}. Keep one.")
        return cls(table)

    def risks(self, timeline: Timeline, serials: pa.Array) -> Floats:
        """Returns the risk of each row of `timeline`, or NaN. `serials` names each of its entities, in order."""
        places = pc.index_in(self.table["serial"], serials).fill_null(-1).to_numpy()
        known = places >= 0
        days = self.table["day"].to_numpy()[known]
        rows = timeline.last_row_until(timeline.entity[timeline.starts][places[known]], days)
        matches = (rows >= 0) & (timeline.day[rows] == days)
        risk = np.full(len(timeline), np.nan)
        risk[rows[matches]] = self.table["risk"].to_numpy()[known][matches]
        return risk


def _read_batches(raw: RawTable, title: str) -> list[pa.RecordBatch]:
    date, serial, risk = map(loose_name, _COLUMNS)
    dates, batches = DateReader(title, lambda: raw.distinct(date)), []
    for cells, rows, _ in raw.tidy([date, serial, risk]):
        with raw.located("date", cells[date], rows):
            days = dates.read(cells[date]).cast(pa.int32())
        with raw.located("serial_number", cells[serial], rows):
            serials = cells[serial].cast(pa.string())
            _refuse(serials.is_null(), "it is empty. Name the drive, or remove the row.")
        with raw.located("risk", cells[risk], rows):
            risks = typed(number_text(cells[risk], raw.decimal_point), XSD + "double")
            _refuse(pc.is_inf(risks), "it is infinite. Give a finite number, higher for worse.")
        if len(rows):
            batches.append(pa.record_batch([days, serials, risks, rows], ["day", "serial", "risk", "row"]))
    return batches


def _refuse(is_bad: pa.Array, problem: str) -> None:
    if (row := pc.index(is_bad, True).as_py()) >= 0:
        raise CellError(row, problem)
