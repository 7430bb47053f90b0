import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import HeteroData

from kgdrive import KgdriveError
from kgdrive.graph import ALWAYS, Task

TIMES = st.sampled_from([ALWAYS, -5, 0, 1, 2])
NODES = st.integers(0, 5)


def task_on(times, edges, node, time, label=None):
    data = HeteroData()
    data["N"].time, data["N"].num_nodes = torch.tensor(times), len(times)
    columns = torch.tensor(edges, dtype=torch.int64).reshape(-1, 3).T.contiguous()
    data["N", "to", "N"].edge_index, data["N", "to", "N"].since = columns[:2], columns[2]
    label = np.zeros(len(node), np.float32) if label is None else label
    return Task(data, "N", np.array(node), np.array(time), label, np.zeros(len(node), np.int8))


@given(st.lists(TIMES, min_size=5, max_size=5), st.dictionaries(st.tuples(NODES, NODES), TIMES), st.integers(-7, 3))
def test_a_batch_is_the_newest_part_of_the_past(times, edges, now):
    times = [ALWAYS, *times]
    (batch,) = task_on(times, [(*ends, since) for ends, since in edges.items()], [0], [now]).loader(
        "train", neighbours=2
    )
    known = [(max(since, times[a], times[b]), a, b) for (a, b), since in edges.items()]
    expected, frontier, seen = {"to": set(), "rev_to": set()}, {0}, {0}
    for _ in range(2):
        for name, dated in (("to", known), ("rev_to", [(time, b, a) for time, a, b in known])):
            for node in frontier:
                newest = sorted(edge for edge in dated if edge[2] == node and edge[0] <= now)[-2:]
                expected[name] |= {(a, b, 0 if time == ALWAYS else now - time) for time, a, b in newest}
        frontier = {edge[0] for found in expected.values() for edge in found} - seen
        seen |= frontier
    ids = batch["N"].n_id
    assert ids[0] == 0 and sorted(ids.tolist()) == sorted(seen)
    for (_, name, _), store in batch.edge_items():
        assert sorted(zip(*ids[store.edge_index].tolist(), store.age.tolist(), strict=True)) == sorted(expected[name])


def test_sampled_negatives_stand_for_all():
    label = np.tile(np.array([1, np.nan, *[0] * 48], np.float32), 2)
    task = task_on([0] * 50, [], [*range(50)] * 2, [1] * 50 + [2] * 50, label)
    loader = task.loader("train", negatives=0.25, batch_size=5, shuffle=True)
    epochs = [list(loader), list(loader)]
    for batches in epochs:
        y, weight = (torch.cat([batch[key] for batch in batches]) for key in ("y", "weight"))
        assert (len(batches), len(y), weight[y == 0].sum(), weight[y == 1].sum()) == (len(loader), 26, 96, 2)
        assert all(set(task.time[batch.row.numpy()]) == {batch.seed_time} for batch in batches)
    rows = [torch.cat([batch.row for batch in batches]).tolist() for batches in epochs]
    assert set(rows[0]) != set(rows[1])
    again = task.loader("train", negatives=0.25, batch_size=5, shuffle=True)
    assert torch.cat([batch.row for batch in again]).tolist() == rows[0]
    assert torch.cat([batch.row for batch in task.loader("train", batch_size=7)]).tolist() == list(range(100))
    assert list(task.loader("test")) == []


@pytest.mark.parametrize(
    ("node", "time", "options", "message"),
    [
        ([0, 0], [5, 5], {}, "several rows at one time"),
        ([0], [2], {}, "dated before its N"),
        ([0], [5], {"rows": "val"}, "no split 'val'"),
        ([0], [5], {"negatives": 5}, "not a share"),
        ([0], [5], {"neighbours": 0}, "1 or more"),
    ],
)
def test_mistakes_are_refused(node, time, options, message):
    with pytest.raises(KgdriveError, match=message):
        list(task_on([3], [], node, time).loader(**{"rows": "train"} | options))


def test_a_loader_takes_no_rows_and_refuses_unknown_ones():
    task = task_on([ALWAYS], [], [0, 0], [1, 2])
    assert list(task.loader([])) == []
    for rows in ([2], [0.5], ["a"]):
        with pytest.raises(KgdriveError, match="numbers from 0 to 1"):
            task.loader(rows)
    with pytest.raises(KgdriveError, match="neighbours=None is out of range"):
        task.loader("train", neighbours=None)
