"""Parses Prometheus metrics into time series: the text of a scrape, or the JSON that a query returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.json_text import json_values
from kgdrive.sources.smartctl.lookup import entries, find, text


@dataclass(frozen=True)
class Series:
    """One metric with one set of labels.

    Attributes:
        name: The metric's name.
        labels: Its labels.
        values: Its value at each time in seconds since 1970. A scrape without times has the one time None.
    """

    name: str
    labels: dict[str, str]
    values: dict[float | None, float]


def scrapes(content: str, name: str, problems: list[str]) -> Iterator[tuple[int, list[Series]]]:
    """Yields the first line and the smartctl metrics of each scrape. The next one begins where a sample is repeated."""
    from prometheus_client.parser import text_string_to_metric_families  # slow to import, and seldom needed

    first, found, damaged = 1, dict[object, Series](), []
    for line, row in enumerate(content.split("\n"), 1):
        if not row.lstrip().startswith("smartctl_"):
            continue
        try:
            (sample,) = next(iter(text_string_to_metric_families(row))).samples
        except (ValueError, IndexError, StopIteration):
            damaged.append(line)
            continue
        time = None if sample.timestamp is None else float(sample.timestamp)
        key = sample.name, frozenset(sample.labels.items())
        if key in found and time in found[key].values:
            yield first, list(found.values())
            first, found = line, {}
        if math.isfinite(sample.value):
            found.setdefault(key, Series(sample.name, sample.labels, {})).values[time] = sample.value
    if damaged:
        problems.append(f"{name}, line {damaged[0]}: passed over {len(damaged)} line(s) that are cut off or damaged.")
    yield first, list(found.values())


def queried_series(content: str, name: str) -> list[Series]:
    """Returns the series in one or more answers of Prometheus's /api/v1/query_range or /api/v1/query."""
    found = []
    for line, answer in json_values(content, name):
        if error := text(answer, "error"):
            raise KgdriveError(f"{name}, line {line}: passed over, since Prometheus answered with an error: {error}")
        for result in entries(answer, "data", "result") or entries(answer, "result"):
            labels = {key: text(result, "metric", key) or "" for key in find(result, dict, "metric") or {}}
            try:
                pairs = [(float(time), float(value)) for time, value in _points(result)]
            except (TypeError, ValueError, OverflowError):
                raise KgdriveError(f"{name}, line {line}: passed over, since a value is not a number.") from None
            values: dict[float | None, float] = {time: value for time, value in pairs if math.isfinite(time + value)}
            found.append(Series(labels.pop("__name__", ""), labels, values))
    return found


def _points(result: object) -> list[list[str]]:
    point = find(result, list, "value")
    return find(result, list, "values") or ([point] if point else [])
