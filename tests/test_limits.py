"""The inputs are those of benchmarks/limits.py, which tries each under a cap on memory and time."""

import io
import runpy
import zipfile
from pathlib import Path

import pytest
from helpers import HEADER, ROOT
from typer.testing import CliRunner

from kgdrive import KgdriveError, build_kg, info
from kgdrive._common import limits
from kgdrive.cli.commands import app
from kgdrive.formats.json_text import read_json

CASES = runpy.run_path(str(ROOT / "benchmarks/limits.py"))["CASES"]


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit_the_input_is_refused_by_name(name, monkeypatch, caplog):
    for limit in ("LINE_BYTES", "EXPANSION_FREE_BYTES", "JSON_BYTES", "YAML_BYTES", "STATEMENTS"):
        monkeypatch.setattr(limits, limit, getattr(limits, limit) // 20)
    write, message = CASES[name]
    with pytest.raises(KgdriveError) as refusal:
        CliRunner().invoke(app, write(Path(), 1), catch_exceptions=False)
    assert message in caplog.text + str(refusal.value)
    assert not Path("kgdrive-data").exists()


def test_json_is_read_up_to_its_depth():
    def values(depth):
        return list(read_json(io.BytesIO(b"{}\n" + b"[" * depth + b"]" * (depth - 1) + b",[]]"), "a.json"))

    assert [line for line, _ in values(limits.JSON_DEPTH)] == [1, 2]
    with pytest.raises(KgdriveError, match=r"a.json, line 2.*nested over"):
        values(limits.JSON_DEPTH + 1)


def test_no_member_of_an_archive_is_written_anywhere(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    with zipfile.ZipFile(inner / "a.zip", "w") as archive:
        for serial, name in enumerate(("../up.csv", f"{tmp_path}/absolute.csv")):
            archive.writestr(name, f"{HEADER}\n2018-01-01,S{serial},M,0,1\n")
    build_kg(inner / "a.zip", workspace=inner / "w", index=False)
    assert info(workspace=inner / "w").drives == 2
    assert not list(tmp_path.rglob("*.csv"))
