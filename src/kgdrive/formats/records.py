"""Reads JSON or JSON Lines as a table of text, with a row for each record and a column for each JSONPath."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, product, takewhile
from typing import Any

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive.formats.json_text import children, json_values, read_json
from kgdrive.formats.table import Batches, RawTable, TableFile, lines_of, open_text, readable, text_batches

# A record with arrays becomes a row for each combination of their values. This column tells which rows belong together.
RECORD_NUMBER = "\0record"
_STEP = re.compile(r"""\.?\[(?:(?P<index>-?\d{1,9})|'(?P<a>[^']*)'|"(?P<b>[^"]*)"|\*)]|\.(?:\*|(?P<c>[^.\[\]*]+))""")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return found


# Numbers stay as they are written, so none is rounded.
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant={"Infinity": "INF", "-Infinity": "-INF"}.get,
    object_pairs_hook=_without_repeats,
)


@cache
def path_steps(path: str) -> tuple[str | int | None, ...]:
    """Splits a JSONPath into its keys and array positions, with None for `*`."""
    rest = path[1:] if re.match(r"[$@]($|[.\[])", path) else "." + path
    steps = []
    while rest:
        if not (step := _STEP.match(rest)):
            raise ValueError(f"the JSONPath {path!r} is not supported. Use only .key, ['key'], [0] and [*].")
        steps.append(int(step["index"]) if step["index"] else step[step.lastgroup] if step.lastgroup else None)
        rest = rest[step.end() :]
    return tuple(steps)


def open_records(file: TableFile, paths: Collection[str], iterator: str) -> RawTable:
    """Opens the records that the JSONPath `iterator` selects.

    The columns are those of `paths` that some record has, and the records' other keys that hold a single value.
    """

    def records() -> Iterator[tuple[int, Any]]:
        steps = path_steps(iterator)
        return ((line, found) for line, value in _documents(file) for found in _flatten_arrays(_select(value, steps)))

    columns, count = {RECORD_NUMBER: None}, 0
    for count, (_, record) in enumerate(records(), 1):
        if isinstance(record, dict):
            columns |= dict.fromkeys(key for key, value in record.items() if not isinstance(value, dict | list))
        columns |= dict.fromkeys(path for path in paths if path not in columns and _values(record, path))
        limits.check_columns(file.name, len(columns))
        if count > 1000 and columns.keys() >= set(paths):
            break
    if not count:
        if not _is_json_lines(file) and not list(islice(_documents(file), 1)):
            raise KgdriveError(f"{file.name} is empty. Export it again.")
        # An empty array is a table without rows, but a path that leads to no array is a mistake.
        to_array = tuple(takewhile(lambda step: step is not None, path_steps(iterator)))
        if to_array and not any(_select(value, to_array) for _, value in _documents(file)):
            raise KgdriveError(f"{file.name} holds nothing at the iterator {iterator!r}. Correct the mapping.")
        columns |= dict.fromkeys(paths)
    data_columns = [name for name in columns if name != RECORD_NUMBER]

    def rows() -> Iterator[tuple[int, tuple[str | None, ...]]]:
        for number, (line, record) in enumerate(records()):
            try:
                cells = [list(map(_text, _flatten_arrays(_values(record, path)))) or [None] for path in data_columns]
            except ValueError as error:
                raise KgdriveError(f"{file.name}, line {line}: {error}") from None
            if math.prod(map(len, cells)) > limits.JSON_COMBINATIONS:
                raise KgdriveError(
                    f"{file.name}, line {line}: the arrays of one record combine in over "
                    f"{limits.JSON_COMBINATIONS:,} ways. Give each array a source of its own, with an `iterator`."
                )
            yield from ((line, (str(number), *row)) for row in product(*cells))

    def batches(wanted: Sequence[str]) -> Batches:
        for batch, share in text_batches((row for _, row in rows()), list(columns)):
            yield batch.select(wanted), share

    def locate(row: int) -> str:
        line, (number, *_) = next(islice(rows(), row, None))
        return f"{file.name}, line {line}, record {int(number or 0) + 1}"

    return RawTable(list(columns), batches, locate, is_exact=True)


def _is_json_lines(file: TableFile) -> bool:
    return file.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))


def _documents(file: TableFile) -> Iterator[tuple[int, Any]]:
    if not _is_json_lines(file):
        with readable(file), file.open() as stream:
            yield from read_json(stream, file.name, _DECODER)
        return
    with open_text(file) as text:
        for number, line in enumerate(lines_of(text, file.name), 1):
            yield from json_values(line.rstrip(), file.name, _DECODER, number)


def _values(record: Any, path: str) -> list[Any]:
    """Returns what a record holds at `path`, which is tried as a plain key first."""
    if isinstance(record, dict) and path in record:
        return [record[path]]
    with suppress(ValueError):  # A plain key that this record lacks need not be a valid JSONPath.
        return _select(record, path_steps(path))
    return []


def _select(value: Any, steps: Sequence[str | int | None]) -> list[Any]:
    found = [value]
    for step in steps:
        if step is None:
            found = children(found)
        elif isinstance(step, int):
            found = [item[step] for item in found if isinstance(item, list) and -len(item) <= step < len(item)]
        else:
            found = [item[step] for item in found if isinstance(item, dict) and step in item]
    return found


def _flatten_arrays(values: list[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        raise ValueError("a reference leads to an object or to nested arrays. Name a value inside, as in $(disk.name).")
    if isinstance(value, str) and not value.isascii() and re.search("[\\ud800-\\udfff]", value):
        raise ValueError(f"{value!r} holds half a character. Correct it.")
    return str(value).lower() if isinstance(value, bool) else value
