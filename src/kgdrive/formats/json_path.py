"""Evaluates JSONPath (RFC 9535) with python-jsonpath, over many records at a time."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, takewhile
from typing import Any

import jsonpath
from jsonpath.segments import JSONPathChildSegment, JSONPathSegment
from jsonpath.selectors import NameSelector, WildcardSelector

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.json_text import children

# A step such as .name or ..name. Quoted names and filters are matched first, so that their dots are left alone.
_DOTTED_STEP = re.compile(r"""'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|\[\s*\?.*]|(\.\.?)([^.\[\]*]+|(?=\[))""")


@cache
def json_path(text: str) -> jsonpath.JSONPath:
    """Compiles a JSONPath, and raises `ValueError` if it is not valid.

    Mappings often leave out the leading `$.`, write `$.[*]`, or put a name with a space or a colon after a dot. Those
    forms are first rewritten as the standard ones.
    """

    def bracketed(step: re.Match[str]) -> str:
        if not step[1]:
            return step[0]
        return (".." if step[1] == ".." else "") + (f"[{json.dumps(step[2], ensure_ascii=False)}]" if step[2] else "")

    steps = text[1:] if re.match(r"[$@]($|[.\[])", text) else "." + text
    try:
        path = jsonpath.compile("$" + _DOTTED_STEP.sub(bracketed, steps))
    except jsonpath.JSONPathError as error:
        raise ValueError(f"{text!r} is not a valid JSONPath ({str(error).splitlines()[0]}).") from None
    if not isinstance(path, jsonpath.JSONPath):
        raise ValueError(f"{text!r} is not a valid JSONPath. Write one path, without | or &.")
    return path


def fixed_start(path: jsonpath.JSONPath) -> jsonpath.JSONPath:
    """Returns the steps before a path's first wildcard, slice or filter: `$.disks` for `$.disks[*].id`."""
    return _path_of(takewhile(lambda step: _path_of([step]).singular_query(), path.segments))


def values_at(records: Sequence[Any], text: str, file_name: str, typed: bool) -> list[Any]:
    """Returns what each record holds at a path, which is tried as a plain key first: None, a value or a list.

    With `typed`, a path that leads to an array is an error.
    """
    keys = _keys_of(text)
    if keys is not None and (keys == (text,) or not _has_key(records, text)):
        values = list(records)
        for key in keys:  # A chain of keys is by far the commonest path, and this is ten times as fast as the library.
            values = [value.get(key) if type(value) is dict else None for value in values]
        has_arrays = typed and list in set(map(type, values))
    else:
        matches = [_matches(record, text) for record in records]
        has_arrays = typed and list in set(map(type, chain.from_iterable(matches)))
        values = list(map(unpacked, matches))
    if has_arrays:
        raise KgdriveError(f"{file_name}: the reference {text!r} leads to an array. Select its values with {text}[*].")
    return values


def _matches(record: Any, text: str) -> list[Any]:
    if type(record) is dict and text in record:
        return [record[text]]
    return select(json_path(text), record) if is_valid(text) else []


def is_present(records: Sequence[Any], text: str) -> bool:
    """Tells whether any record has the path, even if its value there is null."""
    return any(_matches(record, text) for record in records)


def _has_key(records: Sequence[Any], key: str) -> bool:
    return any(key in record for record in records if type(record) is dict)


@cache
def is_valid(text: str) -> bool:
    """Tells whether a reference is a JSONPath. One that is not, such as `size [GB]`, can still be a plain key."""
    try:
        json_path(text)
    except ValueError:
        return False
    return True


def _keys_of(text: str) -> tuple[str, ...] | None:
    """Returns the keys of a path such as `$.disk.name`, and None for a path that holds anything but keys."""
    if not is_valid(text) or not json_path(text).singular_query():
        return None
    selectors = [step.selectors[0] for step in json_path(text).segments]
    keys = tuple(selector.name for selector in selectors if isinstance(selector, NameSelector))
    return keys if len(keys) == len(selectors) else None


def select(path: jsonpath.JSONPath, value: Any) -> list[Any]:
    """Returns everything that a path selects in a parsed JSON value."""
    if not path.segments:
        return [value]
    if _ends_in_wildcard(path):  # The usual iterator. The library would make an object and a path for each record.
        return children(select(_path_of(path.segments[:-1]), value))
    return path.findall(value) if isinstance(value, dict | list) else []  # The library would parse text as JSON.


def _ends_in_wildcard(path: jsonpath.JSONPath) -> bool:
    last = path.segments[-1]
    return isinstance(last, JSONPathChildSegment) and list(map(type, last.selectors)) == [WildcardSelector]


def _path_of(steps: Iterable[JSONPathSegment]) -> jsonpath.JSONPath:
    return jsonpath.JSONPath(env=jsonpath.DEFAULT_ENV, segments=list(steps))


def unpacked(values: list[Any]) -> list[Any]:
    """Replaces each array among `values` with its items."""
    return [item for value in values for item in (value if type(value) is list else [value])]
