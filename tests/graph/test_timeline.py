import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgdrive.graph.timeline import Timeline


@given(st.dictionaries(st.tuples(st.integers(0, 2), st.integers(0, 9)), st.none() | st.integers(0, 99), min_size=1))
def test_a_gap_takes_its_own_entitys_last_value_for_a_few_days(cells):
    keys = sorted(cells)
    column = np.array([cells[key] for key in keys], np.float32)
    timeline = Timeline(*np.array(keys).T, np.zeros(len(keys), bool), {"value": column}, {})
    recent = ([cells.get((entity, day - age)) for age in range(4)] for entity, day in keys)
    expected = [next((value for value in values if value is not None), np.nan) for values in recent]
    np.testing.assert_equal(timeline.filled("value", 3), expected)
