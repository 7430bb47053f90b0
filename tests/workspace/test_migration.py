import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from helpers import ROOT, facts_of_format_1, snapshot, write_csv
from smartctl_outputs import HOUR, NOON, add, disk, rows

import kgdrive
from kgdrive.mapping.tables import parquet_bytes, read_parquet
from kgdrive.workspace.folder import Workspace

WORKSPACE = Path("kgdrive-data")


@pytest.fixture
def format_1():
    shutil.copytree(ROOT / "tests/fixtures/format-1/workspace", WORKSPACE)
    return Workspace().manifest()


def test_todays_default_mapping_gives_the_triples_that_format_1_stored(format_1):
    facts = facts_of_format_1(WORKSPACE)
    kgdrive.build_kg(mapping="default", remap=True, index=False)
    manifest = Workspace().manifest()
    assert [day.triples_file for day in manifest.days.values()] == [day.triples_file for day in format_1.days.values()]
    assert (facts_of_format_1(WORKSPACE), manifest.derived.risks) == (facts, format_1.derived.risks)
    assert len(facts) == format_1.facts.triples < manifest.facts.triples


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
