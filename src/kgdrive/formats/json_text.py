"""Parses JSON text into values with their line numbers, and enforces the limits on size and depth."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, compress, tee
from typing import IO, Any

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import TextReader

_VALUE_START = re.compile(r"[^ \t\r\n]")
_PLAIN = json.JSONDecoder()


def read_json(stream: IO[bytes], name: str, decoder: json.JSONDecoder = _PLAIN) -> Iterator[tuple[int, Any]]:
    """Yields the line and value of each document in a file, which may hold several, one after another."""
    content = stream.read(limits.JSON_BYTES + 1)
    if len(content) > limits.JSON_BYTES:
        raise KgdriveError(f"{name} holds over {limits.JSON_BYTES >> 20} MB of JSON. Split it into several files.")
    try:
        return json_values(TextReader(io.BytesIO(content), "utf-8", newline="").read(), name, decoder)
    except UnicodeDecodeError as error:
        raise KgdriveError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error


def json_values(text: str, name: str, decoder: json.JSONDecoder = _PLAIN, line: int = 1) -> Iterator[tuple[int, Any]]:
    """Yields the line and value of each document in `text`, which begins on `line` of the file `name`."""
    start = end = 0
    while found := _VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
            # A value with few brackets cannot be deep, and counting them is much quicker than walking it.
            brackets = text.count("{", start, end) + text.count("[", start, end)
            too_deep = brackets > limits.JSON_DEPTH and _is_too_deep(value)
        except RecursionError:
            too_deep = True
        except json.JSONDecodeError as error:
            line += text.count("\n", start, error.pos)
            raise KgdriveError(f"{name}, line {line}: not valid JSON ({error.msg}). Correct or remove it.") from None
        except ValueError as error:
            raise KgdriveError(f"{name}, line {line}: {str(error).split(';')[0]}. Correct it.") from None
        if too_deep:
            raise KgdriveError(f"{name}, line {line}: the JSON is nested over {limits.JSON_DEPTH} deep. Flatten it.")
        yield line, value


def children(values: Iterable[Any]) -> list[Any]:
    """Returns everything that lies directly inside the objects and arrays among `values`."""
    return list(chain.from_iterable(item.values() if type(item) is dict else item for item in _containers(values)))


def _containers(values: Iterable[Any]) -> Iterator[Any]:
    """Yields the objects and arrays among `values`, with no step in Python for the others, which are most."""
    values, tested = tee(values)
    return compress(values, map({dict, list}.__contains__, map(type, tested)))


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.JSON_DEPTH):
        level = children(level)
    return bool(list(_containers(level)))
