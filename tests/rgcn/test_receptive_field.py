import torch
from torch_geometric.data import HeteroData

from kgdrive.rgcn.receptive_field import ReceptiveField


def test_only_the_nodes_within_two_hops_are_kept_and_the_targets_come_first():
    """Both targets link to the start of a chain of four nodes."""
    data = HeteroData()
    data["chain"].num_nodes = 4
    data["target"].x, data["target"].x_names = torch.zeros(2, 0), []
    data["target", "in", "chain"].edge_index = torch.tensor([[0, 1], [0, 0]])
    data["chain", "next", "chain"].edge_index = torch.tensor([[0, 1, 2], [1, 2, 3]])
    field = ReceptiveField.of(data, "target", torch.device("cpu"))

    def edges(relations):
        entries = (relation.entries(torch.float32) for relation in relations.each)
        return {
            pair for targets, sources, _ in entries for pair in zip(sources.tolist(), targets.tolist(), strict=True)
        }

    assert (field.targets, field.near, field.features.shape[0]) == (2, 3, 4)
    assert edges(field.inner) == {(2, 0), (2, 1)}
    assert edges(field.outer) == {(2, 0), (2, 1), (0, 2), (1, 2), (3, 2)}
