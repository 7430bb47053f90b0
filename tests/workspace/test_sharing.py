"""Small days share files, and a workspace is the same however its days arrived."""

import random
from datetime import date, timedelta
from pathlib import Path

import pytest
from helpers import edited_mapping, nquads, stored_quads, write_csv

import kgdrive
from kgdrive.workspace import day_files
from kgdrive.workspace.folder import Workspace

DAYS = [date(2018, 1, 26) + timedelta(number) for number in range(9)]


def add(root, rows, **options):
    name = f"{len(list(Path().glob('*.csv')))}.csv"
    lines = [f"{day},{serial},{model},0,{value}" for (day, serial), (model, value) in rows.items()]
    kgdrive.build_kg(write_csv(Path(name), *lines), workspace=root, **{"index": False} | options)


def tables(root):
    """The name of each table, which holds a digest of its content. Known rows rightly depend on the order."""
    return {name for name in Workspace(root).manifest().files() if not name.startswith("known")}


def versions(root):
    return {day: entry.version for day, entry in Workspace(root).manifest().days.items()}


@pytest.mark.parametrize(("seed", "most_readings"), [(0, 8192), (1, 7), (2, 4)])
def test_the_same_readings_make_the_same_files_however_they_arrive(seed, most_readings, monkeypatch):
    monkeypatch.setattr(day_files, "_MOST_READINGS", most_readings)
    chance, held = random.Random(seed), {}

    def new_rows(count):
        keys = chance.sample([(day, serial) for day in DAYS for serial in "ABC" if (day, serial) not in gone], count)
        return {key: (chance.choice(["M", "M", "N", "O"]), chance.randrange(10**6)) for key in keys}

    gone = set()
    for step in chance.sample([6, 1, 1, 3, "reading", "reading", "day", "drive"], 8):
        before, was = (versions("steps"), dict(held)) if held else ({}, {})
        if isinstance(step, int) or len(held) < 6:
            add("steps", rows := new_rows(step if isinstance(step, int) else 6), index=seed == 1)
            held |= rows
        else:
            day, serial = chance.choice(sorted(held))
            days, drives = DAYS if step == "drive" else [day], "ABC" if step == "day" else serial
            kgdrive.remove(drive=() if step == "day" else serial, since=days[0], until=days[-1], workspace="steps")
            gone |= {key for key in held if key[0] in days and key[1] in drives}
            held = {key: row for key, row in held.items() if key not in gone}
        changed = {day for day, _ in dict(was.items() ^ held.items())}
        assert {day for day, _ in before.items() ^ versions("steps").items()} == changed
    add("together", held)
    assert tables("steps") == tables("together")
    assert stored_quads("steps") == stored_quads("together")


def test_days_that_come_one_by_one_end_up_in_a_file_a_month_with_their_conclusions_and_risks():
    for day in DAYS[3:]:
        add(None, {(day, "A"): ("ST4000DM000", 9), (day, "B"): ("ST4000DM000", 0)})
        if day == DAYS[3]:
            kgdrive.infer("five-counters")
    kgdrive.predict(since=DAYS[0], store=True, device="cpu")
    stems = sorted(name.split(".")[0] for name in tables(None) if "-" in name)
    kinds = ("readings", "risks", "rules", "triples")
    assert stems == [f"{kind}-{days}" for kind in kinds for days in ("2018-01-29_3", "2018-02-01_3")]
    kgdrive.remove(drive="A", since=DAYS[4], until=DAYS[4])
    count = "SELECT (COUNT(*) AS ?n) {{ ?r {} ?x }}"
    for engine in ("columns", "oxigraph"):
        assert [kgdrive.query(count.format(p), engine=engine).rows[0][0] for p in ("kg:risk", "kg:date")] == [11, 11]
    assert kgdrive.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").rows[0][0] == kgdrive.info().triples


def test_readers_get_only_the_days_that_they_ask_for():
    add(None, {(day, serial): ("M", day.day) for day in DAYS for serial in "AB"})
    workspace, asked = Workspace(), [DAYS[7], DAYS[2], DAYS[1], DAYS[8]]
    manifest = workspace.manifest()
    found = workspace.rows_by_day(manifest, asked, ["smart_5_raw", "absent"])
    assert [(day, rows.to_pydict()) for day, rows in found] == [(day, {"smart_5_raw": [day.day] * 2}) for day in asked]
    del manifest.days[DAYS[5]]
    _, *days = workspace.triple_tables(manifest, DAYS[4], DAYS[6])
    assert [day for table in days for day in table.since.to_pylist()] == [DAYS[4], DAYS[4], DAYS[6], DAYS[6]]


def test_a_join_matches_only_the_rows_of_one_day():
    condition = "{function: equal, parameters: [[str1, $(model)], [str2, $(model)]]}"
    mapping = edited_mapping(Path("m.yml"), [f"- {{p: kg:twin, o: [{{mapping: reading, condition: {condition}}}]}}"])
    add(None, {(day, serial): ("M", 0) for day in DAYS[:2] for serial in "AB"}, mapping=mapping)
    assert nquads(Workspace().stated_tables(Workspace().manifest())).count(b"#twin>") == 8


def test_a_month_is_halved_until_its_parts_fit(monkeypatch):
    monkeypatch.setattr(day_files, "_MOST_READINGS", 100)
    readings = {date(2018, 1, 1) + timedelta(number): 500 if number == 2 else 5 for number in range(40)}
    assert [len(group) for group in day_files.group_days(readings)] == [2, 1, 1, 4, 8, 15, 9]
