import numpy as np
import torch

from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.rgcn import hazard


def test_overconfident_risks_are_brought_to_the_true_ones_in_the_same_order():
    true = torch.linspace(-9, -4, 20_000)[:, None].expand(-1, 4)
    claimed = true + 1.5 * (true + 7).clamp(min=0)
    days_left = np.random.default_rng(0).geometric(true[:, 0].sigmoid().numpy())
    labels = torch.from_numpy(hazard.exposure(days_left, days_left > 0, 30))
    calibration = Calibration(30)
    calibration.fit(claimed, labels / 30)
    risk = calibration.head.predict(calibration(claimed).detach().double())
    assert calibration.head.predict(claimed)[-1] > 2 * calibration.head.predict(true)[-1]
    np.testing.assert_allclose(risk, calibration.head.predict(true), rtol=0.35)
    assert (risk[::20].diff() > 0).all()
