import csv
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kgdrive.formats.writing import write_table


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())], ids=str)
def test_a_formula_stays_text_in_csv_and_exact_in_parquet(kind):
    table = pa.table({"serial": pa.array(["=1+1", "007"], kind), "@a,b": [-1, 2]})
    write_table(table, Path("a.csv"))
    write_table(table, Path("a.parquet"))
    rows = list(csv.reader(Path("a.csv").read_text().splitlines()))
    assert rows == [["serial", "'@a,b"], ["'=1+1", "-1"], ["007", "2"]]
    assert pq.read_table("a.parquet").to_pydict() == table.to_pydict()
