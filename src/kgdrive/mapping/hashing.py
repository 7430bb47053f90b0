"""Hashes a column of text, for `spill` and `join_index`. Arrow has no hash function."""

import zlib

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_SHORT_BYTES = 128  # Longer strings are rare, and are hashed one at a time.


def text_hashes(text: pa.Array) -> NDArray[np.uint64]:
    """Hashes each string, eight bytes at a time from its end.

    `word_before[i]` is the eight bytes before offset i, as one number. Where they reach back into the previous string,
    those `foreign_bits` are shifted out.
    """
    hashes = np.zeros(len(text), np.uint64)
    if not len(text):
        return hashes
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    padded = np.concatenate([np.zeros(8, np.uint8), np.frombuffer(data, np.uint8)])
    word_before = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    lengths = np.diff(bounds)
    for back in range(0, min(int(lengths.max()), _SHORT_BYTES), 8):
        foreign_bits = (8 * np.clip(8 + back - lengths, 0, 7)).astype(np.uint64)
        word = word_before[np.maximum(bounds[1:] - back, 0)] >> foreign_bits
        mixed = (hashes ^ (hashes >> 29) ^ word) * 0x9E3779B97F4A7C15
        hashes = np.where(lengths > back, mixed, hashes)
    if len(long := np.flatnonzero(lengths > _SHORT_BYTES)):
        hashes[long] ^= np.array(
            [zlib.crc32(value) for value in text.take(long).cast(pa.binary()).to_pylist()], np.uint64
        )
    return (hashes ^ (hashes >> 32)) * 0x9E3779B97F4A7C15
