"""Reads the inputs of `classify`: an RDF file, and the tables that give some of its nodes a label."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from pyoxigraph import NamedNode, RdfFormat, Store

from kgdrive._common.columns import map_distinct
from kgdrive._common.errors import CellError, KgdriveError, suggest
from kgdrive._common.files import PathLike
from kgdrive.formats.dates import DateReader
from kgdrive.formats.delimited import Dialect
from kgdrive.formats.frames import open_frame
from kgdrive.formats.numbers import number_text
from kgdrive.formats.opening import open_file
from kgdrive.formats.table import RawTable, TableFile, loose_name, readable
from kgdrive.graph.times import ALWAYS, to_second
from kgdrive.mapping.names import local_name

LabelTable: TypeAlias = PathLike | pd.DataFrame | pa.Table

_EXTENSIONS = ("nt", "nq", "ttl", "trig", "n3", "rdf", "owl", "jsonld")
_BASE = "https://example.org/"  # completes relative IRIs, which the label tables can then name by their last part


def read_rdf(path: Path) -> Store:
    """Loads an RDF file into memory. IRIs are not validated, because published graphs hold many invalid ones."""
    file = _existing_file(path)
    extension = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if extension not in _EXTENSIONS:
        raise KgdriveError(f"{path} is not named as an RDF file. Use .{', .'.join(_EXTENSIONS)}, gzipped or not.")
    kind = RdfFormat.from_extension(extension) or RdfFormat.RDF_XML  # pyoxigraph does not know .owl
    store = Store()
    try:
        with readable(file), file.open() as content:
            store.load(content, kind, base_iri=_BASE, lenient=True)
    except SyntaxError as error:
        raise KgdriveError(f"{path} cannot be read as {kind.name}: {error.msg}. Correct it.") from None
    return store


@dataclass(frozen=True)
class LabelRows:
    """The distinct rows of a table of labels, in its order.

    Attributes:
        name: What messages call the table.
        nodes: Each row's IRI.
        times: Each row's time in seconds since 1970, or `ALWAYS` if the table has no times.
        labels: Each row's label as text, or as a number if the labels are numeric, or None.
    """

    name: str
    nodes: list[str]
    times: list[int]
    labels: list[Any]

    def __len__(self) -> int:
        return len(self.nodes)

    def labelled(self) -> "LabelRows":
        rows = [row for row, label in enumerate(self.labels) if label is not None]
        nodes, times = [self.nodes[row] for row in rows], [self.times[row] for row in rows]
        return LabelRows(self.name, nodes, times, [self.labels[row] for row in rows])

    def by_node(self) -> dict[str, Any]:
        """Returns the label of each node's latest row."""
        return {self.nodes[row]: self.labels[row] for row in sorted(range(len(self)), key=self.times.__getitem__)}


class LabelReader:
    """Reads tables of nodes and their labels, and finds each node in the graph.

    Use one reader for all tables, so that a label spelt in two ways stays one label.
    """

    def __init__(
        self, store: Store, node_column: str, label_column: str, time_column: str | None = None, numeric: bool = False
    ) -> None:
        self._node_column, self._label_column, self._time_column = node_column, label_column, time_column
        self._numeric = numeric
        terms = (term for quad in store for term in (quad.subject, quad.object))
        self._iris = {term.value for term in terms if isinstance(term, NamedNode)}
        self._by_local_name = defaultdict(list)
        for iri in self._iris:
            self._by_local_name[local_name(iri)].append(iri)
        self._spellings: dict[str, str] = {}

    def read(self, source: LabelTable, needs_labels: bool, role: str = "train") -> LabelRows:
        """Reads a file or a DataFrame. `role` is what messages call a DataFrame."""
        columns = list(filter(None, (self._node_column, self._time_column, self._label_column)))
        if len(set(map(loose_name, columns))) < len(columns):
            raise KgdriveError("The node, time and label columns must be different ones. Check their options.")
        if isinstance(source, str | os.PathLike):
            name, raw = str(source), open_file(_existing_file(Path(source)), columns, Dialect())
        else:
            name, raw = f"the table {role}", open_frame(source, role)
        table = raw.renamed(loose_name)
        for column in columns if needs_labels else columns[:-1]:
            if loose_name(column) not in table.columns:
                hint = suggest(column, raw.columns) if raw.columns else "The file is empty."
                raise KgdriveError(f"{name} has no column {column!r}. {hint}")
        labels: dict[tuple[str, int], Any] = {}
        for row, text, time, label in self._rows(table, [c for c in map(loose_name, columns) if c in table.columns]):
            key = self._resolve(text or "", partial(table.locate, row)), time
            if label is not None and labels.get(key) not in (None, label):
                advice = "Keep one label." if self._time_column else "Keep one label, or give --time-column."
                raise KgdriveError(
                    f"{table.locate(row)}: {text!r} is {label!r} here, and {labels[key]!r} above. {advice}"
                )
            labels[key] = labels.get(key) if label is None else label
        if not labels:
            raise KgdriveError(f"{name} lists no nodes. Add a row for each.")
        return LabelRows(name, [node for node, _ in labels], [time for _, time in labels], list(labels.values()))

    def _rows(self, table: RawTable, columns: list[str]) -> Iterator[tuple[int, str | None, int, Any]]:
        """Yields each row's number in the table, its node as it is written, its time, and its label."""
        time_column = loose_name(self._time_column or "")
        dates = DateReader("", partial(table.distinct, time_column))
        for cells, rows, _ in table.tidy(columns):
            texts = {}
            for column in (self._node_column, self._label_column):
                with table.located(column, found := cells.get(loose_name(column), pa.nulls(len(rows))), rows):
                    texts[column] = found.cast(pa.string())
            with table.located(self._label_column, texts[self._label_column], rows):
                labels = self._labels(texts[self._label_column], table.decimal_point)
            times = [ALWAYS] * len(rows)
            if self._time_column:
                with table.located(self._time_column, cells[time_column], rows):
                    times = _seconds(cells[time_column], dates)
            yield from zip(rows.to_pylist(), texts[self._node_column].to_pylist(), times, labels, strict=True)

    def _labels(self, texts: pa.Array, decimal_point: bool) -> list[Any]:
        if self._numeric:
            return map_distinct(number_text(texts, decimal_point), _finite_number, pa.float64()).to_pylist()
        return map_distinct(texts, self._first_spelling, pa.string()).to_pylist()

    def _first_spelling(self, label: str) -> str:
        """Returns a label as it was first written. A spreadsheet saves 1.0 as 1, and true as TRUE."""
        key = label.lower() if label.lower() in ("true", "false") else re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)
        return self._spellings.setdefault(key, label)

    def _resolve(self, name: str, locate: Callable[[], str]) -> str:
        """Returns the IRI of the one node that has `name` as its IRI, or as the last part of it."""
        iri = name.removeprefix("<").removesuffix(">")
        found = [iri] if iri in self._iris else sorted(self._by_local_name[name])
        if len(found) > 1:
            raise KgdriveError(f"{locate()}: {name!r} could be {found[0]} or {found[1]}. Write the full IRI.")
        if not found:
            raise KgdriveError(
                f"{locate()}: the graph has no node {name!r}. Give a node's IRI, or the IRI's last part."
            )
        return found[0]


def _seconds(cells: pa.Array, dates: DateReader) -> list[int]:
    """Reads times as the graph's are read. A fraction of a second is dropped, so that no row sees past its time."""
    if cells.null_count:
        raise CellError(cells.is_null().index(True).as_py(), "the time is empty. Give every row one.")

    def read(text: str) -> int:
        try:
            return to_second(re.sub(r"(?<=:\d\d)[.,]\d+", "", text))
        except ValueError:
            raise ValueError(f"{text!r} is not a time. Write 2018-01-31, or 2018-01-31T14:00:00.") from None

    texts = cells.cast(pa.string())
    try:
        return map_distinct(dates.iso_text(texts, with_time=True), read, pa.int64()).to_pylist()
    except CellError as error:  # The advice about --date-order does not apply, as `classify` has no such option.
        raise CellError(error.row, re.sub(r"Add --date-order.*", "Write dates as 2018-01-31.", str(error))) from None


def _finite_number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise ValueError(f"{text!r} is not a finite number. Correct it, or leave out --numeric.")


def _existing_file(path: Path) -> TableFile:
    if not path.is_file():
        raise KgdriveError(f"There is no file {path}. Check the path.")
    return TableFile.at(path)
