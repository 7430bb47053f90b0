"""Exports the graph, or a part of it, to a file or to an rdflib or NetworkX graph.

The triples come straight from the workspace's tables, so the SPARQL index is not needed.
"""

import gzip
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import networkx as nx
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import rdflib
from pyoxigraph import Literal, NamedNode, RdfFormat, parse, serialize

from kgdrive._common.columns import flat, text_bytes
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import FORMULA_START, PathLike, output_path, replacing
from kgdrive._common.options import DateLike
from kgdrive._common.progress import progress_bar
from kgdrive.mapping.literals import NUMERIC, lexical
from kgdrive.mapping.names import local_name
from kgdrive.mapping.nquads import quad_lines
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.selection import Selection
from kgdrive.workspace.vocabulary import PREFIXES

MOST_IN_MEMORY = 3_000_000  # In triples. rdflib and NetworkX need over a kilobyte for each.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export(
    output: PathLike,
    *,
    drives: Iterable[str] = (),
    since: DateLike | None = None,
    until: DateLike | None = None,
    workspace: PathLike | None = None,
) -> int:
    """Writes the graph, or a part of it, to a file.

    Args:
        output: The file. Its name ends in .nt, .ttl, .csv or .graphml, with .gz after that to compress it.
        drives: Serial numbers. Only these drives, their readings and what they link to are kept. By default, all.
        since: The first day of readings to keep, as a date or as text such as "2018-01-31".
        until: The last day of readings to keep.
        workspace: The workspace's folder. By default, $KGDRIVE_WORKSPACE or else ./kgdrive-data.

    Returns:
        The number of triples written.
    """
    name = Path(output).name.lower()
    if (write := _WRITERS.get(Path(name.removesuffix(".gz")).suffix)) is None:
        raise KgdriveError(f"Cannot write {output}: end its name in {' or '.join(_WRITERS)}, with or without .gz.")
    path = output_path(output, [Path(name).suffix])
    counts = []

    def counted(table: TripleTable) -> TripleTable:
        counts.append(table.triple_count)
        return table

    tables = _selected_tables(Selection.of(workspace, drives, since, until))
    with replacing(path) as file, _gzipped(file) if name.endswith(".gz") else nullcontext(file) as stream:
        write(map(counted, tables), stream)
    return sum(counts)


def to_rdflib(
    *,
    drives: Iterable[str] = (),
    since: DateLike | None = None,
    until: DateLike | None = None,
    workspace: PathLike | None = None,
) -> rdflib.Graph:
    """Loads the graph, or a part of it, into rdflib. More than 3,000,000 triples are refused.

    Args:
        drives: Serial numbers. Only these drives, their readings and what they link to are kept. By default, all.
        since: The first day of readings to keep, as a date or as text such as "2018-01-31".
        until: The last day of readings to keep.
        workspace: The workspace's folder. By default, $KGDRIVE_WORKSPACE or else ./kgdrive-data.

    Returns:
        The triples that `export` would write, with the project's prefixes bound.
    """
    tables = _within_memory_limit(_selected_tables(Selection.of(workspace, drives, since, until)))
    graph = rdflib.Graph()
    for prefix, namespace in PREFIXES.items():
        graph.bind(prefix, namespace)
    return graph.parse(data=b"".join(text_bytes(lines) for table in tables for lines in quad_lines(table)), format="nt")


def to_networkx(
    *,
    drives: Iterable[str] = (),
    since: DateLike | None = None,
    until: DateLike | None = None,
    workspace: PathLike | None = None,
) -> nx.MultiDiGraph:
    """Loads the graph, or a part of it, into NetworkX. More than 3,000,000 triples are refused.

    Args:
        drives: Serial numbers. Only these drives, their readings and what they link to are kept. By default, all.
        since: The first day of readings to keep, as a date or as text such as "2018-01-31".
        until: The last day of readings to keep.
        workspace: The workspace's folder. By default, $KGDRIVE_WORKSPACE or else ./kgdrive-data.

    Returns:
        A graph with a node for each term, literals included, and an edge for each triple. A node has the attributes
        `label` and `type`, and an edge has `label` and `predicate`.
    """
    return _networkx(_selected_tables(Selection.of(workspace, drives, since, until)))


def _gzipped(file: BinaryIO) -> gzip.GzipFile:
    """Leaves the name and the time out of the header, so that the same graph always gives the same bytes."""
    return gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0)


def _selected_tables(selection: Selection) -> Iterator[TripleTable]:
    """Yields the selected tables. No export format has named graphs, so those of a mapping are merged into one."""
    days = sum(selection.first <= day <= selection.last for day in selection.manifest.days)
    with progress_bar("Exporting", days) as advance:
        for table in selection.tables():
            yield table if table.graphs is None else compact([replace(table, graphs=None)])
            advance(1)


def _within_memory_limit(tables: Iterable[TripleTable]) -> list[TripleTable]:
    """Reads all the tables, and stops with an error as soon as they hold too many triples."""
    held, triples = [], 0
    for table in tables:
        held.append(table)
        if (triples := triples + table.triple_count) > MOST_IN_MEMORY:
            raise KgdriveError(
                f"NetworkX, GraphML and rdflib hold the graph in memory, and this one has over {MOST_IN_MEMORY:,} "
                "triples. Choose fewer with --drive, --since and --until, or export to .nt, .ttl or .csv."
            )
    return held


def _sorted_quads(tables: Iterable[TripleTable]) -> Iterator[Any]:
    """Yields each table's triples as pyoxigraph quads, sorted so that Turtle can group them by subject."""
    for table in tables:
        if lines := list(quad_lines(table)):
            yield from parse(bytes(text_bytes(pa.concat_arrays(lines).sort())), RdfFormat.N_TRIPLES, lenient=True)


def _networkx(tables: Iterable[TripleTable]) -> nx.MultiDiGraph:
    graph = nx.MultiDiGraph()

    def add_node(term: Any) -> str:
        name = term.value if isinstance(term, NamedNode) else str(term)
        if name not in graph:
            label, kind = (term.value, "Literal") if isinstance(term, Literal) else (local_name(name), "Resource")
            graph.add_node(name, label=_NOT_IN_XML.sub("\ufffd", label), type=kind)
        return name

    for number, (subject, predicate, end, _) in enumerate(_sorted_quads(_within_memory_limit(tables))):
        start = add_node(subject)
        # GraphML takes the key for the edge's id, which must be unique.
        graph.add_edge(start, add_node(end), number, predicate=predicate.value, label=local_name(predicate.value))
        if predicate.value == RDF_TYPE and graph.nodes[start]["type"] == "Resource":
            graph.nodes[start]["type"] = local_name(end.value)
    return graph


def _write_ntriples(tables: Iterable[TripleTable], file: Any) -> None:
    file.writelines(text_bytes(lines) for table in tables for lines in quad_lines(table))


def _write_turtle(tables: Iterable[TripleTable], file: Any) -> None:
    serialize(_sorted_quads(tables), file, RdfFormat.TURTLE, prefixes=PREFIXES)


def _write_csv(tables: Iterable[TripleTable], file: Any) -> None:
    """Writes a row for each triple. Text that a spreadsheet would run as a formula gets a quote in front."""
    file.write(b"subject,predicate,object\n")
    for table in tables:
        for kind, cells in table.objects:
            texts = lexical(flat(cells))
            if kind.datatype and kind.datatype not in NUMERIC:
                texts = pc.replace_substring_regex(texts, FORMULA_START, r"'\0")
            rows = pa.table({"s": table.subjects, "p": pa.repeat(kind.predicate, len(table)), "o": texts}).drop_null()
            pyarrow.csv.write_csv(rows, file, pyarrow.csv.WriteOptions(include_header=False))


def _write_graphml(tables: Iterable[TripleTable], file: Any) -> None:
    nx.write_graphml(_networkx(tables), file, prettyprint=False)


_WRITERS: dict[str, Callable[[Iterable[TripleTable], Any], None]] = {
    ".nt": _write_ntriples,
    ".ttl": _write_turtle,
    ".csv": _write_csv,
    ".graphml": _write_graphml,
}
