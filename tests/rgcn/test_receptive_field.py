import pytest
import torch
from torch_geometric.data import HeteroData

from kgdrive.rgcn.receptive_field import receptive_field

LAST = {(2, 0), (2, 1)}
SECOND_LAST = LAST | {(0, 2), (1, 2), (3, 2)}


def edges(relations):
    entries = (relation.entries(torch.float32) for relation in relations.each)
    return {pair for targets, sources, _ in entries for pair in zip(sources.tolist(), targets.tolist(), strict=True)}


def chain():
    """Both targets link to the start of a chain of four nodes."""
    data = HeteroData()
    data["chain"].num_nodes = 4
    data["target"].x, data["target"].x_names = torch.zeros(2, 0), []
    data["target", "in", "chain"].edge_index = torch.tensor([[0, 1], [0, 0]])
    data["chain", "next", "chain"].edge_index = torch.tensor([[0, 1, 2], [1, 2, 3]])
    return data


@pytest.mark.parametrize(
    ("layers", "nodes", "later"), [(0, 2, []), (1, 2, []), (2, 3, [LAST]), (3, 4, [SECOND_LAST, LAST])]
)
def test_only_the_nodes_within_reach_of_the_layers_are_kept_and_the_targets_come_first(layers, nodes, later):
    for batch in receptive_field(chain(), "target", layers, torch.device("cpu")).values():
        assert (batch.targets, batch.features[0].shape[0]) == (2, nodes)
        assert [edges(each) for each in batch.edges] == later
        assert [each.outputs for each in batch.edges] == list(range(layers, 1, -1))


def test_the_first_layers_means_have_a_column_for_each_relation_and_sender():
    means = receptive_field(chain(), "target", 2, torch.device("cpu"))["identities"].features[0]
    # The columns: three nodes' own identities, the start to the targets, the targets to it, and its next node to it.
    assert (means @ torch.eye(7)).tolist() == [[1, 0, 0, 1, 0, 0, 0], [0, 1, 0, 1, 0, 0, 0], [0, 0, 1, 0, 0.5, 0.5, 1]]
