"""What drives mean by their raw values and model names."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import keep_where

# Attribute: (values of this many bits or more are packed, bits that hold the value). The widths are smartctl's.
# A sector count can truly pass 16 bits, so 5 and 196 count as packed only when their third word is in use.
_LOW_BITS = {
    3: (16, 16),
    5: (32, 16),
    9: (24, 24),
    188: (16, 16),
    190: (8, 8),
    194: (8, 8),
    196: (32, 16),
    240: (24, 24),
}
# Seagate counts operations in the low 32 bits of its error rates, and errors above them.
_SEAGATE_RATES = (1, 7, 195)
_SEAGATE = r"^(OOS|ST)\d"

_VENDORS = {r"WD\d|WU[HS]\d": "WDC", r"H[MU][HS]\d": "HGST", r"(MG|MD|MQ|DT)\d\d[A-Z]": "TOSHIBA"}


def unpack(attribute: int, raw: pa.Array, rounded: pa.Array, models: pa.Array) -> tuple[pa.Array, pa.Array]:
    """(the decoded values, the reported numbers where they differ). A rounded number has no real low bits."""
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


def model_name(reported: str) -> str:
    """One spelling for a model that is reported both with and without its maker."""
    words = unicodedata.normalize("NFC", reported).replace("\0", " ").split()
    name = re.sub(r"^Seagate (?=ST\d)", "", " ".join(words), flags=re.IGNORECASE)
    return next((f"{vendor} {name}" for part, vendor in _VENDORS.items() if re.match(part, name)), name)
