"""A stateful property test: a value is lost only to a later one for its drive, day and column, or to `remove`."""

import json
import random
from collections import defaultdict
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import pytest
from smartctl_outputs import DAY, HOUR, NOON, disk, rows

import kgdrive
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.selection import triples_with
from kgdrive.workspace.vocabulary import KG

COLUMNS = ("smart_5_raw", "smart_187_raw", "smart_197_raw")
ROOT = Path("kgdrive-data")


class Operator:
    """Changes a workspace at random, and keeps what it must hold in plain dictionaries."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.values = defaultdict(dict)  # by day and serial, each column's time and value
        self.failed, self.read_by_smartctl = set(), set()
        self.files = {}  # the rows of each file
        self.count = 0

    def new_row(self, columns=COLUMNS, timed=None):
        """Returns a row whose values occur nowhere else."""
        day, hour = self.chance.randrange(2), self.chance.randrange(-3, 3)
        is_timed = self.chance.random() < 0.6 if timed is None else timed
        row = {"day": date(2025, 1, 1 + day), "time": NOON + day * DAY + hour * HOUR if is_timed else None}
        row |= {"serial_number": self.chance.choice("AB"), "failure": int(self.chance.random() < 0.1)}
        for column in self.chance.sample(columns, self.chance.randint(1, len(columns))):
            self.count += 1
            row[column] = self.count
        return row

    def apply(self, row, key):
        values = self.values[key]
        for column in row.keys() & COLUMNS:
            time, _ = values.get(column, (None, None))
            if time is None or (key not in self.read_by_smartctl if row["time"] is None else row["time"] >= time):
                values[column] = (row["time"] or time, row[column])

    def build(self, name, new):
        self.files[name] = self.files.get(name, []) + new
        if name.endswith(".jsonl"):
            outputs = (
                disk(r["serial_number"], seconds=r["time"] - NOON, bad=r["smart_5_raw"]) for r in self.files[name]
            )
            Path(name).write_text("".join(json.dumps(output) + "\n" for output in outputs))
        else:
            frame = pd.DataFrame(self.files[name], columns=["serial_number", "failure", *COLUMNS])
            frame["date"] = [
                str(datetime.fromtimestamp(r["time"], UTC) if r["time"] else r["day"]) for r in self.files[name]
            ]
            frame = frame.astype(dict.fromkeys(COLUMNS, "Int64"))
            frame.to_parquet(name) if name.endswith(".parquet") else frame.to_csv(name, index=False)
        kgdrive.build_kg(name, index=False)
        self.note_smartctl(name, new)
        for row in new:
            self.apply(row, key := (row["day"], row["serial_number"]))
            self.failed |= {key} if row["failure"] else set()

    def note_smartctl(self, name, rows):
        if name.endswith(".jsonl"):
            self.read_by_smartctl |= {(row["day"], row["serial_number"]) for row in rows}

    def add_a_file(self):
        self.build(f"{self.count}.csv", [self.new_row() for _ in range(self.chance.randint(1, 4))])

    def grow_a_log(self):
        self.build(self.chance.choice(["log.csv", "log.csv.gz", "log.parquet"]), [self.new_row(), self.new_row()])

    def run_smartctl(self):
        self.build("smartctl.jsonl", [self.new_row(COLUMNS[:1], timed=True) | {"failure": 0}])

    def remove_a_reading(self):
        if len({day for day, _ in self.values}) > 1 and len(self.values) > 2:
            day, serial = key = self.chance.choice(sorted(self.values))
            kgdrive.remove(drive=serial, since=day, until=day)
            del self.values[key]
            self.failed.discard(key)
            self.read_by_smartctl.discard(key)

    def read_a_file_again(self):
        name = self.chance.choice(sorted(self.files))
        kgdrive.build_kg(name, again=True, index=False)
        stored, self.values = self.values, defaultdict(dict)
        self.note_smartctl(name, self.files[name])
        for row in self.files[name]:
            self.apply(row, key := (row["day"], row["serial_number"]))
            self.failed |= {key} if row["failure"] and key not in stored else set()
        for key, values in stored.items():
            for column, (time, value) in values.items():
                self.apply({"time": time, column: value}, key)

    def remap_and_back(self):
        for mapping in ("paper", "default"):
            kgdrive.build_kg(mapping=mapping, remap=True, index=False)

    def lose_a_table(self):
        files = sorted(name for name in Workspace().manifest().files() if not name.startswith("readings"))
        (ROOT / "tables" / self.chance.choice(files)).unlink()
        kgdrive.build_kg(again=True, index=False)

    def check(self):
        expected = {(*key, name): value for key, values in self.values.items() for name, (_, value) in values.items()}
        stored = rows(ROOT)
        assert {(r["date"], r["serial_number"], c): r[c] for r in stored for c in r.keys() & COLUMNS} == expected
        assert {(row["date"], row["serial_number"]) for row in stored if row["failure"]} == self.failed
        workspace = Workspace()
        in_graph = {
            (date.fromisoformat(reading[-10:]), reading[-12], column): value
            for table in workspace.stated_tables(workspace.manifest())
            for column in COLUMNS
            for readings, values in triples_with(table, f"{KG}smart{column.split('_')[1]}")
            for reading, value in zip(readings.to_pylist(), values.to_pylist(), strict=True)
        }
        assert in_graph == expected


@pytest.mark.parametrize("seed", range(2))
def test_no_value_is_lost_unless_a_later_one_replaces_it(seed):
    operator = Operator(seed)
    steps = [operator.add_a_file] * 3 + [operator.grow_a_log] * 7 + [operator.run_smartctl] * 3
    steps += [operator.remove_a_reading, operator.read_a_file_again] * 3 + [
        operator.remap_and_back,
        operator.lose_a_table,
    ]
    operator.chance.shuffle(steps)
    for step in [operator.add_a_file, *steps]:
        step()
        operator.check()
