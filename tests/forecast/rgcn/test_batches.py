import numpy as np
import torch

from kgdrive.forecast.rgcn.batches import Batcher
from kgdrive.forecast.rgcn.dropout import Dropout
from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.network import Network
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.timeline import Link, Timeline

CPU, SETTINGS = torch.device("cpu"), Settings(counters=("errors",), link_dropout=0.3)


def test_a_rows_logits_are_the_same_in_any_batch_even_under_dropout():
    random = np.random.default_rng(0)
    entity, day = np.divmod(np.flatnonzero(random.random(600) < 0.8), 30)
    rows = np.arange(len(day))
    tags = Link(np.repeat(rows, entity % 3), random.integers(2, size=(entity % 3).sum()), ["a", "b"])
    timeline = Timeline(entity, day, day < 0, {"errors": random.poisson(1, len(day)).astype(np.float32)}, {"tag": tags})
    inputs = ScaledInputs(values=["errors"], links={"tag": tags.names})
    inputs = inputs.scaled_to(features(timeline, rows, inputs, SETTINGS)[0])
    torch.manual_seed(0)
    network, batcher = Network(inputs, SETTINGS), Batcher(timeline, inputs, SETTINGS, CPU)
    for weights in (network.correction.decode.weight, network.node_effects):
        torch.nn.init.normal_(weights, std=0.2)
    dropout = Dropout.of(SETTINGS, random, CPU).redrawn(random)
    every = network(batcher.batch(rows, dropout))
    assert not torch.allclose(every, network(batcher.batch(rows, dropout.redrawn(random))))
    batcher.keep_features(*features(timeline, rows, inputs, SETTINGS))
    for size in (0, 1, 40):
        some = random.choice(rows, size, replace=False)
        torch.testing.assert_close(network(batcher.batch(some, dropout)), every[some])


def test_dropout_drops_its_shares_independently():
    random, nodes = np.random.default_rng(0), np.arange(20_000)
    dropout = Dropout.of(SETTINGS, random, CPU).redrawn(random)
    first, second = dropout.mask(nodes, 0), dropout.mask(nodes, 1)
    np.testing.assert_allclose([first.mean(), (first == 0).float().mean()], [1, 0.1], atol=0.005)
    for other in (second, first.roll(1, 0), dropout.redrawn(random).mask(nodes, 0)):
        np.testing.assert_allclose(((first == 0) & (other == 0)).float().mean(), 0.01, atol=0.002)
    np.testing.assert_allclose(dropout.keeps_link(nodes, 0).mean(), 0.7, atol=0.01)
    np.testing.assert_allclose((dropout.keeps_link(nodes, 0) & dropout.keeps_link(nodes, 1)).mean(), 0.49, atol=0.015)
