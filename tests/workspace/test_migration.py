import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from helpers import ROOT, facts_of_format_1, nquads, snapshot, write_csv
from smartctl_outputs import HOUR, NOON, add, disk, rows

import kgdrive
from kgdrive.mapping.tables import parquet_bytes, read_parquet
from kgdrive.workspace.day_files import read_triples
from kgdrive.workspace.folder import Workspace

WORKSPACE = Path("kgdrive-data")


@pytest.fixture
def format_1():
    shutil.copytree(ROOT / "tests/fixtures/format-1/workspace", WORKSPACE)
    return Workspace().manifest()


def test_todays_default_mapping_gives_the_triples_that_format_1_stored(format_1):
    def triples(manifest):
        tables = [*Workspace().stated_tables(manifest)][1:]
        tables += read_triples(Workspace().read, [(r.day, r.triples_file) for r in manifest.derived.risks.values()])
        return sorted(nquads(tables).splitlines())

    facts = facts_of_format_1(WORKSPACE)
    kgdrive.build_kg(mapping="default", remap=True, index=False)
    manifest = Workspace().manifest()
    assert (triples(manifest), facts_of_format_1(WORKSPACE)) == (triples(format_1), facts)
    assert len(facts) == format_1.facts.triples < manifest.facts.triples


@pytest.mark.parametrize("version", [1, 2])
def test_readers_migrate_nothing_and_the_first_writer_joins_the_days_files(version):
    def stored():
        workspace = Workspace()
        manifest = workspace.manifest()
        tables = [*workspace.triple_tables(manifest), *manifest.derived.graph_tables(workspace.read)]
        return sorted(nquads(tables).splitlines()), rows(WORKSPACE), [day.version for day in manifest.days.values()]

    shutil.copytree(ROOT / f"tests/fixtures/format-{version}/workspace", WORKSPACE)
    files, before = snapshot(WORKSPACE), stored()
    assert snapshot(WORKSPACE) == files and len(set(before[2])) == len(before[2])
    kgdrive.build_kg(again=True, index=False)
    manifest = Workspace().manifest()
    assert (manifest.format_version, stored()) == (3, before)
    assert len({(day.triples_file, day.readings_file) for day in manifest.days.values()}) == 1


def test_a_writer_that_fails_migrates_nothing(format_1):
    before = snapshot(WORKSPACE)
    with pytest.raises(kgdrive.KgdriveError, match="line 2"):
        kgdrive.build_kg(write_csv(Path("bad.csv"), "2025-01-07,SIM1,M,0,x"))
    assert snapshot(WORKSPACE) == before


def test_a_status_that_was_read_after_the_counters_keeps_its_time():
    add(WORKSPACE, disk(bad=1, smart_status={"passed": False}))
    workspace, path = Workspace(), WORKSPACE / "kgdrive-manifest.json"
    manifest = json.loads(path.read_text()) | {"format_version": 1}
    day = manifest["days"]["2025-01-01"]
    stored = read_parquet(workspace.read(day["readings_file"]))
    stored = stored.append_column("status_at", pa.array([NOON + 2 * HOUR]))
    day["readings_file"] = workspace.write("readings-2025-01-01", parquet_bytes(stored))
    path.write_text(json.dumps(manifest))
    add(WORKSPACE, disk(bad=2, seconds=HOUR))
    (row,) = rows(WORKSPACE)
    assert (row["smart_5_raw"], row["smart_passed"], "status_at" in row) == (2, "false", False)
