"""The RDF terms of a graph's nodes, held so that millions of them take little memory and PyG keeps them in step."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints, Mask


class Terms(np.ndarray):
    """The RDF term of each node of one type. One index gives a string, and a slice, mask or tensor gives `Terms`.

    PyG selects only tensors and NumPy arrays along with their nodes. So this is an array of positions in a list of
    texts, and the texts are read when they are first needed.
    """

    _texts: Callable[[], pa.Array]

    @classmethod
    def at(cls, positions: Ints, read: Callable[[], pa.Array]) -> "Terms":
        """Returns the terms at `positions` among the texts that `read` returns."""
        terms = positions.view(cls)
        terms._texts = cache(read)
        return terms

    @classmethod
    def of(cls, texts: pa.Array) -> "Terms":
        return cls.at(np.arange(len(texts)), lambda: texts)

    @property
    def array(self) -> pa.Array:
        """The terms as an Arrow array."""
        return self._texts().take(np.asarray(self))

    def tolist(self) -> list[str]:  # type: ignore[override]
        return self.array.to_pylist()

    def __getitem__(self, nodes: Any) -> Any:
        if hasattr(nodes, "cpu"):  # NumPy would take a tensor of one element for a single index.
            nodes = nodes.cpu().numpy()
        found = super().__getitem__(nodes)
        return found if isinstance(found, Terms) else self._texts()[int(found)].as_py()

    def __iter__(self) -> Iterator[str]:  # type: ignore[override]
        return iter(self.tolist())

    def __contains__(self, term: object) -> bool:
        return isinstance(term, str) and bool((self == term).any())

    def __eq__(self, other: Any) -> Mask:  # type: ignore[override]
        texts = other if isinstance(other, str) else pa.array(list(other), pa.large_string())
        return pc.equal(self.array, texts).to_numpy(zero_copy_only=False)

    def __ne__(self, other: Any) -> Mask:  # type: ignore[override]
        return ~(self == other)

    def __repr__(self) -> str:
        shown = [*map(repr, self[:3]), "..."] if len(self) > 3 else map(repr, self)
        return f"Terms([{', '.join(shown)}], length={len(self)})"

    __str__ = __repr__

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Terms):
            self._texts = source._texts

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return Terms.of, (self.array,)


def pack(texts: pa.Array) -> pa.Buffer:
    """Compresses texts in memory. IRIs share long beginnings, so they shrink to a small part of their size."""
    sink, batch = pa.BufferOutputStream(), pa.record_batch([texts], ["text"])
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def unpack(packed: Sequence[pa.Buffer]) -> pa.Array:
    """Returns the texts of several results of `pack`, one after another."""
    parts = [pa.ipc.open_stream(part).read_next_batch()["text"].cast(pa.large_string()) for part in packed]
    return pa.chunked_array(parts, pa.large_string()).combine_chunks()
