"""Holds a part of a timeline in a few bytes a row, and joins such parts into a timeline again.

Each column is a table of its distinct values or nodes, and each row's position in that table.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kgdrive._common.arrays import Floats, Ints
from kgdrive.graph.targets import narrowest
from kgdrive.graph.timeline import Link, Timeline

# The beginnings of the arrays' names. The rest of a name is that of a value or of a link.
_VALUE, _TABLE, _LINK, _NODES = "value:", "table:", "link:", "nodes:"


@dataclass(frozen=True)
class PackedRows:
    """Some rows of a timeline, sorted by entity and day.

    Attributes:
        entity: Each row's entity.
        day: Each row's day.
        arrays: The other columns, in the form in which they can be stored. A link has the same number of codes for
            each row, in which 0 stands for no edge.
        picked: The rows of `arrays` that these are, or None for all of them.
    """

    entity: Ints
    day: Ints
    arrays: Mapping[str, pa.Array]
    picked: Ints | None = None

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        arrays = {"failed": pa.array(timeline.failed), "entity_links": pa.array([*timeline.entity_links], pa.string())}
        for name, column in timeline.values.items():
            if not np.isnan(column).all():
                coded = pa.array(narrowest(column)).dictionary_encode()
                arrays[_VALUE + name], arrays[_TABLE + name] = _narrow(coded.indices.to_numpy()), coded.dictionary
        for name, link in timeline.links.items():
            if len(link.rows):
                is_used, counts = np.bincount(link.codes) > 0, np.bincount(link.rows)
                slots = np.arange(len(link.rows)) - (np.cumsum(counts) - counts)[link.rows]
                codes = np.zeros((len(timeline), counts.max()), np.int32)
                codes[link.rows, slots] = np.cumsum(is_used)[link.codes]
                arrays[_LINK + name] = _narrow(codes.ravel())
                arrays[_NODES + name] = pa.array([link.names[code] for code in np.flatnonzero(is_used)], pa.string())
        return cls(timeline.entity.astype(np.int32), timeline.day.astype(np.int32), arrays)

    def __len__(self) -> int:
        return len(self.day)

    @property
    def value_names(self) -> list[str]:
        return [name.removeprefix(_VALUE) for name in self.arrays if name.startswith(_VALUE)]

    @property
    def link_names(self) -> list[str]:
        return [name.removeprefix(_LINK) for name in self.arrays if name.startswith(_LINK)]

    def view(self, rows: Ints) -> Self:
        """Returns some of the rows without copying their columns."""
        picked = rows.astype(np.int32) if self.picked is None else self.picked[rows]
        return type(self)(self.entity[rows], self.day[rows], self.arrays, picked)

    def copy(self) -> Self:
        """Returns the same rows with columns of their own, so that those of the other rows can be freed."""
        arrays = {name: self.arrays[name] for name in self.arrays if name.startswith((_TABLE, _NODES, "entity_links"))}
        for name in ("failed", *(name for name in self.arrays if name.startswith((_VALUE, _LINK)))):
            arrays[name] = pa.array(self._column(name).ravel())
        return type(self)(self.entity, self.day, arrays)

    def values(self, name: str) -> Floats:
        if _TABLE + name not in self.arrays:
            return np.full(len(self), np.nan, np.float32)
        found: Floats = self.arrays[_TABLE + name].to_numpy().take(self._column(_VALUE + name)[:, 0])
        return found

    @cached_property
    def _stored_rows(self) -> int:
        return len(self.arrays["failed"])

    def _column(self, name: str) -> NDArray[Any]:
        """Returns a stored column as a matrix with a line for each row."""
        lines = (
            self.arrays[name].to_numpy(zero_copy_only=False).reshape(self._stored_rows, -1 if self._stored_rows else 1)
        )
        return lines if self.picked is None else lines.take(self.picked, axis=0)


def joined(parts: Sequence[PackedRows], wanted: Callable[[str], bool]) -> Timeline:
    """Joins parts, which are in the order of their days, into a timeline with the `wanted` values and links.

    The timeline has each name that any part has, even a part without rows. Its `entity_links` lead to no entity yet.
    """
    filled = [part for part in parts if len(part)]
    entity = _stacked([part.entity for part in filled], np.int32)
    order = np.argsort(entity, kind="stable")
    values = sorted(filter(wanted, {name for part in parts for name in part.value_names}))
    links = sorted(filter(wanted, {name for part in parts for name in part.link_names}))
    every_row = np.arange(len(order), dtype=np.int32)
    found = {name: _joined_link(filled, name, order, every_row) for name in links}
    to_entities = {name for part in parts for name in part.arrays["entity_links"].to_pylist()} & found.keys()
    return Timeline(
        entity[order],
        _stacked([part.day for part in filled], np.int32)[order],
        _stacked([part._column("failed")[:, 0] for part in filled], np.bool_)[order],
        {name: _stacked([part.values(name) for part in filled], np.float32)[order] for name in values},
        found,
        entity_links={name: np.full(len(found[name].names), -1) for name in to_entities},
    )


def _joined_link(parts: Sequence[PackedRows], name: str, order: Ints, every_row: Ints) -> Link:
    having = {place: part._column(_LINK + name) for place, part in enumerate(parts) if _LINK + name in part.arrays}
    nodes = pa.chunked_array([parts[place].arrays[_NODES + name] for place in having], pa.string()).dictionary_encode()
    names = nodes.chunks[-1].dictionary if having else pa.array([], pa.string())
    by_name = pc.sort_indices(names).to_numpy()
    rank, starts = np.argsort(by_name).astype(np.int32), np.cumsum([0, *map(len, parts)])
    codes = np.full((len(order), max((each.shape[1] for each in having.values()), default=1)), -1, np.int32)
    for (place, own), chunk in zip(having.items(), nodes.chunks, strict=True):
        table = np.append(np.int32(-1), rank[chunk.indices.to_numpy()])
        codes[starts[place] : starts[place + 1], : own.shape[1]] = table.take(own)
    sorted_names = names.take(by_name).to_pylist()
    if codes.shape[1] == 1 and codes.min(initial=0) == 0:  # Links with one edge for each row share their `rows`.
        return Link(every_row, codes[order, 0], sorted_names)
    codes = codes[order]
    return Link(np.nonzero(codes >= 0)[0].astype(np.int32), codes[codes >= 0], sorted_names)


def _stacked(columns: list[NDArray[Any]], least_type: type) -> NDArray[Any]:
    return np.concatenate([np.zeros(0, least_type), *columns])


def _narrow(codes: Ints) -> pa.Array:
    return pa.array(codes.astype(np.min_scalar_type(codes.max(initial=0))))
