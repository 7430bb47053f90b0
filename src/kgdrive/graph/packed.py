"""Holds a part of a timeline in a few bytes a row, and joins such parts into a timeline again.

Each column is a table of its distinct values or nodes, and each row's position in that table: its code.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kgdrive._common.arrays import Floats, Ints, Mask, side_by_side
from kgdrive.graph.targets import narrowest
from kgdrive.graph.timeline import Link, Timeline

# The beginnings of the columns' names. The rest is the name of a value or of a link.
_VALUE, _LINK = "value:", "link:"
_DAY, _FAILED = "day", "failed"


@dataclass(frozen=True)
class PackedRows:
    """Some rows of a timeline, sorted by entity and day.

    Attributes:
        entity: Each row's entity.
        tables: Each column's distinct values, or its nodes' names.
        codes: Each column's codes, with a line for each row. A link's lines are as long as the most edges that a row
            has; their codes count from 1, and 0 is no edge. A column whose rows all have its only value has no codes.
        entity_links: The links that lead to other entities.
        picked: Which lines of `codes` are these rows, or None for all of them.
    """

    entity: Ints
    tables: Mapping[str, Any]
    codes: Mapping[str, Ints]
    entity_links: list[str]
    picked: Ints | slice | None = None

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        tables: dict[str, Any] = {}
        codes: dict[str, Ints] = {}
        numbers: dict[str, NDArray[Any]] = {_DAY: timeline.day.astype(np.int32)}
        numbers[_FAILED] = timeline.failed.view(np.uint8)
        for name, column in timeline.values.items():
            if not np.isnan(column).all():
                numbers[_VALUE + name] = narrowest(column)
        for name, column in numbers.items():
            coded = pa.array(column).dictionary_encode()
            tables[name] = coded.dictionary.to_numpy()
            if len(coded.dictionary) > 1:
                codes[name] = _narrow(coded.indices.to_numpy())[:, None]
        for name, link in ((_LINK + name, link) for name, link in timeline.links.items() if len(link.rows)):
            is_used = np.bincount(link.codes) > 0
            tables[name] = pa.array([link.names[code] for code in np.flatnonzero(is_used)], pa.string())
            if len(tables[name]) > 1 or not np.array_equal(link.rows, np.arange(len(timeline))):
                codes[name] = side_by_side(link.rows, _narrow(np.cumsum(is_used)).take(link.codes), len(timeline), 0)
        return cls(timeline.entity.astype(np.int32), tables, codes, list(timeline.entity_links))

    @classmethod
    def from_arrays(cls, entity: Ints, arrays: Mapping[str, pa.Array]) -> Self:
        """Undoes `to_arrays`."""
        tables, codes = {}, {}
        for key in arrays:
            kind, _, name = key.partition(" of ")
            if kind == "table":
                tables[name] = arrays[key] if name.startswith(_LINK) else arrays[key].to_numpy()
            elif kind == "codes":
                codes[name] = arrays[key].to_numpy().reshape(len(entity), -1)
        return cls(entity, tables, codes, arrays["entity links"].to_pylist())

    def to_arrays(self) -> dict[str, Any]:
        """Returns all but the entities, as arrays of one dimension."""
        arrays = {f"table of {name}": table for name, table in self.tables.items()}
        arrays |= {f"codes of {name}": self._lines(name).ravel() for name in self.codes}
        return arrays | {"entity links": pa.array(self.entity_links, pa.string())}

    def __len__(self) -> int:
        return len(self.entity)

    @property
    def day(self) -> Ints:
        return self._numbers(_DAY)

    @property
    def value_names(self) -> list[str]:
        return [name.removeprefix(_VALUE) for name in self.tables if name.startswith(_VALUE)]

    @property
    def link_names(self) -> list[str]:
        return [name.removeprefix(_LINK) for name in self.tables if name.startswith(_LINK)]

    def values(self, name: str) -> Floats:
        if _VALUE + name not in self.tables:
            return np.full(len(self), np.nan, np.float32)
        return self._numbers(_VALUE + name)

    def has_all(self, names: Iterable[str]) -> Mask:
        """Marks the rows that have a value or an edge for each of `names`."""
        found = np.ones(len(self), bool)
        for name in names:
            if _LINK + name in self.codes:
                found &= self._lines(_LINK + name)[:, 0] > 0
            elif _LINK + name not in self.tables:
                found &= ~np.isnan(self.values(name))
        return found

    def view(self, rows: Ints | slice) -> Self:
        """Returns some of the rows, without copying their codes."""
        picked = self.picked
        if isinstance(picked, slice):
            picked = np.arange(picked.start, picked.stop)
        return replace(self, entity=self.entity[rows], picked=rows if picked is None else picked[rows])

    def copy(self) -> Self:
        """Returns the same rows in memory of their own, so that the other rows can be freed."""
        tables, each_its_own = {}, _narrow(np.arange(len(self)))[:, None]
        codes: dict[str, Ints] = {}
        for name, table in self.tables.items():
            if name.startswith(_LINK):
                tables[name] = pa.concat_arrays([table])
                codes |= {name: self._lines(name).copy()} if name in self.codes else {}
            else:
                tables[name], codes[name] = np.array(self._numbers(name)), each_its_own
        return replace(self, tables=tables, codes=codes, picked=None)

    def _lines(self, name: str) -> Ints:
        lines, picked = self.codes[name], self.picked
        return lines if picked is None else lines[picked] if isinstance(picked, slice) else lines.take(picked, axis=0)

    def _numbers(self, name: str) -> NDArray[Any]:
        table: NDArray[Any] = self.tables[name]
        if name not in self.codes:
            return table.repeat(len(self))
        # Every code is in range, and with "clip" NumPy skips checking that.
        return table.take(self._lines(name)[:, 0], mode="clip")


def joined(parts: Sequence[PackedRows], wanted: Callable[[str], bool]) -> Timeline:
    """Joins parts, which are in the order of their days, into a timeline with the `wanted` values and links.

    The timeline has each name that any part has, even a part without rows. Its `entity_links` lead to no entity yet.
    """
    filled = [part for part in parts if len(part)]
    entity = np.concatenate([np.zeros(0, np.int32), *(part.entity for part in filled)])
    order, every_row = np.argsort(entity, kind="stable"), np.arange(len(entity), dtype=np.int32)

    def in_order(columns: list[NDArray[Any]], least_type: type) -> NDArray[Any]:
        return np.concatenate([np.zeros(0, least_type), *columns]).take(order, mode="clip")

    values = sorted(filter(wanted, {name for part in parts for name in part.value_names}))
    names = sorted(filter(wanted, {name for part in parts for name in part.link_names}))
    links = {name: _joined_link(filled, _LINK + name, order, every_row) for name in names}
    to_entities = sorted({name for part in parts for name in part.entity_links} & links.keys())
    return Timeline(
        entity.take(order),
        in_order([part.day for part in filled], np.int32),
        in_order([part._numbers(_FAILED) for part in filled], np.uint8).view(bool),
        {name: in_order([part.values(name) for part in filled], np.float32) for name in values},
        links,
        entity_links={name: np.full(len(links[name].names), -1) for name in to_entities},
    )


def _joined_link(parts: Sequence[PackedRows], name: str, order: Ints, every_row: Ints) -> Link:
    """Links with one edge for each row share `every_row`, and those with one node need no memory for their codes."""
    having = [
        (part, start)
        for part, start in zip(parts, np.cumsum([0, *map(len, parts)]), strict=False)
        if name in part.tables
    ]
    nodes = pa.concat_arrays(
        [pa.array([], pa.string()), *(part.tables[name] for part, _ in having)]
    ).dictionary_encode()
    by_name = pc.sort_indices(nodes.dictionary).to_numpy()
    names = nodes.dictionary.take(by_name).to_pylist()
    if len(names) == 1 and len(having) == len(parts) and not any(name in part.codes for part in parts):
        return Link(every_row, np.broadcast_to(np.int32(0), len(order)), names)
    ranks = np.argsort(by_name).astype(np.int32)[nodes.indices.to_numpy()]
    tables = np.split(ranks, np.cumsum([len(part.tables[name]) for part, _ in having], dtype=int))
    width = max((part.codes[name].shape[1] for part in parts if name in part.codes), default=1)
    codes = np.full((len(order), width), -1, np.int32)
    for (part, start), table in zip(having, tables, strict=False):
        lines = part._lines(name) if name in part.codes else np.ones((1, 1), np.uint8)
        codes[start : start + len(part), : lines.shape[1]] = np.append(np.int32(-1), table).take(lines, mode="clip")
    codes = codes.take(order, axis=0)
    if width == 1 and codes.min(initial=0) == 0:
        return Link(every_row, codes[:, 0], names)
    return Link(np.nonzero(codes >= 0)[0].astype(np.int32), codes[codes >= 0], names)


def _narrow(codes: Ints) -> Ints:
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))
