"""Writes triple tables as N-Quads text, for `map`, for exports and for loading the SPARQL store.

A triple in the default graph has no fourth term, so a table without named graphs gives valid N-Triples.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive.mapping.literals import STRING, lexical
from kgdrive.mapping.tables import Property, TripleTable

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
_CELLS_AT_ONCE = 200_000


def quad_lines(table: TripleTable) -> Iterator[pa.Array]:
    """Yields a table's triples as arrays of N-Quads lines, each line with its line break.

    Building every line on its own would be slow. So each subject, each graph and each distinct predicate with its
    object is formatted once, as a fragment, and a single `take` puts the fragments in the order of the output.
    """
    if not table.objects:
        return
    step = _CELLS_AT_ONCE // (len(table.objects) + 1) + 1
    for start in range(0, len(table), step):
        fragments = [_nodes(table.subjects.slice(start, step))]
        rows = len(fragments[0])
        ending = " .\n"
        if table.graphs is not None:
            graphs = table.graphs.slice(start, step)
            fragments.append(pc.if_else(pc.equal(graphs, ""), ending, _concat(" ", _nodes(graphs), ending)))
            ending = ""
        per_line = len(fragments) + 1
        # For each cell, the numbers of the fragments that make its line: its subject, its object, and any graph.
        cells = np.empty((rows, len(table.objects), per_line), np.int32)
        cells[:, :, 0] = np.arange(rows, dtype=np.int32)[:, None]
        cells[:, :, 2:] = np.arange(rows, 2 * rows, dtype=np.int32)[:, None, None]
        fragment_count = rows * len(fragments)
        for column, (prop, values) in enumerate(table.objects):
            encoded = flat(values.slice(start, step)).dictionary_encode()
            cells[:, column, 1] = encoded.indices.fill_null(-1 - fragment_count).to_numpy() + fragment_count
            fragments.append(_concat(f" <{prop.predicate}> ", *_object_parts(prop, encoded.dictionary), ending))
            fragment_count += len(encoded.dictionary)
        lines = cells.reshape(-1, per_line)
        if len(lines := lines.compress(lines[:, 1] >= 0, axis=0)):  # A null cell has the object -1.
            _, offsets, text = pc.take(pa.concat_arrays(fragments), lines.ravel(), boundscheck=False).buffers()
            # A line's fragments lie side by side in the buffer, so dropping the offsets between them joins them.
            line_offsets = np.frombuffer(offsets, np.int32)[: lines.size + 1 : per_line].copy()
            yield pa.StringArray.from_buffers(len(lines), pa.py_buffer(line_offsets), text)


def _concat(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _nodes(nodes: pa.Array) -> pa.Array:
    """Puts IRIs in angle brackets, and leaves blank nodes as they are."""
    iris, blank = _concat("<", nodes, ">"), pc.starts_with(nodes, "_:")
    return pc.if_else(blank, nodes, iris) if blank.true_count else iris


def _object_parts(prop: Property, values: pa.Array) -> tuple[str | pa.Array, ...]:
    """Returns the texts and columns that, when concatenated, spell each value as an N-Quads object."""
    if prop.datatype is None:
        return (_nodes(values),)
    text = lexical(values)
    if pa.types.is_string(values.type):
        for plain, escaped in _ESCAPES.items():
            text = pc.replace_substring(text, plain, escaped)
    if prop.language:
        return '"', text, f'"@{prop.language}'
    return '"', text, '"' if prop.datatype == STRING else f'"^^<{prop.datatype}>'
