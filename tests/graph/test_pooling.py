import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgdrive.graph.pooling import pool

DATED = st.lists(st.tuples(st.integers(0, 2), st.integers(-20, 20)), max_size=60)


@given(DATED, DATED, st.sampled_from([None, 0, 7]))
def test_the_sums_are_those_over_the_listed_edges_and_ignore_what_is_out_of_reach(sent, asked, reach):
    (sender, then), (receiver, now) = (np.array(pairs, int).reshape(-1, 2).T for pairs in (sorted(sent), asked))
    messages, half_lives = np.random.default_rng(0).normal(size=(2, len(sent))), [3, np.inf]
    age = now - then[:, None]
    is_edge = (sender[:, None] == receiver) & (age >= 0) & (age <= (99 if reach is None else reach))
    sums = pool((sender, then), messages, (receiver, now), half_lives, reach)
    np.testing.assert_allclose(sums, [messages @ (is_edge * 0.5 ** (age / life)) for life in half_lives], atol=1e-12)
    used = is_edge.any(1)
    np.testing.assert_array_equal(
        pool((sender[used], then[used]), messages[:, used], (receiver, now), half_lives, reach), sums
    )
