"""These need a GPU, and import nothing that reads RDF."""

from datetime import date

import numpy as np
import pytest
import torch

from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.timeline import Link, Timeline
from kgdrive.rgcn import Relations, RGCNLayer
from kgdrive.rgcn.device import choose_device

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


def made_up_timeline():
    """400 entities over 60 days. The first 40 gather errors and fail."""
    entity, day = np.divmod(np.arange(400 * 60), 60)
    errors = np.maximum(day - 30, 0) * (entity < 40)
    values = {"errors": errors.astype(np.float32), "noise": np.random.default_rng(0).random(len(day), np.float32)}
    links = {"kind": Link(np.arange(len(day)), entity % 2, ["a", "b"])}
    return Timeline(entity, day, (entity < 40) & (day == 59), values, links)


def test_auto_takes_the_gpu():
    assert choose_device("auto").type == "cuda"


@pytest.mark.parametrize("stacked", [False, True])
def test_the_layer_gives_the_cpus_values_and_gradients(stacked):
    torch.manual_seed(0)
    layer, inputs = RGCNLayer(8, 8, 4, 2), (torch.randn(50, 8), torch.randint(50, (2, 6000)), torch.randint(4, (6000,)))
    inputs[1][0, :3000] = inputs[1][1, 3000:] = 0  # a node that needs several stages
    outcomes = []
    for device in ("cpu", "cuda"):
        x, *edges = (tensor.to(device, copy=True) for tensor in inputs)
        out = layer.to(device)(x.requires_grad_(), *([Relations.from_edge_index(*edges, 4)] if stacked else edges))
        outcomes.append([t.cpu() for t in (out, *torch.autograd.grad(out.square().mean(), [x, *layer.parameters()]))])
    torch.testing.assert_close(*outcomes, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("trained_on", "loaded_on"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_model_trained_on_one_device_gives_the_same_risks_on_the_other(trained_on, loaded_on):
    timeline = made_up_timeline()
    trained = RGCNPredictor(Settings(counters=("errors",), members=2, epochs=2), torch.device(trained_on))
    trained.fit(timeline, date.max)
    loaded = RGCNPredictor.load(trained.save())
    loaded.use_device(loaded_on)
    assert [p.device_type for p in (trained, loaded)] == [trained_on, loaded_on]
    risk, has_errors = loaded.risk(timeline), timeline.values["errors"] > 0
    np.testing.assert_allclose(risk, trained.risk(timeline), rtol=1e-4)
    assert risk[has_errors].mean() > 5 * risk[~has_errors].mean()
