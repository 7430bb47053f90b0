"""Checks the values of options that several commands take."""

from datetime import date, datetime

from kgdrive._common.errors import KgdriveError

DateLike = date | str


def as_date(value: DateLike | None, option: str) -> date | None:
    """Converts the value of a date option, whose name is `option`, to a date."""
    if not isinstance(value, str):
        return value.date() if isinstance(value, datetime) else value
    try:
        return date.fromisoformat(value)
    except ValueError:
        raise KgdriveError(f"--{option} {value!r} is not a date. Write it as 2018-01-31.") from None


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**31:
        raise KgdriveError(f"--seed {seed} is out of range. Give a number from 0 to {2**31 - 1}.")
