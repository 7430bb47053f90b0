"""Looks up values in smartctl's JSON, where any key may be missing or of an unexpected type."""

import re
from typing import Any, TypeVar

Values = dict[str, Any]  # a reading's values, by the names of their columns
_T = TypeVar("_T")

INT64_MAX = 2**63 - 1
_INTEGER = re.compile(r"(-?\d{1,40})(\.0+)?")


def find(document: object, kind: type[_T], *keys: str) -> _T | None:
    """Returns the value under the nested `keys` if it is there and of the type `kind`, and otherwise None."""
    found = _value_at(document, keys)
    return found if isinstance(found, kind) else None


def entries(document: object, *keys: str) -> list[object]:
    """Returns the list under the nested `keys`, or an empty one."""
    return find(document, list, *keys) or []


def number(document: object, *keys: str) -> int | None:
    """Returns the integer under the nested `keys`, or None.

    8.0 and "8" count too, since other tools may have rewritten the JSON. NVMe counters have 128 bits, so the result is
    clipped to the 64 bits that the graph stores.
    """
    found = _value_at(document, keys)
    if found is None or (type(found) is int and abs(found) <= INT64_MAX):
        return found
    if not (integer := _INTEGER.fullmatch(str(found))):
        return None
    return max(-INT64_MAX, min(int(integer[1]), INT64_MAX))


def numbers(document: object, *paths: tuple[str, ...]) -> list[int]:
    """Returns the integers at those of the `paths` that have one, in the order of the paths."""
    return [found for path in paths if (found := number(document, *path)) is not None]


def text(document: object, *keys: str) -> str | None:
    """Returns the text under the nested `keys`, trimmed and safe to store, or None if there is none."""
    if not isinstance(found := _value_at(document, keys), str):
        return None
    return found.encode(errors="replace").decode().replace("\0", " ").strip() or None  # JSON allows lone surrogates


def without_none(values: Values) -> Values:
    """Returns `values` without those that are None."""
    return {name: value for name, value in values.items() if value is not None}


def _value_at(document: object, keys: tuple[str, ...]) -> object:
    for key in keys:
        if not isinstance(document, dict):
            return None
        document = document.get(key)
    return document
