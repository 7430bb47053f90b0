"""Gives the list's columns that come straight from a drive's reading, such as its place and its error counters."""

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.fleet.recent_values import past_zeros
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.unseen import unseen_traits
from kgdrive.fleet.verdicts import COUNTERS, GROWTH_DAYS, filled_at
from kgdrive.forecast.history import PLACES
from kgdrive.sources.attributes import ERROR_COUNTERS, TEMPERATURE

TEMPERATURES = (TEMPERATURE, "smart190")  # Some drives give only the second, which is that of the air inside.
HEALTH_VALUES = tuple(name for name in (*COUNTERS, "availableSpare", *TEMPERATURES) if name not in ERROR_COUNTERS)


def reading_columns(scored: ScoredFleet, rows: Ints, has_risk: Mask) -> dict[str, pa.Array]:
    """Returns the date, serial number, model and places of some rows, their error counters, and what is `unseen`."""
    fleet, timeline = scored.fleet, scored.fleet.timeline
    columns = {
        "date": pa.array(timeline.day[rows].astype(np.int32)).cast(pa.date32()),
        "serial_number": scored.census.serials.take(timeline.entity[rows]),
        "model": fleet.names(fleet.models, rows),
    }
    columns |= {name: fleet.names(timeline.links[p], rows) for name, p in PLACES.items() if p in timeline.links}
    week_ago = timeline.oldest_within(rows, GROWTH_DAYS)
    for name in (name for name in ERROR_COUNTERS if name in timeline.values):
        now = timeline.values[name][rows]
        before = filled_at(timeline, name, past_zeros(timeline, name, week_ago, now), GROWTH_DAYS)
        columns[name], columns[f"{name}_growth_{GROWTH_DAYS}d"] = _integers(now), _integers(now - before)
    return columns | {"unseen": pa.array(unseen_traits(scored.card, fleet, rows, has_risk), pa.string())}


def health_values(scored: ScoredFleet, rows: Ints) -> dict[str, pa.Array]:
    """Returns the `HEALTH_VALUES` of some rows. A row that lacks a counter has that of the last week."""
    timeline = scored.fleet.timeline
    return {
        name: _integers(filled_at(timeline, name, rows, 0 if name in TEMPERATURES else GROWTH_DAYS))
        for name in HEALTH_VALUES
        if name in timeline.values
    }


def _integers(values: Floats) -> pa.Array:
    return pa.array(values, from_pandas=True).cast(pa.int64(), safe=False)
