import numpy as np
import torch

from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.value_graph import ValueGraph
from kgdrive.rgcn.weighted import fit_weighted_network


def test_rare_positives_get_high_scores_and_no_other_rows_label_is_read():
    """One row in fifty has a large value, and only a third of those are positive."""
    random, training = np.random.default_rng(0), np.arange(3000) < 2000
    values = {name: random.choice(np.float32([0, 0, 1, 8, np.nan]), 3000) for name in "ab"}
    values["a"][::50] = 300
    graph, positive = ValueGraph.of(values, True, torch.device("cpu")), np.arange(3000) % 150 == 0

    def scores(labels, epochs):
        return fit_weighted_network(graph, labels, training, Controls(epochs=epochs), seed=0)[0][graph.node]

    np.testing.assert_array_equal(scores(positive, 40) > 0.5, values["a"] == 300)
    np.testing.assert_array_equal(scores(positive, 3), scores(positive ^ ~training, 3))
