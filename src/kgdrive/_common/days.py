"""Converts between dates and day numbers, which count the days since 1970-01-01."""

from datetime import date, timedelta
from typing import Any

import numpy as np

_EPOCH = date(1970, 1, 1)


def day_number(day: date) -> int:
    return (day - _EPOCH).days


def day_date(number: int | np.integer[Any]) -> date:
    return _EPOCH + timedelta(int(number))


def days_before(day: date, days: int) -> date:
    """Subtracts days from a date, and stops at the earliest date that Python allows."""
    return date.fromordinal(max(day.toordinal() - days, 1))
