import numpy as np
import pytest
import torch

from kgdrive.forecast.rgcn.drive_graph import DriveGraph
from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.model import HazardModel
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.forecast.rgcn.training import kept_links
from kgdrive.graph.neighbours import with_neighbours
from kgdrive.graph.timeline import Link, Timeline


def graph_of(settings):
    random = np.random.default_rng(0)
    entity, day = np.divmod(np.flatnonzero(random.random(600) < 0.8), 30)
    rows = np.arange(len(day))
    tags = Link(np.repeat(rows, entity % 3), random.integers(2, size=(entity % 3).sum()), ["a", "b"])
    errors = {"errors": random.poisson(1, len(day)).astype(np.float32)}
    timeline = with_neighbours(Timeline(entity, day, day == entity, errors, {"tag": tags}), ["tag"], settings)
    inputs = ScaledInputs(values=["errors"], links={"tag": tags.names}, neighbours=["tag"], usual_rates=[0.1] * 3)
    both = features(timeline, rows, inputs, settings)
    return DriveGraph(timeline, rows, both, inputs.scaled_to(both[0]), settings, torch.device("cpu"))


@pytest.mark.parametrize("changes", [{}, {"layers": 3, "lags": (1, 7)}])
def test_a_rows_logits_are_the_same_in_any_batch(changes):
    graph = graph_of(Settings(counters=("errors",), **changes))
    torch.manual_seed(0)
    model, rows = HazardModel(graph.inputs, graph.settings).eval(), torch.randperm(len(graph.rows.features))
    for weights in (model.network.decode.weight, model.node_effects, model.neighbours):
        torch.nn.init.normal_(weights, std=0.2)
    every = model(graph.cut(rows))
    for size in (0, 1, 40):
        torch.testing.assert_close(model(graph.cut(rows[:size])), every[:size])


def test_link_dropout_drops_its_share_of_whole_links():
    graph = graph_of(Settings(counters=("errors",), link_dropout=0.3))
    first_tag, second_tag, neighbours = kept_links(graph, 20_000, torch.Generator().manual_seed(0)).T
    assert torch.equal(first_tag, second_tag)
    np.testing.assert_allclose(
        [first_tag.float().mean(), (first_tag & neighbours).float().mean()], [0.7, 0.49], atol=0.015
    )
