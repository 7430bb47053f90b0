"""The `map` command: runs any YARRRML or RML mapping over its sources and writes RDF, with no workspace.

The sources are mapped in batches, repeated triples are removed with the help of temporary files (see `spill`), and
the rest are written out (see `outputs`). So the input may be larger than memory.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from kgdrive._common.files import PathLike
from kgdrive._common.parallel import in_threads
from kgdrive.formats.database import SourceDatabase
from kgdrive.formats.dates import checked_order
from kgdrive.mapping.document import read_mapping_text
from kgdrive.mapping.engine import Mapper
from kgdrive.mapping.functions.calls import check_calls
from kgdrive.mapping.inputs import Inputs
from kgdrive.mapping.outputs import Outputs
from kgdrive.mapping.parse import parse_mapping
from kgdrive.mapping.read import SourceReader
from kgdrive.mapping.rules import MappingRules, Source
from kgdrive.mapping.spill import disjoint_groups, thinned
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.mapping.terms import Rows


def map_tables(
    mapping: PathLike,
    output: PathLike | BinaryIO,
    *,
    base: str | None = None,
    database: PathLike | None = None,
    tables: Mapping[str, Any] | None = None,
    date_order: str | None = None,
) -> int:
    """Runs a mapping, and writes each of its triples once.

    Args:
        mapping: A YARRRML file or, if its name ends in .ttl, RML or R2RML. The paths of its sources are relative to it.
        output: A file that ends in .nq, .nt, .ttl, .trig, .jsonld or .rdf, with .gz after that to compress it, or a
            binary stream, which gets N-Quads. The mapping's targets are written inside the file's folder.
        base: The IRI to put before relative IRIs, in place of the mapping's own.
        database: Where the mapping's tables and queries are read: `postgresql://USER@HOST/NAME`, `sqlite:///FILE`
            or a SQLite file's path. It is opened read-only.
        tables: DataFrames or Arrow tables, each by the name of the file or database table that it stands in for.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2018 whose order the file does not show.

    Returns:
        The number of triples written, to the output and the targets together.
    """
    path = Path(mapping)
    inputs = Inputs(
        path.parent, checked_order(date_order), SourceDatabase.at(database) if database else None, tables or {}
    )
    rules = parse_mapping(read_mapping_text(path), str(path), base)
    outputs = Outputs(output, rules, [path, *filter(None, map(inputs.file_of, rules.sources))])
    groups = disjoint_groups(map(outputs.checked, _triples(rules, inputs)), outputs.folder)
    return outputs.write(in_threads(lambda group: outputs.lines(compact(group)), groups))


def _triples(rules: MappingRules, inputs: Inputs) -> Iterator[TripleTable]:
    """Yields the triple tables that a mapping makes. A triple may be in several of them."""
    inputs.check_frames(rules)
    check_calls(rules)
    files = {source: SourceReader.open(source, rules, inputs) for source in rules.sources}
    mapper = Mapper(rules, lambda source: files[source].pieces(), as_text=True)

    def map_batch(source: Source, rows: Rows) -> list[TripleTable]:
        return [thinned(table) for _, table in mapper.triples(source, rows) if table.triple_count]

    for source, file in files.items():
        for tables in in_threads(partial(map_batch, source), file.pieces()):
            yield from tables
