from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import timeline_of

from kgdrive.evaluation.labels import Outcomes
from kgdrive.forecast.rgcn import sampler
from kgdrive.forecast.rgcn.sampler import TrainingSample
from kgdrive.graph.timeline import Link


def test_weights_undo_the_oversampling_and_folds_part_the_drives(fleet, monkeypatch):
    timeline, random = timeline_of(fleet), np.random.default_rng(0)
    outcomes = Outcomes.of(timeline)
    monkeypatch.setattr(sampler, "_QUIET_ROWS", 10_000)
    pool = TrainingSample.draw(timeline, outcomes, ["smart5"], random)
    assert len(pool.timeline) < len(timeline) / 2
    assert pool.failures == len(np.unique(timeline.entity[outcomes.positive(30)]))
    assert pool.outcomes.days_left.min() == 1

    folds, positive = pool.folds(3, random), pool.outcomes.positive(30)
    assert (folds == pool.timeline.per_row(folds[pool.timeline.starts])).all()
    kinds = [positive, pool.timeline.values["smart197"] > 0, pool.timeline.values["smart5"] > 0]
    sides = list(pool.samplers(folds, kinds, torch.device("cpu")))
    assert np.ptp([held.failures for _, held in sides]) <= 1
    generator = torch.Generator().manual_seed(0)
    draws = (side.draw(300, generator) for _ in range(100) for side in sides[0])
    samples = [(rows.numpy(), weights.numpy() * pool.weights[rows.numpy()]) for rows, weights in draws]
    assert not set(folds[samples[0][0]]) & set(folds[samples[1][0]])
    assert np.mean([positive[rows].mean() for rows, _ in samples]) > 10 * outcomes.positive(30).mean()
    assert 2 * np.mean([weights @ positive[rows] for rows, weights in samples]) == pytest.approx(positive.sum())
    assert 2 * np.mean([weights.sum() for _, weights in samples]) == pytest.approx(len(timeline), rel=0.05)


def test_the_survivors_of_a_model_that_often_fails_are_all_kept(fleet, monkeypatch):
    outcomes = Outcomes.of(timeline := timeline_of(fleet))
    bad = outcomes.fails | (timeline.entity % 30 == 0)
    timeline = replace(timeline, links={"model": Link(np.arange(len(bad)), bad.astype(int), ["good", "bad"])})
    monkeypatch.setattr(sampler, "_QUIET_ROWS", 5000)
    pool = TrainingSample.draw(timeline, outcomes, [], np.random.default_rng(0))
    assert pool.troubled.sum() == np.sum(bad & outcomes.before_the_end) and (pool.weights[pool.troubled] == 1).all()
    assert pool.weights[~pool.troubled].min() > 10
