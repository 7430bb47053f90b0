"""Reads dates and times as whole days or seconds since 1970."""

import re
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Ints
from kgdrive._common.columns import flat, map_distinct
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.graph.spec import GraphSpec
from kgdrive.mapping.literals import lexical

ALWAYS = -(2**62)  # the time of whatever has no date; it is earlier than any real time, in either unit

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_times(cells: pa.Array, spec: GraphSpec) -> Ints:
    """Converts dates or times, none of them null, to the spec's unit."""
    if pa.types.is_date32(cells.type):
        return cells.cast(pa.int32()).to_numpy().astype(np.int64) * spec.units_per_day
    try:
        return map_distinct(lexical(flat(cells)), _day if spec.time_unit == "day" else to_second, pa.int64()).to_numpy()
    except CellError as error:
        raise KgdriveError(f"{spec.time} must be a date, such as 2018-01-31: {error}.") from None


def _day(text: str) -> int:
    return (date.fromisoformat(text[:10]) - _EPOCH.date()).days


def to_second(text: str) -> int:
    """Reads a time without a zone as UTC. A fraction is rounded up, so that nothing seems earlier than it was."""
    # XSD allows a zone after a plain date, and 24:00:00 for the end of a day. Python reads neither correctly.
    text = re.sub(r"^(\d{4}-\d\d-\d\d)(?=[Z+-])", r"\1T00:00:00", text)
    text, extra_days = re.subn(r"T24:00:00", "T00:00:00", text)
    moment = datetime.fromisoformat(text)
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH + timedelta(extra_days)
    return -(-elapsed // timedelta(seconds=1))
