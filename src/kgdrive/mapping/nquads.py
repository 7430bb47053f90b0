"""Triple tables to N-Quads, which is N-Triples where no graph is named."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, text_bytes
from kgdrive.mapping.literals import STRING, lexical
from kgdrive.mapping.tables import Property, TripleTable

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
_CELLS_AT_ONCE = 200_000


def quad_lines(table: TripleTable) -> Iterator[pa.Array]:
    """Arrays of lines, each with its line break."""
    step = _CELLS_AT_ONCE // (len(table.objects) + 1) + 1
    for start in range(0, len(table) if table.objects else 0, step):
        # Objects mostly repeat, so each distinct one is spelt once. A line is then a few of these pieces.
        pieces = [_nodes(table.subjects.slice(start, step))]
        rows, end = len(pieces[0]), " .\n"
        if table.graphs is not None:
            graphs = table.graphs.slice(start, step)
            pieces.append(pc.if_else(pc.equal(graphs, ""), end, _join(" <", graphs, ">" + end)))
            end = ""
        width = len(pieces) + 1
        codes = np.empty((len(table.objects), rows), np.int32)
        first = rows * len(pieces)
        for column, (kind, values) in enumerate(table.objects):
            encoded = flat(values.slice(start, step)).dictionary_encode()
            codes[column] = encoded.indices.fill_null(-1 - first).to_numpy() + first
            pieces.append(_join(f" <{kind.predicate}> ", *_objects(kind, encoded.dictionary), end))
            first += len(encoded.dictionary)
        filled = codes >= 0
        if len(subjects := np.repeat(np.arange(rows, dtype=np.int32), filled.sum(axis=0))):
            lines = np.stack([subjects, codes.T[filled.T], subjects + rows][:width], axis=1)
            _, offsets, text = pa.concat_arrays(pieces).take(lines.ravel()).buffers()
            line_offsets = np.frombuffer(offsets, np.int32)[: lines.size + 1 : width].copy()
            yield pa.StringArray.from_buffers(len(lines), pa.py_buffer(line_offsets), text)


def joined(lines: pa.Array) -> memoryview:
    """The lines end to end, without a copy."""
    return text_bytes(lines)


def _join(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _nodes(nodes: pa.Array) -> pa.Array:
    iris, blank = _join("<", nodes, ">"), pc.starts_with(nodes, "_:")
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
