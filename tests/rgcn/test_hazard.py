import numpy as np
import pytest
import torch

from kgdrive.rgcn import hazard
from kgdrive.rgcn.heads import HazardHead


def test_a_censored_row_counts_only_the_days_that_were_seen():
    days, failed = hazard.exposure(np.array([5, 5, 30, 31]), np.array([True, False, True, True]), 30).swapaxes(0, 1)
    assert days.tolist() == [[3, 2, 0, 0], [3, 2, 0, 0], [3, 4, 7, 16], [3, 4, 7, 16]]
    assert failed.tolist() == [[0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]]


@pytest.mark.parametrize("horizon", [1, 10, 30, 365])
def test_a_steady_daily_hazard_compounds_over_the_horizon(horizon):
    logits = torch.full((1, len(hazard.stretch_ends(horizon))), 0.01).logit()
    assert float(HazardHead(horizon).predict(logits)) == pytest.approx(1 - 0.99**horizon, rel=1e-4)
    lived = torch.from_numpy(hazard.exposure(np.array([horizon]), np.array([True]), horizon))
    loss = float(HazardHead(horizon).loss(logits, lived))
    assert loss == pytest.approx(-np.log(0.99 ** (horizon - 1) * 0.01), rel=1e-4)
