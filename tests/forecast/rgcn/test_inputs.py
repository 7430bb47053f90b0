import numpy as np

from kgdrive.forecast.rgcn.inputs import ScaledInputs, features
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.timeline import Timeline


def test_a_change_is_spread_over_a_gap_and_never_crosses_entities():
    entity, day = np.array([0, 0, 0, 0, 1]), np.array([0, 3, 31, 200, 201])
    values = {"errors": np.array([0, 6, 46, 99, 500], np.float32)}
    timeline = Timeline(entity, day, np.zeros(5, bool), values, {})
    logs, _ = features(timeline, np.arange(5), ScaledInputs(values=["errors"], links={}), Settings(windows=(7,)))
    np.testing.assert_allclose(np.expm1(logs[:, :2]), [[0, 0], [6, 6], [46, 10], [99, 0], [500, 0]], rtol=1e-5)
