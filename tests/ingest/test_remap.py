from pathlib import Path

import pytest
from helpers import HEADER, ROOT, edited_mapping, snapshot, write_csv
from smartctl_outputs import add, attribute, disk
from typer.testing import CliRunner

import kgdrive
from kgdrive import KgdriveError, build_kg
from kgdrive.cli.commands import app
from kgdrive.workspace.folder import Workspace

WIDE = HEADER + ",smart_9_raw,smart_194_raw,smart_12_raw"
ROWS = ["2018-01-01,A,M,0,8,100,240518299684,3", "2018-01-02,A,M,1,9,124,30,3", "2018-01-02,B,M,0,0,5,31,1"]


def graph(root=None):
    return Workspace(root).manifest().triple_files()


def build(root, mapping):
    """Builds a workspace with a correction, a context, a rule and an event."""
    write_csv(Path("firmware.csv"), "A,CC54", header="serial_number,firmware")
    files = write_csv(Path("a.csv"), *ROWS, header=WIDE), write_csv(Path("fix.csv"), "2018-01-01,A,M,0,77")
    build_kg(*files, mapping=mapping, context="firmware", index=False, workspace=root)
    kgdrive.infer("five-counters", workspace=root)
    kgdrive.retire("B", workspace=root)


def test_a_remapped_workspace_equals_one_built_so_once_its_files_are_read_again():
    build("kgdrive-data", "paper")
    as_paper = graph()
    build("direct", "default")
    output = CliRunner().invoke(app, ["build-kg", "--mapping", "default", "--remap", "--no-index"]).stdout
    assert "Mapped 2 days anew" in output and "fills them" not in output
    assert (graph(), kgdrive.info().mapping) == (graph("direct"), "default")
    build("full", "full")
    output = CliRunner().invoke(app, ["build-kg", "--mapping", "full", "--remap", "--no-index"]).stdout
    assert "fills them:\n  smart_12_raw\n" in output
    build_kg("a.csv", again=True, index=False)
    assert (graph(), kgdrive.info().mapping) == (graph("full"), "full")

    assert build_kg(mapping="paper", remap=True, index=False).columns_to_read == []
    assert graph() == as_paper
    assert build_kg(mapping="default", remap=True, index=False).columns_to_read == []
    assert graph() == graph("direct")


def test_what_smartctl_said_needs_no_file():
    add(root := Path("w"), disk(table=[attribute(12, 41)]))
    assert build_kg(mapping="full", remap=True, index=False, workspace=root).columns_to_read == []
    assert kgdrive.query("SELECT ?n { ?r kg:smart12 ?n }", workspace=root).rows == [(41,)]


def test_a_mapping_that_does_not_fit_changes_nothing():
    build_kg(write_csv(Path("a.csv"), *ROWS, header=WIDE), index=False)
    kgdrive.retire("B")
    before = snapshot(Path("kgdrive-data"))
    with pytest.raises(KgdriveError, match="--remap needs --mapping"):
        build_kg(remap=True)
    with pytest.raises(KgdriveError, match="A stored reading of 2018-01-01, column 'model'"):
        build_kg(mapping=edited_mapping(Path("m.yml"), ["- [kg:x, $(model), xsd:integer]"]), remap=True)
    Path("m.yml").write_text((ROOT / "mappings/default.yml").read_text().replace("kg:serialNumber", "kg:name"))
    with pytest.raises(KgdriveError, match="retirements and acknowledgements would be lost"):
        build_kg(mapping="m.yml", remap=True)
    assert snapshot(Path("kgdrive-data")) == before


def test_a_misspelt_column_is_pointed_out(caplog):
    build_kg(write_csv(Path("a.csv"), *ROWS, header=WIDE), index=False)
    build_kg(mapping=edited_mapping(Path("m.yml"), ["- [kg:x, $(smart_5_rwa)]"]), remap=True, index=False)
    assert "No file so far had the column(s) smart_5_rwa" in caplog.text
