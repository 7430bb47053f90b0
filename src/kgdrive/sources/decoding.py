"""Normalises what drives report, so that tables and smartctl's output give the same values.

A raw SMART value has 48 bits, and some drives pack several numbers into them, such as the current, lowest and highest
temperature. `unpack` takes out the number that the attribute is named for. `model_name` gives a model one spelling.
"""

import re
import unicodedata
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import keep_where

# For each attribute (n, bits): a raw value of 2**n or more is packed, and its lowest `bits` hold the number, as in
# smartctl. A real sector count can exceed 16 bits, so attributes 5 and 196 are packed only from 2**32.
_LOW_BITS = {
    3: (16, 16),
    5: (32, 16),
    9: (24, 24),
    22: (8, 8),
    188: (16, 16),
    190: (8, 8),
    194: (8, 8),
    196: (32, 16),
    240: (24, 24),
}
# Seagate counts operations in the low 32 bits of its error rates, and errors above them.
_SEAGATE_RATES = (1, 7, 195)
_SEAGATE = r"^(OOS|ST)\d"

# The vendor's name to put before a part number that is reported without it.
_VENDORS = {r"WD\d|WU[HS]\d": "WDC", r"H[MU][HS]\d": "HGST", r"(MG|MD|MQ|DT)\d\d[A-Z]": "TOSHIBA"}


def unpack(attribute: int, raw: pa.Array, rounded: pa.Array, models: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Decodes a column of one attribute's raw values.

    Args:
        attribute: The SMART attribute's number.
        raw: The values as they were reported.
        rounded: True where a spreadsheet has rounded the value. Its low bits are lost, so they are not extracted.
        models: Each row's drive model.

    Returns:
        The decoded values, and the reported values where they were packed (null elsewhere).
    """
    if attribute in _LOW_BITS:
        threshold, bits = _LOW_BITS[attribute]
        packed = pc.and_(pc.greater_equal(raw, 1 << threshold), pc.invert(rounded))
        decoded = pc.bit_wise_and(raw, (1 << bits) - 1)
    elif attribute in _SEAGATE_RATES:
        packed = pc.and_(pc.greater(raw, 0), pc.match_substring_regex(models, _SEAGATE).fill_null(False))
        decoded = pc.shift_right(raw, 32)
    else:
        return raw, pa.nulls(len(raw), pa.int64())
    return pc.if_else(packed, decoded, raw), keep_where(packed, raw)


@lru_cache(maxsize=4096)
def model_name(reported: str) -> str:
    """Returns one spelling for a model that is reported both with and without its manufacturer's name."""
    words = unicodedata.normalize("NFC", reported).replace("\0", " ").split()
    name = re.sub(r"^Seagate (?=ST\d)", "", " ".join(words), flags=re.IGNORECASE)
    return next((f"{vendor} {name}" for part, vendor in _VENDORS.items() if re.match(part, name)), name)
