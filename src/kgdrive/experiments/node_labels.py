"""The two inputs of `classify`: an RDF file, and tables that give some of its nodes a label."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
from pyoxigraph import NamedNode, RdfFormat, Store

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.formats.delimited import Dialect
from kgdrive.formats.opening import open_file
from kgdrive.formats.table import TableFile, loose_name, readable
from kgdrive.mapping.names import local_name

_FORMATS = {
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "ttl": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "n3": RdfFormat.N3,
    "rdf": RdfFormat.RDF_XML,
    "owl": RdfFormat.RDF_XML,
    "jsonld": RdfFormat.JSON_LD,
}
_BASE = "https://example.org/"  # for relative IRIs, which the tables then name by their last part


def read_rdf(path: Path) -> Store:
    """In memory. IRIs are taken as they stand, since published graphs hold many that are not quite valid."""
    file, kind = _file(path), _FORMATS.get(path.name.lower().removesuffix(".gz").rpartition(".")[2])
    if kind is None:
        raise KgdriveError(f"{path} is not named as an RDF file. Use .{', .'.join(_FORMATS)}, gzipped or not.")
    store = Store()
    try:
        with readable(file), file.open() as content:
            store.load(content, kind, base_iri=_BASE, lenient=True)
    except SyntaxError as error:
        raise KgdriveError(f"{path} cannot be read as {kind.name}: {error.msg}. Correct it.") from None
    return store


class LabelReader:
    def __init__(self, store: Store, node_column: str, label_column: str) -> None:
        self._store, self._columns = store, (node_column, label_column)
        self._spellings: dict[str, str] = {}

    def read(self, path: Path, needs_labels: bool) -> dict[str, str | None]:
        """Each node's label by its IRI, in the file's order."""
        labels: dict[str, str | None] = {}
        for place, name, text in self._rows(path, needs_labels):
            node = self._resolve(name, place)
            # A spreadsheet saves 1.0 as 1, and true as TRUE.
            key = text and re.sub(r"^(-?\d+)[.,]0+$|^(?i:true|false)$", lambda m: m[1] or m[0].lower(), text)
            label = self._spellings.setdefault(key, text) if key and text else None
            if label and labels.get(node) not in (None, label):
                raise KgdriveError(
                    f"{place()}: {name!r} is {label!r} here, and {labels[node]!r} above. Keep one label."
                )
            labels[node] = label or labels.get(node)
        if not labels:
            raise KgdriveError(f"{path} lists no nodes. Add a row for each.")
        return labels

    def _rows(self, path: Path, needs_labels: bool) -> Iterator[tuple[Callable[[], str], str, str | None]]:
        raw = open_file(_file(path), self._columns, Dialect())
        table, (nodes, labels) = raw.renamed(loose_name), map(loose_name, self._columns)
        for column in self._columns[: 1 + needs_labels]:
            if loose_name(column) not in table.columns:
                cure = suggest(column, raw.columns) if raw.columns else "The file is empty."
                raise KgdriveError(f"{path} has no column {column!r}. {cure}")
        for cells, rows, _ in table.tidy([name for name in (nodes, labels) if name in table.columns]):
            texts = (cells.get(name, pa.nulls(len(rows))).cast(pa.string()).to_pylist() for name in (nodes, labels))
            for row, name, label in zip(rows.to_pylist(), *texts, strict=True):
                yield partial(table.locate, row), name or "", label

    def _resolve(self, name: str, place: Callable[[], str]) -> str:
        iri = name.removeprefix("<").removesuffix(">")
        found = [iri] if iri in self._iris else self._by_local_name.get(name, [])
        if len(found) > 1:
            raise KgdriveError(f"{place()}: {name!r} could be {found[0]} or {found[1]}. Write the full IRI.")
        if not found:
            raise KgdriveError(f"{place()}: the graph has no node {name!r}. Give a node's IRI, or the IRI's last part.")
        return found[0]

    @cached_property
    def _iris(self) -> set[str]:
        ends = (term for quad in self._store for term in (quad.subject, quad.object))
        return {term.value for term in ends if isinstance(term, NamedNode)}

    @cached_property
    def _by_local_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for iri in sorted(self._iris):
            found[local_name(iri)].append(iri)
        return found


def _file(path: Path) -> TableFile:
    if not path.is_file():
        raise KgdriveError(f"There is no file {path}. Check the path.")
    return TableFile.at(path)
