"""The `map` command: runs any YARRRML mapping over its source files and writes N-Quads, with no workspace.

The sources are mapped in batches, repeated triples are removed with the help of temporary files (see `spill`), and
the rest are written out. So the input may be larger than memory.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import text_bytes
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, output_path, replacing
from kgdrive._common.parallel import in_threads
from kgdrive.formats.database import SourceDatabase
from kgdrive.formats.dates import checked_order
from kgdrive.formats.numbers import scientific_text
from kgdrive.mapping.document import read_yaml_text
from kgdrive.mapping.engine import Mapper
from kgdrive.mapping.inputs import Inputs
from kgdrive.mapping.nquads import quad_lines
from kgdrive.mapping.parse import parse_mapping
from kgdrive.mapping.read import SourceReader
from kgdrive.mapping.rules import XSD, Source
from kgdrive.mapping.spill import disjoint_groups
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.mapping.terms import Rows


def map_tables(
    mapping: PathLike,
    output: PathLike | BinaryIO,
    *,
    database: PathLike | None = None,
    tables: Mapping[str, Any] | None = None,
    date_order: str | None = None,
) -> int:
    """Runs a YARRRML mapping, and writes each of its triples once.

    Args:
        mapping: The YARRRML file. The paths of its sources are relative to it.
        output: A file that ends in .nq (N-Quads) or .nt (N-Triples), or a binary stream, which gets N-Quads.
        database: Where the mapping's tables and queries are read: `postgresql://USER@HOST/NAME`, `sqlite:///FILE`
            or a SQLite file's path. It is opened read-only.
        tables: DataFrames or Arrow tables, each by the name of the file or database table that it stands in for.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2018 whose order the file does not show.

    Returns:
        The number of triples written.
    """
    target = output_path(output, (".nq", ".nt")) if isinstance(output, str | os.PathLike) else output
    path = target if isinstance(target, Path) else None
    inputs = Inputs(
        Path(mapping).parent, checked_order(date_order), SourceDatabase.at(database) if database else None, tables or {}
    )
    triples = _triples(Path(mapping), inputs, path is not None and path.suffix.lower() == ".nt")
    count = 0
    with replacing(target) if isinstance(target, Path) else nullcontext(target) as file:
        for group in in_threads(_distinct_lines, disjoint_groups(triples, path.parent if path else None)):
            for lines in group:
                file.write(text_bytes(lines))
                count += len(lines)
            # This makes the system start writing to disk, so that the fsync at the end has little left to wait for.
            if path and hasattr(os, "posix_fadvise"):
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return count


def _triples(path: Path, inputs: Inputs, default_graph_only: bool) -> Iterator[TripleTable]:
    """Yields the triple tables that the mapping at `path` makes. A triple may be in several of them."""
    rules = parse_mapping(read_yaml_text(path), str(path))
    inputs.check_frames(rules)
    files = {source: SourceReader.open(source, rules, inputs) for source in rules.sources}
    mapper = Mapper(rules, lambda source: files[source].pieces())
    reads_database = any(source.format == "sql" for source in rules.sources)

    def map_batch(source: Source, rows: Rows) -> list[TripleTable]:
        tables = [table for _, table in mapper.triples(source, rows) if table.triple_count]
        return list(map(_with_canonical_doubles, tables)) if reads_database else tables

    for source, file in files.items():
        for tables in in_threads(partial(map_batch, source), file.pieces()):
            graphs = (table.graphs for table in tables if table.graphs is not None)
            if default_graph_only and any(pc.not_equal(names, "").true_count for names in graphs):
                raise KgdriveError(f"{path} makes named graphs, which N-Triples cannot hold. Write to a .nq file.")
            yield from tables


def _with_canonical_doubles(table: TripleTable) -> TripleTable:
    """Writes each xsd:double as R2RML prescribes, such as 3.0E1 for 30."""
    objects = [
        (prop, scientific_text(cells) if prop.datatype == XSD + "double" else cells) for prop, cells in table.objects
    ]
    return replace(table, objects=objects)


def _distinct_lines(group: list[TripleTable]) -> list[pa.Array]:
    return list(quad_lines(compact(group)))
