import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.nn import RGCNConv

from kgdrive.rgcn.layer import Relation, Relations, RGCNLayer
from kgdrive.rgcn.slots import Slots


@given(st.integers(1, 12), st.integers(0, 60), st.integers(1, 5), st.sampled_from([None, 1, 3]), st.booleans())
def test_the_layer_equals_pygs_in_values_and_gradients(nodes, edges, relations, bases, one_edge_each):
    torch.manual_seed(nodes + edges)
    edge_index, edge_type = torch.randint(nodes, (2, edges)), torch.randint(relations, (edges,))
    if one_edge_each:
        edge_index = torch.stack([torch.randint(nodes, (nodes * relations,)), torch.arange(nodes).repeat(relations)])
        edge_type = torch.arange(relations).repeat_interleave(nodes)
    ours, theirs = RGCNLayer(4, 3, relations, bases).double(), RGCNConv(4, 3, relations, num_bases=bases).double()
    torch.nn.init.normal_(theirs.bias)
    ours.load_state_dict(theirs.state_dict())
    x, upstream = torch.randn(nodes, 4).double().requires_grad_(), torch.randn(nodes, 3).double()

    def outcome(layer, *graph):
        out, inputs = layer(x, *graph), {"x": x, **dict(layer.named_parameters())}
        return {"out": out} | dict(zip(inputs, torch.autograd.grad(out, list(inputs.values()), upstream), strict=True))

    expected = outcome(theirs, edge_index, edge_type)
    torch.testing.assert_close(outcome(ours, edge_index, edge_type), expected)
    torch.testing.assert_close(outcome(ours, Relations.from_edge_index(edge_index, edge_type, relations)), expected)


@given(st.integers(1, 9), st.lists(st.integers(0, 3), max_size=6), st.sampled_from([None, 2]), st.booleans())
def test_slots_equal_pygs_layer_in_values_and_gradients(receivers, slots, bases, receivers_only):
    """`slots` has the relation of each slot, so a relation may have several or none. Some slots are empty."""
    torch.manual_seed(receivers + len(slots))
    relations, senders = torch.tensor(slots, dtype=torch.long), torch.randint(12, (receivers, len(slots)))
    is_sent = (torch.rand(senders.shape) < 0.7).double()
    shares = is_sent / (is_sent @ (relations[:, None] == relations).double()).clamp(min=1)
    ours, theirs = RGCNLayer(4, 3, 4, bases).double(), RGCNConv(4, 3, 4, num_bases=bases).double()
    torch.nn.init.normal_(theirs.bias)
    ours.load_state_dict(theirs.state_dict())
    x, (row, slot) = torch.randn(12, 4).double().requires_grad_(), is_sent.nonzero().T

    def outcome(layer, out):
        inputs = {"x": x, **dict(layer.named_parameters())}
        gradients = torch.autograd.grad(out.sin().sum(), list(inputs.values()), materialize_grads=True)
        return {"out": out} | dict(zip(inputs, gradients, strict=True))

    expected = theirs(x, torch.stack([senders[row, slot], row]), relations[slot])[: receivers if receivers_only else 12]
    found = ours(x, Slots(senders, shares, relations, receivers_only))
    torch.testing.assert_close(outcome(ours, found), outcome(theirs, expected))


@pytest.mark.parametrize("reused", [True, False])
def test_a_layer_can_compute_its_first_nodes_only(reused):
    torch.manual_seed(0)
    layer, x = RGCNLayer(4, 3, 2), torch.randn(9, 4, requires_grad=True)
    each = [Relation.from_edges(torch.randint(9, (12,)), torch.randint(5, (12,))) for _ in range(2)]
    few, every = layer(x, Relations(each, 5, reused)), layer(x, Relations(each, None, False))[:5]
    torch.testing.assert_close(*((out, torch.autograd.grad(out.square().sum(), x)) for out in (few, every)))


def test_the_roots_gradient_does_not_drift_over_many_equal_nodes():
    nodes, loop = 1_000_003, torch.zeros(1, dtype=torch.long)
    layer = RGCNLayer(8, 8, 1)
    out = layer(torch.full((nodes, 8), 0.7), Relations([Relation.from_edges(loop, loop)]))
    out.backward(torch.full_like(out, 1 / nodes))
    torch.testing.assert_close(layer.root.grad, torch.full((8, 8), 0.7), rtol=5e-4, atol=0)


def test_an_edge_of_an_unknown_relation_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        RGCNLayer(2, 2, 2)(torch.ones(2, 2), torch.tensor([[0], [1]]), torch.tensor([2]))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(1, 4)), min_size=1, max_size=12))
def test_an_edge_with_a_count_equals_so_many_edges(edges):
    sources, targets, counts = torch.tensor(edges).T
    layer, x = RGCNLayer(3, 2, 1), torch.arange(15.0).reshape(5, 3)
    repeated = Relation.from_edges(sources.repeat_interleave(counts), targets.repeat_interleave(counts))
    counted = Relation.from_edges(sources, targets, counts)
    torch.testing.assert_close(layer(x, Relations([counted])), layer(x, Relations([repeated])))
