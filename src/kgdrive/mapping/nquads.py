"""Triple tables to N-Quads, which is N-Triples where no graph is named."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.columns import flat
from kgdrive.mapping.literals import STRING, lexical
from kgdrive.mapping.tables import Property, TripleTable

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
_ROWS_AT_ONCE = 200_000


def quad_lines(table: TripleTable) -> Iterator[pa.Array]:
    """Arrays of lines, each with its line break."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        subjects = _nodes(table.subjects.slice(start, _ROWS_AT_ONCE))
        end = " .\n"
        if table.graphs is not None:
            graphs = table.graphs.slice(start, _ROWS_AT_ONCE)
            end = pc.if_else(pc.equal(graphs, ""), end, pc.binary_join_element_wise(" <", graphs, "> .\n", ""))
        for kind, values in table.objects:
            objects = _objects(kind, flat(values.slice(start, _ROWS_AT_ONCE)))
            yield pc.binary_join_element_wise(subjects, f" <{kind.predicate}> ", *objects, end, "").drop_null()


def joined(lines: pa.Array) -> memoryview:
    """The lines end to end, without a copy."""
    if not len(lines):
        return memoryview(b"")
    _, offsets, data = lines.buffers()
    bounds = memoryview(offsets).cast("B").cast("i")
    return memoryview(data)[bounds[lines.offset] : bounds[lines.offset + len(lines)]]


def _nodes(nodes: pa.Array) -> pa.Array:
    iris, blank = pc.binary_join_element_wise("<", nodes, ">", ""), pc.starts_with(nodes, "_:")
    return pc.if_else(blank, nodes, iris) if blank.true_count else iris


def _objects(kind: Property, values: pa.Array) -> tuple[str | pa.Array, ...]:
    if kind.datatype is None:
        return (_nodes(values),)
    text = lexical(values)
    if pa.types.is_string(values.type):
        for plain, escaped in _ESCAPES.items():
            text = pc.replace_substring(text, plain, escaped)
    if kind.language:
        return '"', text, f'"@{kind.language}'
    return '"', text, '"' if kind.datatype == STRING else f'"^^<{kind.datatype}>'
