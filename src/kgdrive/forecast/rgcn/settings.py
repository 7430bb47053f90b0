"""The network's settings. docs/model.md says how these values were chosen."""

from kgdrive.graph.features import FeatureSettings


class Settings(FeatureSettings):
    horizon: int = 30
    seed: int = 0

    windows: tuple[int, ...] = (7, 28)  # the lag relations and the activity tell of the days between
    lags: tuple[int, ...] = (1, 7)  # a relation each
    width: int = 32
    layers: int = 2
    bases: int = 3
    dropout: float = 0.1
    link_dropout: float = 0.05  # teaches the network to do without a link, as it must for an unseen model
    correction_bound: float = 2.0  # on the logit
    highest_hazard: float = 0.1  # a day

    # The priors. A larger precision holds a weight closer to its mean.
    level_slope: float = 0.1  # of the logit over a counter's log
    level_precision: float = 0.5
    growth_precision: float = 3.0
    gain_share: float = 0.15  # a shared node's spread in the log of its gain, against that in its shift
    bend_share: float = 0.25  # and in its slopes
    correction_failures: float = 200  # with this many failures to learn from, the correction is half trusted

    members: int = 4  # each holds out another share of the entities, to be calibrated on
    batch_rows: int = 1024
    learning_rate: float = 0.005
    weight_decay: float = 0.05
    additive_learning_rate: float = 0.08  # for the few weights that add straight to the logit
    rounds: int = 10
    steps_per_round: int = 25

    @property
    def memory_days(self) -> int:
        return self.layers * 2 * max(self.lags, default=0) + super().memory_days
