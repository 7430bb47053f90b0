import numpy as np
import torch

from kgdrive.forecast.rgcn.calibration import Calibration
from kgdrive.forecast.rgcn.training import calibrate
from kgdrive.rgcn import hazard
from kgdrive.rgcn.heads import HazardHead


def test_overconfident_risks_are_brought_to_the_true_ones_in_the_same_order():
    true = torch.linspace(-9, -4, 20_000)[:, None].expand(-1, 4)
    claimed = true + 1.5 * (true + 7).clamp(min=0)
    days_left = np.random.default_rng(0).geometric(true[:, 0].sigmoid().numpy())
    labels = torch.from_numpy(hazard.exposure(days_left, days_left > 0, 30))
    calibration, head = calibrate(Calibration(), claimed, labels / 30, 30), HazardHead(30)
    risk = head.predict(torch.from_numpy(calibration(claimed.double().numpy(), hazard.stretch_lengths(30))))
    assert head.predict(claimed)[-1] > 2 * head.predict(true)[-1]
    np.testing.assert_allclose(risk, head.predict(true), rtol=0.35)
    assert (risk[::20].diff() > 0).all()
