"""The functions that a mapping may call: a fixed set from GREL and IDLab, each on whole columns of text."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import keep_where

GREL = "http://users.ugent.be/~bjdmeest/function/grel.ttl#"
IDLAB = "https://w3id.org/imec/idlab/function#"
NAMESPACES = (GREL, IDLAB, "http://example.com/idlab/function/")


@dataclass(frozen=True)
class Function:
    apply: Callable[..., pa.Array]
    parameters: tuple[str, ...]  # each lists one parameter's spellings
    constants: int = 0  # this many of the last parameters are passed as `str`, and must be constants
    results: tuple[int, ...] = ()  # the parameters that it hands on unchanged, so that they may be IRI templates


def is_true(values: pa.Array) -> pa.Array:
    if not pa.types.is_boolean(values.type):
        values = pc.is_in(pc.utf8_lower(values.cast(pa.string())), pa.array(["true", "1"]))
    return values.fill_null(False)


_PAIR = ("valueParameter str1", "valueParameter2 str2")
_TEXT = "valueParameter valueParam"

FUNCTIONS = {
    "equal": Function(pc.equal, _PAIR),
    "notEqual": Function(pc.not_equal, _PAIR),
    "isNull": Function(pc.is_null, ("str",)),
    "trueCondition": Function(lambda test, text: keep_where(is_true(test), text), ("strBoolean", "str"), results=(1,)),
    "boolean_not": Function(lambda test: pc.invert(is_true(test)), ("bool_b",)),
    "controls_if": Function(
        lambda test, a, b: pc.if_else(is_true(test), a, b), ("bool_b", "any_true", "any_false"), results=(1, 2)
    ),
    "toUpperCase": Function(pc.utf8_upper, (_TEXT,)),
    "toLowerCase": Function(pc.utf8_lower, (_TEXT,)),
    "string_trim": Function(pc.utf8_trim_whitespace, (_TEXT,)),
    "string_contains": Function(pc.match_substring, (_TEXT, "string_sub"), constants=1),
    "string_startsWith": Function(pc.starts_with, (_TEXT, "string_sub"), constants=1),
    "string_endsWith": Function(pc.ends_with, (_TEXT, "string_sub"), constants=1),
    "string_replace": Function(
        lambda text, find, new: pc.replace_substring(text, find, new) if find else text,
        (_TEXT, "p_string_find", "p_string_replace"),
        constants=2,
    ),
}
