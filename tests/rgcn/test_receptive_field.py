import pytest
import torch
from torch_geometric.data import HeteroData

from kgdrive.rgcn.receptive_field import receptive_field

LAST = {(2, 0), (2, 1)}
SECOND_LAST = LAST | {(0, 2), (1, 2), (3, 2)}
THIRD_LAST = SECOND_LAST | {(2, 3), (4, 3)}


def edges(relations):
    entries = (relation.entries(torch.float32) for relation in relations.each)
    return {pair for targets, sources, _ in entries for pair in zip(sources.tolist(), targets.tolist(), strict=True)}


@pytest.mark.parametrize("expected", [[], [LAST], [SECOND_LAST, LAST], [THIRD_LAST, SECOND_LAST, LAST]])
def test_only_the_nodes_within_reach_of_the_layers_are_kept_and_the_targets_come_first(expected):
    """Both targets link to the start of a chain of four nodes."""
    data, layers = HeteroData(), len(expected)
    data["chain"].num_nodes = 4
    data["target"].x, data["target"].x_names = torch.zeros(2, 0), []
    data["target", "in", "chain"].edge_index = torch.tensor([[0, 1], [0, 0]])
    data["chain", "next", "chain"].edge_index = torch.tensor([[0, 1, 2], [1, 2, 3]])
    batch = receptive_field(data, "target", layers, torch.device("cpu"))
    assert (batch.targets, batch.features[0].shape[0]) == (2, 2 + layers)
    assert [edges(each) for each in batch.edges] == expected
    assert [each.outputs for each in batch.edges] == list(range(1 + layers, 1, -1))
