"""Keeps track of where each drive is, while the stored rows are read day by day."""

import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Ints
from kgdrive._common.columns import flat
from kgdrive.fleet.roster import Roster

SITE = ("datacenter", "host")
FINEST_PLACE = (*SITE, "cluster_id", "vault_id", "pod_id")
LOCATION_COLUMNS = (*FINEST_PLACE, "device_path")


class Locations:
    """Numbers each value of the columns that name a location. -1 stands for none.

    Attributes:
        last: For each column, the number of each drive's last value. A row without one leaves the drive where it was.
    """

    def __init__(self, drives: int) -> None:
        self.last = {column: np.full(drives, -1) for column in LOCATION_COLUMNS}
        self._numbers: dict[tuple[str, object], int] = {}
        self._stated: set[str] = set()

    def add(self, drives: Ints, rows: pa.Table) -> dict[str, Ints]:
        """Takes in a day's rows and the drive of each. Returns each row's number in each column."""
        stated = dict.fromkeys(LOCATION_COLUMNS, np.full(len(rows), -1))
        for column in stated.keys() & set(rows.column_names):
            numbers = stated[column] = self._numbered(column, flat(rows[column]))
            self.last[column][drives[numbers >= 0]] = numbers[numbers >= 0]
            self._stated.add(column)
        return stated

    def places(self, drives: Ints, columns: tuple[str, ...]) -> Ints:
        """Gives each combination of the drives' values in `columns` a number that is the same on every day."""
        places = np.zeros(len(drives), int)
        for column in (column for column in columns if column in self._stated):
            values = self.last[column][drives]
            places = np.where(values < 0, places, self._numbered("place", pa.array(places << 32 | values)) + 1)
        return places

    def per_drive(self) -> dict[str, Ints]:
        return self.last

    def save(self, roster: Roster) -> dict[str, list[str]]:
        return {"json": [json.dumps([list(self._numbers), sorted(self._stated)])]}

    def restore(self, saved: Mapping[str, pa.Array], roster: Roster) -> None:
        numbered, stated = json.loads(saved["json"][0].as_py())
        self._numbers, self._stated = {(kind, each): n for n, (kind, each) in enumerate(numbered)}, set(stated)

    def _numbered(self, kind: str, cells: pa.Array) -> Ints:
        coded = cells.dictionary_encode()
        numbers = [self._numbers.setdefault((kind, each), len(self._numbers)) for each in coded.dictionary.to_pylist()]
        found: Ints = np.array([*numbers, -1])[coded.indices.fill_null(-1).to_numpy()]
        return found
