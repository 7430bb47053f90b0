from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from kgdrive.graph.packed import PackedRows, joined
from kgdrive.graph.timeline import Link, Timeline


def random_timeline(random):
    entity, day = np.nonzero(random.random((30, 12)) < 0.8)
    size = len(day)
    values = {
        "constant": np.ones(size, np.float32),
        "large": 2.0**40 + random.integers(400, size=size),
        "late": np.where((day > 7) & (random.random(size) < 0.7), day, np.nan).astype(np.float32),
    }
    links = {
        "one": Link(np.arange(size), np.zeros(size, int), ["a"]),
        "changing": Link(np.arange(size), day // 5, ["a", "b", "c"]),
        "several": Link(*np.nonzero((random.random((size, 3)) < 0.4) & (day > 2)[:, None]), ["a", "b", "c"]),
    }
    return Timeline(entity, day, random.random(size) < 0.1, values, links)


def contents(timeline):
    columns = {"entity": timeline.entity, "day": timeline.day, "failed": timeline.failed, **timeline.values}
    edges = {name: [link.rows, np.array(link.names)[link.codes]] for name, link in timeline.links.items()}
    return columns | edges


def stored_and_read(rows):
    return PackedRows.from_arrays(rows.entity, {name: pa.array(each) for name, each in rows.to_arrays().items()})


@pytest.mark.parametrize("seed", range(5))
def test_parts_that_were_packed_stored_and_picked_from_join_to_the_same_rows(seed):
    timeline = random_timeline(random := np.random.default_rng(seed))
    bounds = [0, *np.unique(random.integers(1, 12, 5)), 12]
    days = [(timeline.day >= first) & (timeline.day < end) for first, end in pairwise(bounds)]
    parts = [stored_and_read(PackedRows.of(timeline.select(each))) for each in days]
    np.testing.assert_equal(contents(joined(parts, lambda name: True)), contents(timeline))

    views = [part.view(slice(*np.searchsorted(part.entity, [5, 25]))) for part in parts]
    views = [view.view(np.flatnonzero(view.entity % 2)) for view in views]
    expected = contents(timeline.select(np.isin(timeline.entity, range(5, 25, 2))))
    for picked in (views, [view.copy() for view in views]):
        np.testing.assert_equal(contents(joined(picked, lambda name: True)), expected)
    assert not joined(parts, lambda name: name == "late").links
