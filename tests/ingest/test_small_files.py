"""Small files that are read together give what they would give one by one."""

from pathlib import Path

import pytest
from helpers import HEADER, snapshot

from kgdrive import KgdriveError, build_kg
from kgdrive.ingest import small_files

PLAIN = f"{HEADER}\n2018-01-13,A,M,0,1\n2018-01-13,B,M,0,2\n"


def outcome(root, caplog):
    caplog.clear()
    try:
        return build_kg("files", index=False, workspace=root), snapshot(Path(root)), caplog.messages
    except KgdriveError as error:
        return str(error)


@pytest.mark.parametrize(
    ("texts", "is_joined"),
    [
        ([PLAIN, f"{HEADER}\r\n2018-01-13,A,M,1,7\r\n2018-01-14 10:00,A,M,0,8"], True),
        ([PLAIN, f"{HEADER}\n\n2018-01-14,A,M,0,1\n2018-01-14,,M,0,1\n"], False),
        ([PLAIN, f"{HEADER}\n2018-01-14,A,M,0,1\n2018-01-14,B,M,0,x\n"], False),
        ([PLAIN, f"{HEADER}\n2018-01-14,SIM00001,M,0,1\n"], True),
        ([f"{HEADER}\n13/01/2018,A,M,0,1\n", f"{HEADER}\n01/02/2018,A,M,0,1\n"], False),
        ([f'{HEADER}\n2018-01-13,A,"M,0,1\n', f'{HEADER}\n2018-01-14,A,M",0,1\n'], False),
    ],
    ids=["corrections", "no serial", "bad value", "simulated", "ambiguous date", "stray quotes"],
)
def test_joining_changes_no_table_and_no_message(texts, is_joined, monkeypatch, caplog):
    Path("files").mkdir()
    for number, text in enumerate(texts):
        Path(f"files/{number}.csv").write_text(text, newline="")
    alone, real = [], small_files.read_file
    monkeypatch.setattr(small_files, "read_file", lambda *arguments: alone.append(1) or real(*arguments))
    together = outcome("w", caplog)
    assert bool(alone) != is_joined
    if Path("w").exists():
        Path("w").rename("first")
    monkeypatch.setattr(small_files, "_SMALL_BYTES", 0)
    assert outcome("w", caplog) == together
