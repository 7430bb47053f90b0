import pytest
import torch
from torch import nn

from kgdrive.rgcn.trainer import Schedule, seeded, train


def falling(schedule, **options):
    """Trains one weight whose gradient is always 1, so that Adam lowers it by the learning rate in each step."""
    model = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(model.weight)
    return model, *train(model, lambda: model.weight.sum(), schedule, **options)


def test_every_epoch_has_its_steps_and_the_last_weights_are_kept():
    after_steps, advances = [], []
    schedule = Schedule(epochs=3, learning_rate=0.1, steps=4)
    model, scores, best = falling(schedule, after_step=lambda: after_steps.append(1), advance=advances.append)
    assert (len(after_steps), advances, len(scores), best, model.training) == (12, [1] * 3, 3, 3, False)
    assert model.weight.item() == pytest.approx(-1.2)


def test_with_patience_it_stops_and_goes_back_to_the_best_epoch():
    scores = iter([(1, 5), (1, 3), (1, 3), (2, 0), (0, 0)])
    model, seen, best = falling(Schedule(epochs=9, learning_rate=0.1, patience=2), validate=lambda: next(scores))
    assert (len(seen), best, model.weight.item()) == (4, 2, pytest.approx(-0.2))


def test_annealing_lowers_the_rate_over_the_second_half():
    model, *_ = falling(Schedule(epochs=8, learning_rate=0.1, annealed=True))
    assert model.weight.item() == pytest.approx(-0.1 * (5 + 0.75 + 0.5 + 0.25))


def test_a_long_gradient_is_clipped():
    model, *_ = falling(Schedule(epochs=1, learning_rate=0.1, largest_gradient=0.25))
    assert model.weight.grad.item() == pytest.approx(0.25, rel=1e-4)


def test_validation_runs_without_dropout_or_gradients_and_training_with_both():
    model, modes = nn.Linear(1, 1), []

    def loss():
        modes.append((model.training, torch.is_grad_enabled()))
        return model.weight.sum()

    train(model, loss, Schedule(epochs=2, learning_rate=0.1), validate=loss)
    assert modes == [(True, True), (False, False)] * 2


def test_seeding_repeats_and_leaves_the_callers_random_numbers_alone():
    before, draws = torch.get_rng_state(), []
    for seed in (1, 1, 2):
        with seeded(seed, torch.device("cpu")):
            draws.append(torch.rand(()).item())
    assert draws[0] == draws[1] != draws[2] and torch.equal(torch.get_rng_state(), before)
