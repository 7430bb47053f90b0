import numpy as np
import pytest
from helpers import timeline_of

from kgdrive.evaluation.labels import Outcomes
from kgdrive.rgcn.sampler import Sampler


def test_weights_undo_the_oversampling_and_folds_part_the_drives(fleet):
    timeline, random = timeline_of(fleet), np.random.default_rng(0)
    fails = Outcomes.of(timeline).fails
    sampler = Sampler.stratified(timeline, fails, ["smart5"])
    samples = [sampler.draw(4000, random) for _ in range(200)]
    assert np.mean([fails[sample.rows].mean() for sample in samples]) > 4 * fails.mean()
    assert np.mean([sample.weights @ fails[sample.rows] for sample in samples]) == pytest.approx(fails.sum(), rel=0.05)
    assert np.mean([sample.weights.sum() for sample in samples]) == pytest.approx(len(timeline), rel=0.02)

    folds = [[np.concatenate(side.groups).tolist() for side in fold] for fold in sampler.folds(3, random)]
    everyone = list(range(len(timeline.starts)))
    assert sorted(entity for _, held in folds for entity in held) == everyone
    assert all(sorted(rest + held) == everyone for rest, held in folds)
