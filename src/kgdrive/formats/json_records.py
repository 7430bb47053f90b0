"""Reads JSON or JSON Lines as a table of text, with a row for each record and a column for each JSONPath."""

import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.formats.json_path import fixed_start, is_present, is_valid, json_path, select, unpacked, values_at
from kgdrive.formats.json_text import json_values, read_json
from kgdrive.formats.records import SAMPLED_RECORDS, JsonNumber, RecordChunk, Records
from kgdrive.formats.table import RawTable, TableFile, lines_of, open_text, readable

log = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 20_000


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return found


_DECODER = json.JSONDecoder(
    parse_float=JsonNumber,
    parse_constant={"Infinity": "INF", "-Infinity": "-INF"}.get,
    object_pairs_hook=_without_repeats,
)


def open_json(
    file: TableFile,
    iterator: str,
    paths: Collection[str],
    together: Collection[frozenset[str]] = (),
    *,
    keep_all: bool = False,
    typed: bool = False,
) -> RawTable:
    """Opens the records that a JSONPath selects.

    Args:
        file: A JSON file, or JSON Lines if its name says so.
        iterator: The JSONPath that selects the records.
        paths: The keys or JSONPaths to read from each record. One that no record has gives a warning.
        together: The sets of paths whose values are used together, as in `Records`.
        keep_all: Whether the first records' other keys that hold a single value become columns too.
        typed: Whether to follow RML, where values keep their types and an array's values must be selected with `[*]`.
            Otherwise an array stands for its values.

    Returns:
        A table with a column for each path.
    """
    # Records that are read by position are arrays, and must stay whole.
    unpack = not typed and not any(re.match(r"[$@]?\.?\[-?\d", path) for path in paths)
    warned: set[str] = set()

    def chunks(wanted: Sequence[str]) -> Iterator[RecordChunk]:
        absent: set[str] | None = None
        for lines, records in _record_chunks(file, iterator, unpack):
            cells = {path: values_at(records, path, file.name, typed) for path in wanted}
            if absent is None:
                absent, keys = set(wanted), _single_keys(records)
            absent = {path for path in absent if not is_present(records, path)}
            yield RecordChunk(lines, cells)
        for path in sorted((absent or set()) - warned):
            if not is_valid(path):
                raise KgdriveError(f"{path!r} is neither a key of {file.name} nor a valid JSONPath. Correct it.")
            hint = f" {suggest(path.removeprefix('$.'), keys)}" if keys else ""
            log.warning("No record of %s has %r, so that reference gives no triple.%s", file.name, path, hint)
            warned.add(path)

    others = _single_keys(next(_record_chunks(file, iterator, unpack), ([], []))[1]) if keep_all else []
    named = {path.removeprefix("$.") for path in paths}
    return Records(file.name, chunks, [*paths, *(key for key in others if key not in named)], together, typed).table()


def _record_chunks(file: TableFile, iterator: str, unpack: bool) -> Iterator[tuple[Sequence[int], Sequence[Any]]]:
    """Yields the records, some at a time, with their lines. With `unpack`, a selected array stands for its items."""
    path = json_path(iterator)
    # An empty array is a table without rows, but a path that leads to no array is a mistake.
    to_array = fixed_start(path)
    lines: list[int] = []
    records: list[Any] = []
    has_array = None
    for line, document in _documents(file):
        has_array = has_array or bool(select(to_array, document))
        found = select(path, document)
        records += unpacked(found) if unpack else found
        lines += [line] * (len(records) - len(lines))
        if len(records) >= _RECORDS_AT_ONCE:
            for start in range(0, len(records), _RECORDS_AT_ONCE):
                yield lines[start : start + _RECORDS_AT_ONCE], records[start : start + _RECORDS_AT_ONCE]
            lines, records = [], []
    if records:
        yield lines, records
    if has_array is None and not _is_json_lines(file):
        raise KgdriveError(f"{file.name} is empty. Export it again.")
    if has_array is False:
        raise KgdriveError(f"{file.name} holds nothing at the iterator {iterator!r}. Correct the mapping.")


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


def _single_keys(records: Sequence[Any]) -> list[str]:
    """Returns the keys at which any of the first records holds a single value."""
    pairs = (pair for record in islice(records, SAMPLED_RECORDS) if type(record) is dict for pair in record.items())
    return list(dict.fromkeys(key for key, value in pairs if not isinstance(value, dict | list)))
