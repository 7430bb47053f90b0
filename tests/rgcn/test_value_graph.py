from dataclasses import replace

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead
from kgdrive.rgcn.paper import untrained
from kgdrive.rgcn.value_graph import ValueGraph

CPU = torch.device("cpu")


def rows(count, seed=0):
    random = np.random.default_rng(seed)
    return {name: random.choice(np.float32([0, 0, 0, 0, 8, 300, np.nan]), count) for name in "abc"}


@settings(max_examples=10)
@given(st.integers(1, 80), st.integers(0, 99))
def test_merging_equal_readings_changes_no_output_and_no_gradient(count, seed):
    values, failed = rows(count, seed), np.random.default_rng(seed).random(count) < 0.3

    def outcome(merge):
        torch.manual_seed(seed)
        graph = ValueGraph.of(values, merge, CPU)
        network, batch = untrained(graph, Controls())
        out = network.double().eval()(replace(batch, features=[batch.features[0].double()]))
        loss = ClassHead(2).loss(out, graph.label_shares(failed, np.arange(count) % 3 == 0))
        return out[graph.node], loss, torch.autograd.grad(loss, [w for w in network.parameters() if w.numel()])

    torch.testing.assert_close(outcome(merge=True), outcome(merge=False))


def test_equal_numbers_share_a_node_and_a_missing_value_has_no_edge():
    values = {"a": np.float32([0, 0, np.nan, np.nan]), "b": np.float32([5, 5, 0, 0])}
    for merge, readings, edges in ((False, 4, [2, 2, 4, 4]), (True, 2, [1, 1, 2, 2])):
        graph = ValueGraph.of(values, merge, CPU)
        assert (graph.row_nodes, graph.numbers.tolist()) == (readings, [0, 5])
        assert [len(relation.sources) for relation in graph.relations.each] == edges
