"""Reads the inputs of `classify`: an RDF file, and the tables that give some of its nodes a label."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyoxigraph import NamedNode, RdfFormat, Store

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.formats.delimited import Dialect
from kgdrive.formats.opening import open_file
from kgdrive.formats.table import TableFile, loose_name, readable
from kgdrive.mapping.names import local_name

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


class LabelReader:
    """Reads tables of nodes and their labels, and finds each node in the graph.

    Use one reader for the training and the test table, so that a label spelt in two ways stays one label.
    """

    def __init__(self, store: Store, node_column: str, label_column: str) -> None:
        self._columns = node_column, label_column
        terms = (term for quad in store for term in (quad.subject, quad.object))
        self._iris = {term.value for term in terms if isinstance(term, NamedNode)}
        self._by_local_name = defaultdict(list)
        for iri in self._iris:
            self._by_local_name[local_name(iri)].append(iri)
        self._spellings: dict[str, str] = {}

    def read(self, path: Path, needs_labels: bool) -> dict[str, str | None]:
        """Returns each node's IRI with its label or None, in the file's order."""
        labels: dict[str, str | None] = {}
        for locate, name, text in self._rows(path, needs_labels):
            node = self._resolve(name, locate)
            label = self._first_spelling(text) if text else None
            if label and labels.get(node) not in (None, label):
                raise KgdriveError(
                    f"{locate()}: {name!r} is {label!r} here, and {labels[node]!r} above. Keep one label."
                )
            labels[node] = label or labels.get(node)
        if not labels:
            raise KgdriveError(f"{path} lists no nodes. Add a row for each.")
        return labels

    def _first_spelling(self, label: str) -> str:
        """Returns a label as it was first written. A spreadsheet saves 1.0 as 1, and true as TRUE."""
        key = label.lower() if label.lower() in ("true", "false") else re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)
        return self._spellings.setdefault(key, label)

    def _rows(self, path: Path, needs_labels: bool) -> Iterator[tuple[Callable[[], str], str, str | None]]:
        """Yields, for each row, a function that names its file and line for a message, its node, and its label."""
        raw = open_file(_existing_file(path), self._columns, Dialect())
        table, (nodes, labels) = raw.renamed(loose_name), map(loose_name, self._columns)
        for column in self._columns if needs_labels else self._columns[:1]:
            if loose_name(column) not in table.columns:
                hint = suggest(column, raw.columns) if raw.columns else "The file is empty."
                raise KgdriveError(f"{path} has no column {column!r}. {hint}")
        for cells, rows, _ in table.tidy([name for name in (nodes, labels) if name in table.columns]):
            texts = (cells.get(name, pa.nulls(len(rows))).cast(pa.string()).to_pylist() for name in (nodes, labels))
            for row, name, label in zip(rows.to_pylist(), *texts, strict=True):
                yield partial(table.locate, row), name or "", label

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


def _existing_file(path: Path) -> TableFile:
    if not path.is_file():
        raise KgdriveError(f"There is no file {path}. Check the path.")
    return TableFile.at(path)
