import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgdrive.mapping import join_index
from kgdrive.mapping.hashing import text_hashes
from kgdrive.mapping.join_index import JoinIndex

KEY = st.sampled_from([None, "a", "b", "ab", "a" + "x" * 200, "b" + "x" * 200])
PARENTS = st.lists(st.lists(st.tuples(KEY, KEY, st.sampled_from([None, "s", "t"]))), max_size=3)


def column(rows, position):
    return pa.array([row[position] for row in rows], pa.string())


@given(PARENTS, st.lists(st.tuples(KEY, KEY, st.booleans())), st.booleans())
def test_each_matching_pair_is_found_once_even_if_all_hashes_collide(batches, children, collide):
    with pytest.MonkeyPatch.context() as patch:
        if collide:
            patch.setattr(join_index, "text_hashes", lambda text: np.zeros(len(text), np.uint64))
        index = JoinIndex(([column(rows, 0), column(rows, 1)], column(rows, 2)) for rows in batches)
        wanted = pa.array([row[2] for row in children], pa.bool_())
        rows, subjects = index.matches([column(children, 0), column(children, 1)], wanted)
    parents = {parent for batch in batches for parent in batch if None not in parent}
    expected = [
        (row, parent[2]) for row, child in enumerate(children) for parent in parents if (*parent[:2], True) == child
    ]
    assert sorted(zip(rows.to_pylist(), subjects.to_pylist(), strict=True)) == sorted(expected)


def test_long_keys_that_differ_only_at_their_start_have_different_hashes():
    assert len(set(text_hashes(pa.array([f"{number}{'x' * 200}" for number in range(100)])))) == 100
