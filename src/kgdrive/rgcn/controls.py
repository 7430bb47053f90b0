"""The settings of the network that a researcher may change, with the same names on every command."""

from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any

from kgdrive._common.errors import KgdriveError

_WHOLE_NUMBERS = {"layers": (0, 8), "width": (1, 1024), "bases": (0, 1024), "epochs": (1, 100_000)}


@dataclass(frozen=True)
class Controls:
    """What the user gave. None leaves a setting at its default, and 0 bases gives each relation its own weights."""

    layers: int | None = None
    width: int | None = None
    bases: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    dropout: float | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in _WHOLE_NUMBERS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
                raise KgdriveError(f"--{name} {value} is out of range. Give a whole number from {least} to {most:,}.")
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise KgdriveError(f"--learning-rate {self.learning_rate} is out of range. Give more than 0, and up to 1.")
        if self.dropout is not None and not 0 <= self.dropout <= 0.95:
            raise KgdriveError(f"--dropout {self.dropout} is out of range. Give a share from 0 to 0.95.")

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}
