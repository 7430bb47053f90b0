import numpy as np
import pyarrow as pa
import pytest
from helpers import day

from kgdrive.sources.spool import DaySpool


@pytest.mark.parametrize(("small_day", "pieces"), [(0, 25), (256, 5)])
def test_rows_go_to_disk_as_they_come_and_return_by_day_in_order(tmp_path, monkeypatch, small_day, pieces):
    monkeypatch.setattr("kgdrive.sources.spool._SMALL_DAY", small_day)
    days = np.random.default_rng(0).integers(0, 5, 1000)
    rows = pa.table({"date": [day(int(number)) for number in days], "row": range(1000)})
    spool = DaySpool(tmp_path, buffer_bytes=2000)
    for start in range(0, 1000, 100):
        spool.add(rows.slice(start, 100))
    assert len(list(tmp_path.iterdir())) == pieces
    spool = DaySpool(tmp_path, spool.pieces())
    assert sum(count for counts in spool.pieces().values() for count in counts.values()) == 1000
    for number in range(5):
        found = pa.concat_tables(spool.rows([day(number)]))
        assert found["row"].to_pylist() == np.flatnonzero(days == number).tolist()
    assert spool.is_whole()
    next(tmp_path.iterdir()).write_bytes(b"")
    assert not spool.is_whole()
