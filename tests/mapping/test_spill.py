import io
import random
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapping_helpers import run

from kgdrive import KgdriveError, map_tables
from kgdrive._common import limits
from kgdrive.mapping import spill
from kgdrive.mapping.hashing import text_hashes
from kgdrive.mapping.spill import thinned
from kgdrive.mapping.tables import Property, TripleTable

BODY = """
    s: ex:$(id)
    po:
      - [a, ex:T]
      - [ex:n, $(n), xsd:integer]
      - {p: ex:in, i: ex:has, o: ex:all~iri}
      - {p: ex:g, o: $(n), graphs: [ex:g$(n), rr:defaultGraph]}
      - {p: ex:next, o: {mapping: main, condition: {function: equal, parameters: [[str1, $(n)], [str2, $(id)]]}}}
"""
OTHERS = "row: {sources: [[a.csv~csv]], po: [[ex:of, ex:$(id)~iri]]}"


def test_small_batches_and_partitions_give_the_same_triples_once_each(monkeypatch):
    numbers = random.Random(0)
    table = "id,n\n" + "".join(f"{numbers.randrange(150)},{numbers.randrange(9)}\n" for _ in range(400))
    whole = run(BODY, others=OTHERS, a=table).splitlines()
    monkeypatch.setattr(limits, "LINE_BYTES", 700)
    monkeypatch.setattr(spill, "_GROUP_BYTES", 4000)
    monkeypatch.setattr(spill, "_PARTITION_BITS", 1)
    partitioned = run(BODY, others=OTHERS).splitlines()
    assert partitioned != whole
    assert sorted(partitioned) == sorted(set(whole))

    Path("a.csv").write_text(table + "7,x\n")
    with pytest.raises(KgdriveError, match=r"a.csv, line 402"):
        map_tables("m.yml", out := io.BytesIO())
    assert not out.getvalue()


@given(st.lists(st.text(min_size=1, max_size=200), min_size=2))
def test_a_hash_depends_on_its_own_string_alone(texts):
    assert list(text_hashes(pa.array(texts)[1:])) == [text_hashes(pa.array([text]))[0] for text in texts[1:]]


def test_similar_subjects_spread_evenly():
    partitions = text_hashes(pa.array([f"http://e/{number}/2018-01-01" for number in range(32_000)])) >> 59
    assert max(pa.array(partitions).value_counts().field("counts").to_pylist()) < 1200


def test_only_a_table_whose_subjects_repeat_is_thinned():
    repeated = TripleTable(pa.array(["a", "b"] * 50), [(Property("p"), pa.array(["x", "x", "y", "x"] * 25))])
    assert thinned(repeated).triple_count == 3
    varied = TripleTable(pa.array(["b", "a"]), [(Property("p"), pa.array(["x", "x"]))])
    assert thinned(varied) is varied
