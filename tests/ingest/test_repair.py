import shutil
from pathlib import Path

import pytest
from helpers import HEADER, ROOT, nquads, snapshot, write_csv
from smartctl_outputs import DAY, add, disk, no_answer
from typer.testing import CliRunner

import kgdrive
from kgdrive import KgdriveError, build_kg
from kgdrive.cli.commands import app
from kgdrive.workspace.folder import Workspace

WORKSPACE = Path("kgdrive-data")
PLACED = HEADER + ",datacenter,cluster_id,vault_id,pod_id,smart_194_raw"
ROWS = [
    "2018-01-01,a/b %41>,ST1,1,8,phx 1,0,1064,8,240518299684",
    "2018-01-01,B,M,0,0,,,7,1,",
    "2018-01-02,B,M,0,1,,,,2,",
    "2018-02-01,B,M,0,1,,,,2,",
]
LASTING = "CONSTRUCT { ?d kg:sign kg:Worn } WHERE { ?r kg:drive ?d ; kg:smart5 ?n FILTER (?n > 5) }"


def graph():
    return Workspace().manifest().triple_files()


def damage(*stems):
    """Cuts short the first table in use of each kind."""
    for stem in stems:
        name = min(name for name in Workspace().manifest().files() if name.startswith(stem))
        (WORKSPACE / "tables" / name).write_bytes(b"PAR1")


@pytest.fixture
def built():
    write_csv(Path("firmware.csv"), "B,CC54", header="serial_number,firmware")
    files = write_csv(Path("a.csv"), *ROWS, header=PLACED), write_csv(Path("fix.csv"), "2018-01-01,B,M,0,77")
    build_kg(*files, context="firmware", index=False)
    return graph()


def test_any_one_table_is_noticed_and_restored_without_files(built):
    Path("worn.rq").write_text(LASTING)
    kgdrive.infer("five-counters", "worn.rq")
    kgdrive.retire("B")
    expected, names = graph(), Workspace().manifest().files()
    assert len({name.split(".")[0].split("-")[0] for name in names}) == 9  # every kind but stored risks
    for name in sorted(names):
        (WORKSPACE / "tables" / name).unlink()
        with pytest.raises(KgdriveError, match=f"{name}\nRun `kgdrive build-kg --again`"):
            kgdrive.info()
        assert build_kg(again=True, index=False).tables_restored == 1
        assert graph() == expected and kgdrive.info().readings == 4


def test_what_smartctl_said_is_recovered_from_its_triples():
    add(WORKSPACE, disk(bad=8, host="nas", smart_status={"passed": False}), no_answer(seconds=DAY, host="nas"))
    expected = graph()
    damage("readings")
    assert "Repaired 1 damaged table" in CliRunner().invoke(app, ["build-kg", "--again", "--no-index"]).stdout
    assert graph() == expected


def test_what_lost_both_copies_needs_its_files(built):
    shutil.rmtree(WORKSPACE / "tables")
    with pytest.raises(
        KgdriveError, match="all files of 2018-01-01 to 2018-01-02, 2018-02-01 and --context with the mapping of"
    ):
        build_kg(again=True)
    assert graph() == built
    build_kg("a.csv", "fix.csv", context="firmware", again=True, index=False)
    assert graph() == built and kgdrive.info().readings == 4


def test_what_nothing_can_restore_is_removed_only_on_request(built):
    damage("readings", "triples")
    before = snapshot(WORKSPACE)
    with pytest.raises(KgdriveError, match="remove --damaged"):
        build_kg("fix.csv", again=True)
    assert snapshot(WORKSPACE) == before
    assert kgdrive.remove(damaged=True).readings == 3
    assert (kgdrive.info().readings, kgdrive.info().contexts) == (1, ["firmware"])


def test_a_damaged_file_lets_days_be_added_beside_it_but_none_be_taken_out_of_it(built):
    damage("triples")
    build_kg(write_csv(Path("later.csv"), "2018-01-09,B,M,0,3"), index=False)
    with pytest.raises(KgdriveError, match="build-kg --again"):
        kgdrive.remove(since="2018-01-02", until="2018-01-02")
    assert build_kg(again=True, index=False).tables_restored == 1
    kgdrive.remove(since="2018-01-09", until="2018-01-09")
    assert graph() == built


def test_a_damaged_workspace_of_format_1_is_repaired_and_its_damaged_risks_dropped(caplog):
    shutil.copytree(ROOT / "tests/fixtures/format-1/workspace", WORKSPACE)
    expected = sorted(nquads(Workspace().stated_tables(Workspace().manifest())).splitlines())
    damage("readings", "risks")
    build_kg(again=True, index=False)
    assert "predict --store" in caplog.text and not Workspace().manifest().derived.risks
    assert sorted(nquads(Workspace().stated_tables(Workspace().manifest())).splitlines()) == expected
    assert kgdrive.info().days == 6


def verdicts(**options):
    return kgdrive.predict(**options).set_index("serial_number")["verdict"].to_dict()


@pytest.mark.parametrize("recovery", ["give the day up", "restore it without its correction"])
def test_a_lost_alarm_leaves_no_drive_ok_until_the_day_is_whole_again(recovery, caplog):
    header = HEADER + ",smart_184_raw"
    before = write_csv(Path("a.csv"), "2018-01-31,A,M,0,0,0", "2018-01-31,B,M,0,0,0", header=header)
    day = write_csv(Path("b.csv"), "2018-02-01,A,M,0,0,0", "2018-02-01,B,M,0,0,0", header=header)
    build_kg(before, day, index=False)
    build_kg(correction := write_csv(Path("c.csv"), "2018-02-01,A,M,0,0,9", header=header), index=False)
    assert verdicts() == {"A": "watch", "B": "ok"}
    damage("readings-2018-02", "triples-2018-02")
    if recovery == "give the day up":
        kgdrive.remove(damaged=True)
    else:
        build_kg(day, again=True, index=False)
    assert verdicts() == {"A": "unknown", "B": "unknown"} and "Some values of 2018-02-01 are lost" in caplog.text
    assert verdicts(today="2018-01-31") == {"A": "ok", "B": "ok"}

    later = shutil.copytree(WORKSPACE, "later")
    build_kg(write_csv(Path("d.csv"), "2018-02-02,B,M,0,0,0", header=header), index=False, workspace=later)
    assert verdicts(today="2018-02-02", workspace=later) == {"A": "unknown", "B": "ok"}

    if "kgdrive remove --since 2018-02-01 --until 2018-02-01" in caplog.text:
        kgdrive.remove(since="2018-02-01", until="2018-02-01")
    caplog.clear()
    build_kg(day, correction, again=True, index=False)
    assert "are lost" not in caplog.text and verdicts() == {"A": "watch", "B": "ok"}


def test_a_repair_that_loses_a_warning_sign_does_not_make_the_drive_ok():
    rows, header = ("2018-01-01,A,M,0,0,9", "2018-01-01,B,M,0,0,0"), HEADER + ",smart_184_raw"
    build_kg(file := write_csv(Path("a.csv"), *rows, header=header), mapping="paper", index=False)
    damage("readings")
    build_kg(again=True, index=False)
    build_kg(write_csv(Path("b.csv"), "2018-01-01,C,M,0,0"), index=False)
    kgdrive.remove(drive="C")
    assert kgdrive.predict()["verdict"].tolist() == ["unknown", "unknown"]
    build_kg(file, again=True, index=False)
    assert kgdrive.predict()["verdict"].tolist() == ["watch", "ok"]
