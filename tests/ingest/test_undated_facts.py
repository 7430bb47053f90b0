from datetime import date

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from kgdrive.ingest.undated_facts import FactAccumulator
from kgdrive.mapping.tables import Property, TripleTable, compact

CELL = st.sampled_from(["e:x", "e:y", None])
DAY = st.tuples(st.integers(1, 3), st.lists(st.tuples(st.sampled_from(["e:a", "e:b"]), CELL, CELL), min_size=1))


@given(st.lists(DAY, max_size=5))
def test_an_accumulator_loses_no_fact_and_no_first_day(days):
    facts, tables = FactAccumulator(), []
    for day, rows in days:
        subjects, *columns = (pa.array(cells, pa.string()) for cells in zip(*rows, strict=True))
        objects = list(zip([Property("e:p"), Property("e:q")], columns, strict=True))
        tables.append(TripleTable(subjects, objects, since=pa.repeat(date(2018, 1, day), len(rows))))
        facts.add(tables[-1:])
    assert facts.merged().to_parquet() == compact(tables).to_parquet()
