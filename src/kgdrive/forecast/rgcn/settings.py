"""The network's settings. docs/model.md says how these values were chosen."""

from typing import Any

from pydantic import model_validator

from kgdrive.graph.features import NEIGHBOUR_HALF_LIVES, FeatureSettings


class Settings(FeatureSettings):
    horizon: int = 30
    seed: int = 0

    layers: int = 2  # hops of messages: the first brings the drive's own history, and the second its neighbours'
    windows: tuple[int, ...] = (1,)  # A reading carries only its change since the one before.
    pooled: bool = True
    neighbour_half_lives: tuple[int, ...] = NEIGHBOUR_HALF_LIVES
    lags: tuple[int, ...] = ()  # for each, a relation from the reading of so many days before
    width: int = 32
    bases: int = 3
    dropout: float = 0.1
    link_dropout: float = 0.05  # teaches the network to do without a link, as it must for an unseen model
    correction_bound: float = 2.0  # on the logit
    highest_hazard: float = 0.1  # a day

    # The priors. A larger precision holds a weight closer to its mean.
    level_slope: float = 0.1  # of the logit over a counter's log
    level_precision: float = 0.5
    growth_precision: float = 3.0
    neighbour_precision: float = 3.0
    gain_share: float = 0.15  # a shared node's spread in the log of its gain, against that in its shift
    bend_share: float = 0.25  # and in its slopes
    correction_failures: float = 80  # with this many failures to learn from, the correction is half trusted

    members: int = 4  # each holds out another share of the entities, to be calibrated on
    batch_rows: int = 1024
    learning_rate: float = 0.005
    weight_decay: float = 0.05
    additive_learning_rate: float = 0.08  # for the few weights that add straight to the logit
    epochs: int = 6
    steps_per_epoch: int = 25

    @model_validator(mode="before")
    @classmethod
    def _without_unreached_messages(cls, given: dict[str, Any]) -> dict[str, Any]:
        """With fewer than two layers no neighbour is heard, and with none no earlier reading either."""
        if given.get("layers", 2) < 2:
            given = given | {"neighbour_half_lives": (), "peers": False}
        return given | {"pooled": False, "reach_days": 1} if given.get("layers") == 0 else given

    @property
    def rgcn_layers(self) -> int:
        """The layers after the first, whose sums are computed before training."""
        return max(self.layers - 1, 0)

    @property
    def lag_days(self) -> int:
        """How far back the messages over `lags` reach."""
        return self.rgcn_layers * 2 * max(self.lags, default=0)
