"""Says which drives are of a make or size that the model has not seen, by what its card lists."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from kgdrive._common.arrays import Ints
from kgdrive.forecast.history import FleetHistory
from kgdrive.sources.catalog import CAPACITY, make_of
from kgdrive.workspace.models import Card

_SAME_SIZE = 0.05  # Capacities that differ by less than this share are one size, such as 500 GB and 512 GB.


def unseen_traits(card: Card, fleet: FleetHistory, rows: Ints, has_risk: Iterable[bool]) -> list[str | None]:
    """Names the make and the size of each row's drive as far as they are new to the model, as in "Maxtor, 250 GB".

    The entry is None where the model has seen both, where the drive has no risk, or where the card lists neither.
    """
    makes, capacities = card.data.makes, np.array(card.data.capacities, float)

    @cache
    def traits(model: str | None, capacity: float) -> str | None:
        is_new_make = bool(model and makes and make_of(model) not in makes)
        is_new_size = capacity > 0 and len(capacities) > 0 and abs(capacities / capacity - 1).min() > _SAME_SIZE
        return ", ".join([make_of(model or "")] * is_new_make + [_size(capacity)] * int(is_new_size)) or None

    values, models = fleet.timeline.values, fleet.names(fleet.models, rows).to_pylist()
    sizes = np.nan_to_num(values[CAPACITY][rows]) if CAPACITY in values else np.zeros(len(rows))
    drives = zip(models, sizes.tolist(), has_risk, strict=True)
    return [traits(model, size) if is_scored and card.is_probability else None for model, size, is_scored in drives]


def fleet_notes(ranked: pd.DataFrame) -> list[str]:
    """Returns a note on the makes and sizes in the column `unseen` of a list of drives, the commonest first."""
    if "unseen" not in ranked:
        return []
    traits = dict.fromkeys(trait for both in ranked["unseen"].value_counts().index for trait in both.split(", "))
    return [f"The model has seen no drive of these makes or sizes, so their risks are less sure: {', '.join(traits)}."]


def drive_notes(card: Card, fleet: FleetHistory, row: Ints) -> list[str]:
    """Says what is new to the model about the disk in one `row`, and how the model did on later disks of its make."""
    notes = []
    if traits := unseen_traits(card, fleet, row, [True])[0]:
        notes.append(f"The model has seen no drive of this make or size ({traits}), so this risk is less sure.")
    make, tested = make_of(fleet.names(fleet.models, row)[0].as_py() or ""), card.later_failures
    if tested and (result := tested.makes.get(make)):
        notes.append(
            f"Of {result.drives:,} {make} drives that failed from {tested.first_day} to {tested.last_day}, "
            f"{result.listed / result.drives:.0%} were listed in time with this model."
        )
    return notes


def _size(capacity: float) -> str:
    return f"{capacity / 1e12:.2g} TB" if capacity >= 0.995e12 else f"{capacity / 1e9:.0f} GB"
