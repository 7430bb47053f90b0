"""Evaluates a mapping's expressions and terms over a table of rows, one whole column at a time.

Each function returns an Arrow array with a value for every row, and null where a row gives no term. `engine` combines
these arrays into triples.
"""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from string import ascii_letters
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from kgdrive._common.columns import DIGITS, flat, holds_only, keep_where, map_distinct, without_empty
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.mapping.functions import FUNCTIONS, is_true
from kgdrive.mapping.literals import lexical
from kgdrive.mapping.parse_terms import is_absolute
from kgdrive.mapping.rules import Expression, FunctionCall, Reference, Template, Term, references_in

log = logging.getLogger(__name__)

# A value in an IRI template is percent-encoded, except for the characters that RFC 3987 calls `iunreserved`.
_PLANES = "".join(f"{chr(plane << 16)}-{chr((plane << 16) + 0xFFFD)}" for plane in range(1, 14))
_UNSAFE_IN_IRI = re.compile(f"[^A-Za-z0-9._~\\-\u00a0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef{_PLANES}]")
_SAFE_IN_IRI = ascii_letters.encode() + DIGITS + b"._~-"
_UNSAFE_IN_LABEL = re.compile("[^A-Za-z0-9]")


@dataclass(frozen=True)
class Rows:
    """Some or all of a source's rows.

    Attributes:
        table: The columns, under the names that the mapping uses. A column of text from JSON or SQL may come with
            another, named with `TYPE_SUFFIX`, that names the XSD datatype of each value.
        locate: Takes a row's index in `table`, and returns its file and line for an error message.
        numbers: Each row's record number in the whole source. None means that it is the row's index in `table`.
    """

    table: pa.Table
    locate: Callable[[int], str]
    numbers: pa.Array | None = None

    def __len__(self) -> int:
        return self.table.num_rows


@contextmanager
def located(rows: Rows, term: Term) -> Iterator[None]:
    """Turns a `CellError` into a message that names the row, the column and the line of the mapping that read it."""
    try:
        yield
    except CellError as error:
        columns = "".join(f", column {reference.column!r}" for reference in references_in(term.value))
        raise KgdriveError(f"{rows.locate(error.row)}{columns}: {error} (Mapped by {term.place}.)") from None


def evaluate(expression: Expression, rows: Rows, escape: Callable[[pa.Array], pa.Array] | None = None) -> pa.Array:
    """Returns an expression's value on each row, with null for empty text and NaN.

    `escape` is applied to the values that are inserted into a template.
    """
    if isinstance(expression, Reference):
        values = flat(rows.table[expression.column])
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return without_empty(values.cast(pa.string()))
        return keep_where(pc.invert(pc.is_nan(values)), values) if pa.types.is_floating(values.type) else values
    if isinstance(expression, FunctionCall):
        function = FUNCTIONS[expression.function]
        first_fixed = len(expression.arguments) - function.constant_count
        columns = [
            lexical(evaluate(argument, rows, escape if position in function.passed_through else None))
            for position, argument in enumerate(expression.arguments[:first_fixed])
        ]
        fixed = [text.constant for text in expression.arguments[first_fixed:] if isinstance(text, Template)]
        return function.apply(*columns, *fixed)
    if expression.constant is not None:
        return pa.repeat(expression.constant, len(rows))
    parts = [part if isinstance(part, str) else lexical(evaluate(part, rows)) for part in expression.parts]
    if escape:
        parts = [part if isinstance(part, str) else escape(part) for part in parts]
    return pc.binary_join_element_wise(*parts, "")


def rows_where(conditions: Sequence[FunctionCall], rows: Rows, wanted: pa.Array) -> pa.Array:
    """Narrows the mask `wanted` to the rows on which every condition is true."""
    return reduce(pc.and_, (is_true(evaluate(condition, rows)) for condition in conditions), wanted)


def term_values(term: Term, rows: Rows, base: str | None, wanted: pa.Array) -> pa.Array:
    """Returns a term's value on each row: an IRI, a blank node written `_:label`, or a literal before it is typed.

    Rows outside the mask `wanted` are null, and their values are not checked.
    """
    values = evaluate(term.value, rows, _percent_encoded if term.kind == "iri" else None)
    values = keep_where(rows_where(term.conditions, rows, wanted), values)
    if term.kind == "blank":
        labels = _substitute(lexical(values), _UNSAFE_IN_LABEL, lambda found: f"_{ord(found[0]):x}_")
        return pc.binary_join_element_wise("_:b", labels, "")
    if term.kind == "iri" and not isinstance(term.value, Template):
        return _iris_from_data(lexical(values), term, rows, base)
    return values


def _percent_encoded(text: pa.Array) -> pa.Array:
    if holds_only(text, _SAFE_IN_IRI):
        return text
    return _substitute(text, _UNSAFE_IN_IRI, lambda found: quote(found[0], safe=""))


def _substitute(text: pa.Array, unsafe: re.Pattern[str], escape: Callable[[re.Match[str]], str]) -> pa.Array:
    """Escapes each match of `unsafe`. Arrow finds the values that have one, so that only those go through Python."""
    suspect = pc.match_substring_regex(text, unsafe.pattern).fill_null(False)
    if not suspect.true_count:
        return text
    escaped = map_distinct(text.filter(suspect), lambda value: unsafe.sub(escape, value), pa.string())
    return pc.replace_with_mask(text, suspect, escaped)


def _iris_from_data(text: pa.Array, term: Term, rows: Rows, base: str | None) -> pa.Array:
    """Checks IRIs that come whole from a column or a function. Invalid ones are left out, as RML specifies."""

    def resolve(value: str) -> str | None:
        if not is_absolute(value):
            if base is None:
                raise ValueError(f"{value!r} is not a full IRI. Use a template, or add a `base`.")
            value = base + value
        try:
            return NamedNode(value).value
        except ValueError:
            return None

    with located(rows, term):
        iris = map_distinct(text, resolve, pa.string())
    if invalid := iris.null_count - text.null_count:
        first = rows.locate(pc.index(pc.and_(iris.is_null(), text.is_valid()), True).as_py())
        log.warning("%s: left out %d invalid IRIs, the first at %s.", term.place, invalid, first)
    return iris
