import os
from pathlib import Path

import pytest
from helpers import build_from, simulated_frame, stored_quads, write_csv

from kgdrive import build_kg, query
from kgdrive.sparql import checksums, generations, index, loading

ROOT = Path("kgdrive-data")
SERIALS = "SELECT ?serial { ?drive kg:serialNumber ?serial }"


def overwrite_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(50))


def largest_tables():
    return sorted(ROOT.glob("index/*/oxigraph/*.sst"), key=lambda path: path.stat().st_size)[-4:]


@pytest.fixture
def serials():
    build_kg(write_csv(Path("a.csv"), *(f"2018-01-01,S{number},M,0,1" for number in range(600))))
    return query(SERIALS).rows


@pytest.mark.parametrize(
    "damage",
    [
        lambda: overwrite_middle(largest_tables()[-1]),
        lambda: largest_tables()[0].unlink(),
        lambda: os.truncate(next(ROOT.glob("index/*/oxigraph/MANIFEST*")), 900),
        lambda: next(ROOT.glob("index/*/parts.json")).write_text("[1]"),
    ],
    ids=["block", "file", "log", "parts"],
)
def test_damage_is_found_before_a_query_even_in_a_large_index(serials, damage, monkeypatch, caplog):
    monkeypatch.setattr(checksums, "_ALWAYS_READ_BYTES", 0)
    damage()
    assert query(SERIALS).rows == serials
    assert "is damaged, and is being rebuilt" in caplog.text


def test_damage_that_shows_only_in_the_middle_of_an_answer(serials, caplog):
    everything = query("SELECT * { ?s ?p ?o }").rows
    answer = query("SELECT * { ?s ?p ?o }")
    for path in largest_tables():
        overwrite_middle(path)
    assert answer.rows == everything
    assert "is damaged, and is being rebuilt" in caplog.text


def test_an_interrupted_load_goes_on_from_its_last_step(monkeypatch):
    build_kg(write_csv(Path("a.csv"), *(f"2018-01-0{day},A,M,0,1" for day in (1, 2, 3))), index=False)
    real, loads = generations.load_lines, []

    def load(*arguments):
        loads.append(real(*arguments))
        if len(loads) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(index, "_SECONDS_PER_STEP", 0)
    monkeypatch.setattr(generations, "load_lines", load)
    with pytest.raises(KeyboardInterrupt):
        query(SERIALS)
    stored_quads(ROOT)
    assert len(loads) == 4 + 1  # the facts and three days, one of them twice


def test_loads_that_run_at_once_lose_nothing(monkeypatch):
    monkeypatch.setattr(loading, "_BYTES_PER_LOAD", 1)
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 4)
    assert len(stored_quads(build_from(simulated_frame(drives=40, days=8), Path("w")))) > 3000
