from dataclasses import replace

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kgdrive.rgcn.value_graph import PaperNetwork, ValueGraph, _relu_with_dropout

CPU = torch.device("cpu")


def rows(count, seed=0):
    random = np.random.default_rng(seed)
    return {name: random.choice(np.float32([0, 0, 0, 0, 8, 300, np.nan]), count) for name in "abc"}


@settings(max_examples=10)
@given(st.integers(1, 80), st.integers(0, 99))
def test_merging_equal_readings_changes_no_output_and_no_gradient(count, seed):
    values, failed = rows(count, seed), np.random.default_rng(seed).random(count) < 0.3
    torch.manual_seed(seed)
    network = PaperNetwork(len(values)).double().eval()

    def outcome(merge):
        graph = ValueGraph.of(values, merge, CPU)
        out = network(replace(graph, x=graph.x.double()))
        loss = -(out * graph.label_shares(failed, np.arange(count) % 3 == 0)).sum()
        return out[graph.node], loss, torch.autograd.grad(loss, list(network.parameters()))

    torch.testing.assert_close(outcome(merge=True), outcome(merge=False))


def test_equal_numbers_share_a_node_and_a_missing_value_has_no_edge():
    values = {"a": np.float32([0, 0, np.nan, np.nan]), "b": np.float32([5, 5, 0, 0])}
    for merge, readings, edges in ((False, 4, [2, 2, 4, 4]), (True, 2, [1, 1, 2, 2])):
        graph = ValueGraph.of(values, merge, CPU)
        assert (graph.row_nodes, len(graph.x)) == (readings, readings + 2)
        assert [len(relation.sources) for relation in graph.relations.each] == edges


def test_dropout_drops_its_share_and_passes_the_gradient_of_the_rest():
    torch.manual_seed(0)
    x = torch.randn(33_333, 3, requires_grad=True)
    out = _relu_with_dropout(x.clone(), 0.2)
    out.sum().backward()
    np.testing.assert_allclose(((out == 0) & (x > 0)).sum(0) / (x > 0).sum(0), 0.2, atol=0.01)
    torch.testing.assert_close((out, x.grad), (1.25 * x.relu() * (out != 0), 1.25 * (out > 0)))


def test_the_layers_are_the_papers():
    network = PaperNetwork(9)
    assert [layer.root.shape[1] for layer in network.layers] == [8, 8, 16, 16]
    assert all(layer.comp is not None for layer in network.layers)
