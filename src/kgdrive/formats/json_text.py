"""JSON, within the limits on size and depth."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError

_VALUE_START = re.compile(r"[^ \t\r\n\ufeff]")
_PLAIN = json.JSONDecoder()


def read_json(stream: IO[bytes], name: str, decoder: json.JSONDecoder = _PLAIN) -> Iterator[tuple[int, Any]]:
    """Each value in a file, with its line: one document, JSON Lines, or documents joined end to end."""
    content = stream.read(limits.JSON_BYTES + 1)
    if len(content) > limits.JSON_BYTES:
        raise KgdriveError(f"{name} holds over {limits.JSON_BYTES >> 20} MB of JSON. Split it into several files.")
    try:
        return json_values(content.decode("utf-8"), name, decoder)
    except UnicodeDecodeError as error:
        raise KgdriveError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error


def json_values(text: str, name: str, decoder: json.JSONDecoder = _PLAIN, line: int = 1) -> Iterator[tuple[int, Any]]:
    """Like `read_json`, for text that begins on `line`."""
    start = end = 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
            brackets = text.count("{", start, end) + text.count("[", start, end)
            too_deep = brackets > limits.JSON_DEPTH and isinstance(value, dict | list) and _is_too_deep(value)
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


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.JSON_DEPTH):
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        level = [inner for group in groups for inner in group if isinstance(inner, dict | list)]
    return bool(level)
