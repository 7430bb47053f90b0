import os
import time
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from helpers import write_csv

import kgdrive
from kgdrive.workspace import cache, digests
from kgdrive.workspace.cache import Cache
from kgdrive.workspace.folder import Workspace

DAYS = [date(2018, 1, number) for number in (1, 3, 5)]


def add(*rows):
    kgdrive.build_kg(write_csv(Path("rows.csv"), *rows), index=False)


def opened():
    return Cache(Workspace(), Workspace().manifest())


def kept_days():
    return [day.day for day in DAYS if opened().get(day, "test")]


def entries():
    return sorted(Path("kgdrive-data/cache").glob("*.test-*"))


@pytest.fixture(autouse=True)
def _filled():
    add(*(f"{day},{serial},M,0,1" for day in DAYS for serial in "AB"))
    for day in DAYS:
        assert opened().put(day, "test", arrays={"numbers": np.arange(day.day), "texts": ["a", None]})


def test_arrays_of_any_lengths_come_back_under_their_key():
    kept = opened().get(DAYS[1], "test")
    assert {name: kept[name].to_pylist() for name in kept} == {"numbers": [0, 1, 2], "texts": ["a", None]}
    assert opened().get(DAYS[1], "test", "another key") is None


def firmware_since(day):
    table = write_csv(Path("firmware-history.csv"), f"{day},A,CC54", header="date,serial_number,firmware")
    kgdrive.build_kg(context="firmware-history", index=False)
    table.unlink()


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda: add("2018-01-06,0 new drive,New model,0,1"), [1, 3, 5]),
        (lambda: firmware_since("2018-01-06"), [1, 3, 5]),
        (lambda: kgdrive.retire("A"), [1, 3, 5]),
        (lambda: kgdrive.record_failure("A"), [1, 3]),
        (lambda: firmware_since("2018-01-04"), [1, 3]),
        (lambda: add("2018-01-03,A,M,0,2"), [1]),
        (lambda: add("2018-01-02,A,M,0,1"), [1]),
        (lambda: kgdrive.remove(drive="B", since=DAYS[1], until=DAYS[1]), [1]),
        (lambda: kgdrive.build_kg(mapping="paper", remap=True, index=False), []),
    ],
)
def test_a_change_outdates_the_days_from_its_own_on(change, kept):
    change()
    assert kept_days() == kept


def test_other_code_uses_no_entry(monkeypatch):
    monkeypatch.setattr(digests, "code_digest", lambda: "another release")
    assert kept_days() == []


@pytest.mark.parametrize("damage", [lambda _: b"", lambda each: each[:-1], lambda each: each[:50] + b"?" + each[51:]])
def test_a_damaged_entry_is_missing(damage):
    for path in Path("kgdrive-data/cache").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert kept_days() == []


def test_only_its_own_files_are_deleted():
    cache_folder = Workspace().cache
    others = {cache_folder / "data_Q3.zip", cache_folder / ".notes"}
    for path in others:
        path.touch()
        os.utime(path, (0, 0))
    opened().put(DAYS[2], "other", arrays={"numbers": [1]})
    kgdrive.remove(drive="A")
    assert set(cache_folder.iterdir()) == others


@pytest.mark.parametrize("kind", ["readings", "triples"])
def test_a_kept_list_does_not_hide_a_damaged_table(kind):
    kgdrive.predict()
    next(Workspace().tables.glob(f"{kind}-*")).write_bytes(b"PAR1")
    with pytest.raises(kgdrive.KgdriveError, match="damaged"):
        kgdrive.predict()


def test_outdated_and_long_unused_entries_are_deleted():
    for path in entries():
        os.utime(path, (0, time.time() - cache._UNUSED_SECONDS - 1))
    assert opened().get(DAYS[0], "test") and opened().get(DAYS[2], "test")
    add("2018-01-05,A,M,0,2")
    opened().put(DAYS[2], "other", arrays={"numbers": [1]})
    assert kept_days() == [1] and len(entries()) == 1
