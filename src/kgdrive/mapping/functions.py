"""The functions that a YARRRML mapping may call.

They are a fixed subset of the GREL and IDLab function libraries, and each works on whole Arrow columns of text. To
support another, add it to `FUNCTIONS`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

GREL = "http://users.ugent.be/~bjdmeest/function/grel.ttl#"
IDLAB = "https://w3id.org/imec/idlab/function#"
NAMESPACES = (GREL, IDLAB, "http://example.com/idlab/function/")


@dataclass(frozen=True)
class Function:
    """How to call one of the mapping functions.

    Attributes:
        apply: Computes the result column from the arguments, which come in the order of `parameters`.
        parameters: The accepted names of each parameter, separated by spaces.
        constant_count: How many of the last parameters must be fixed text. They are passed as `str`, not as columns.
        passed_through: The positions of the arguments that the function may return unchanged. If the result is an
            IRI, these arguments are treated as IRI templates.
    """

    apply: Callable[..., pa.Array]
    parameters: tuple[str, ...]
    constant_count: int = 0
    passed_through: tuple[int, ...] = ()


def is_true(values: pa.Array) -> pa.Array:
    """Reads a column as booleans. The texts "true" and "1" are true, and all else, null included, is false."""
    if not pa.types.is_boolean(values.type):
        values = pc.is_in(pc.utf8_lower(values.cast(pa.string())), pa.array(["true", "1"]))
    return values.fill_null(False)


def _if_else(test: pa.Array, if_true: pa.Array, if_false: pa.Array | None = None) -> pa.Array:
    return pc.if_else(is_true(test), if_true, if_false)


_PAIR = ("valueParameter str1", "valueParameter2 str2")
_TEXT = "valueParameter valueParam"

FUNCTIONS = {
    "equal": Function(pc.equal, _PAIR),
    "notEqual": Function(pc.not_equal, _PAIR),
    "isNull": Function(pc.is_null, ("str",)),
    "trueCondition": Function(_if_else, ("strBoolean", "str"), passed_through=(1,)),
    "boolean_not": Function(lambda test: pc.invert(is_true(test)), ("bool_b",)),
    "controls_if": Function(_if_else, ("bool_b", "any_true", "any_false"), passed_through=(1, 2)),
    "toUpperCase": Function(pc.utf8_upper, (_TEXT,)),
    "toLowerCase": Function(pc.utf8_lower, (_TEXT,)),
    "string_trim": Function(pc.utf8_trim_whitespace, (_TEXT,)),
    "string_contains": Function(pc.match_substring, (_TEXT, "string_sub"), constant_count=1),
    "string_startsWith": Function(pc.starts_with, (_TEXT, "string_sub"), constant_count=1),
    "string_endsWith": Function(pc.ends_with, (_TEXT, "string_sub"), constant_count=1),
    "string_replace": Function(
        lambda text, find, new: pc.replace_substring(text, find, new) if find else text,
        (_TEXT, "p_string_find", "p_string_replace"),
        constant_count=2,
    ),
}
