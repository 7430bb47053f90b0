from itertools import pairwise

import numpy as np
import pytest
import torch
from torch_geometric.data import HeteroData

from kgdrive.rgcn.classifier import LabelledNodes, predict_nodes
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead, NumberHead

NODES = np.arange(40)
LABELS = NODES % 2
TRAINING, TEST = LabelledNodes(NODES[:30], LABELS[:30]), NODES[30:]


def chains(hops):
    """Each target has a chain of its own, which ends after so many `hops` at a node that stands for its label."""
    data, names = HeteroData(), ["target", *(f"step{hop}" for hop in range(1, hops))]
    data["target"].x, data["target"].x_names = torch.zeros(len(NODES), 0), []
    for start, end in pairwise(names):
        data[end].num_nodes = len(NODES)
        data[start, "next", end].edge_index = torch.tensor(np.stack([NODES, NODES]))
    data["end"].num_nodes = 2
    data[names[-1], "ends", "end"].edge_index = torch.tensor(np.stack([NODES, LABELS]))
    return data


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_a_label_is_learnt_only_with_as_many_layers_as_it_is_hops_away(hops):
    for layers, accuracy in ((hops - 1, 0.5), (hops, 1)):
        found = predict_nodes(
            chains(hops), "target", TRAINING, ClassHead(2), controls=Controls(layers, epochs=30, learning_rate=0.03)
        )
        assert (found.predictions.argmax(1) == LABELS)[TEST].mean() == accuracy


def test_a_number_is_learnt_and_the_settings_are_reported():
    training = LabelledNodes(TRAINING.nodes, 100.0 + 20 * TRAINING.labels)
    found = predict_nodes(chains(1), "target", training, NumberHead(110, 10), controls=Controls(width=7, bases=2))
    np.testing.assert_allclose(found.predictions[TEST], 100 + 20 * LABELS[TEST], atol=2)
    assert found.embeddings.shape == (len(NODES), 7)
    assert (found.settings.layers, found.settings.width, found.settings.bases) == (2, 7, 2)


def test_a_label_in_the_targets_numbers_makes_it_choose_features_over_identities():
    data = HeteroData()
    data["target"].x, data["target"].x_names = torch.tensor(LABELS + NODES / 100).float()[:, None], ["size"]
    found = predict_nodes(data, "target", TRAINING, ClassHead(2), controls=Controls(epochs=25))
    assert found.inputs == "features" and (found.predictions.argmax(1) == LABELS).all()


def test_the_validation_nodes_choose_the_epoch():
    def best_epoch(labels):
        given = {"validation": LabelledNodes(TEST, labels), "controls": Controls(epochs=20)}
        return predict_nodes(chains(1), "target", TRAINING, ClassHead(2), **given).best_epoch

    assert best_epoch(1 - LABELS[TEST]) < 5 < best_epoch(LABELS[TEST])


def test_a_label_that_only_the_neighbours_identity_shows_makes_it_choose_identities():
    found = predict_nodes(chains(1), "target", TRAINING, ClassHead(2), controls=Controls(epochs=25))
    assert found.inputs == "identities"
