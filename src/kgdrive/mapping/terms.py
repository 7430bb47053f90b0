"""Evaluates a mapping's expressions and terms over a table of rows, one whole column at a time.

Each function returns an Arrow array with a value for every row, and null where a row gives no term. `engine` combines
these arrays into triples.
"""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from string import ascii_letters
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from kgdrive._common.columns import DIGITS, flat, holds_only, keep_where, map_distinct, without_empty
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.formats.records import LIST_SUFFIX
from kgdrive.mapping.build import gives_valid_iris
from kgdrive.mapping.functions.apply import apply_call
from kgdrive.mapping.functions.text import is_true
from kgdrive.mapping.literals import lexical
from kgdrive.mapping.names import is_absolute
from kgdrive.mapping.term_rules import Expression, FunctionCall, Reference, Term, constant_of, references_in

log = logging.getLogger(__name__)

# A value in an IRI template is percent-encoded, except for the characters that RFC 3987 calls `iunreserved`.
_PLANES = "".join(f"{chr(plane << 16)}-{chr((plane << 16) + 0xFFFD)}" for plane in range(1, 14))
_UNSAFE_IN_IRI = re.compile(f"[^A-Za-z0-9._~\\-\u00a0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef{_PLANES}]")
_UNSAFE = {"iri": _UNSAFE_IN_IRI, "uri": re.compile("[^A-Za-z0-9._~-]")}
_SAFE_IN_IRI = ascii_letters.encode() + DIGITS + b"._~-"
_UNSAFE_IN_LABEL = re.compile("[^A-Za-z0-9]")


@dataclass(frozen=True)
class Rows:
    """Some or all of a source's rows.

    Attributes:
        table: The columns, under the names that the mapping uses. A column of text from JSON or SQL may come with
            another, named with `TYPE_SUFFIX`, that names the XSD datatype of each value. See also `typed_column`.
        locate: Takes a row's index in `table`, and returns its file and line for an error message.
        numbers: Each row's record number in the whole source. None means that it is the row's index in `table`.
        origin: Tells this source from the mapping's others. The engine sets it.
        items: For each call that returns lists, the item that each row stands for. See `list_items`.
        since: Each row's day, which its triples get as `TripleTable.since`, or None.
    """

    table: pa.Table
    locate: Callable[[int], str]
    numbers: pa.Array | None = None
    origin: int = 0
    items: dict[FunctionCall, pa.Array] = field(default_factory=dict)
    since: pa.Array | None = None

    def __len__(self) -> int:
        return self.table.num_rows

    def labels(self, stem: str) -> pa.Array:
        """Returns a text for each row that begins with `stem`, and that only the rows of one record share."""
        numbers = pa.array(np.arange(len(self))) if self.numbers is None else self.numbers
        return pc.binary_join_element_wise(f"{stem}s{self.origin}n", lexical(numbers), "")

    def take(self, indices: pa.Array) -> "Rows":
        return replace(
            self,
            table=self.table.take(indices) if self.table.num_columns else pa.table({"": indices}),
            locate=lambda row: self.locate(indices[row].as_py()),
            numbers=indices if self.numbers is None else self.numbers.take(indices),
            items={call: values.take(indices) for call, values in self.items.items()},
            since=None if self.since is None else self.since.take(indices),
        )


def typed_column(column: str, datatype: str) -> str:
    """Returns the name of the copy of a column that literals of `datatype` read, if the rows have such a copy."""
    return f"{column}\0{datatype}"


@contextmanager
def located(rows: Rows, item: Term | FunctionCall) -> Iterator[None]:
    """Turns a `CellError` into a message that names the row, the column and the line of the mapping that read it."""
    try:
        yield
    except CellError as error:
        used = references_in(item.value if isinstance(item, Term) else item)
        columns = "".join(f", column {reference.column!r}" for reference in used)
        raise KgdriveError(f"{rows.locate(error.row)}{columns}: {error} (Mapped by {item.place}.)") from None


def evaluate(expression: Expression, rows: Rows, wanted: pa.Array | None = None) -> pa.Array:
    """Returns an expression's value on each row, with null for empty text and NaN.

    A function does not see the values of the rows outside the mask `wanted`, so it cannot fail on them.
    """
    if isinstance(expression, Reference):
        if expression.whole and expression.column + LIST_SUFFIX in rows.table.column_names:
            return flat(rows.table[expression.column + LIST_SUFFIX])
        values = flat(rows.table[expression.column])
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return without_empty(values.cast(pa.string()))
        return keep_where(pc.invert(pc.is_nan(values)), values) if pa.types.is_floating(values.type) else values
    if isinstance(expression, FunctionCall):
        return rows.items[expression] if expression in rows.items else call_result(expression, rows, wanted)
    if expression.constant is not None:
        return pa.repeat(expression.constant, len(rows))
    parts = [part if isinstance(part, str) else lexical(evaluate(part, rows)) for part in expression.parts]
    if expression.encoding:
        parts = [part if isinstance(part, str) else _percent_encoded(part, expression.encoding) for part in parts]
    return pc.binary_join_element_wise(*parts, "")


def call_result(call: FunctionCall, rows: Rows, wanted: pa.Array | None = None) -> pa.Array:
    """Returns what a function gives on each row. Unlike `evaluate`, this leaves a list whole."""

    def argument(value: Expression, mask: pa.Array | None, as_list: bool) -> pa.Array:
        if as_list and isinstance(value, FunctionCall):
            values = call_result(value, rows, mask)
        else:
            values = evaluate(value, rows, mask)
        return values if mask is None else keep_where(mask, values)

    with located(rows, call):
        return apply_call(call, argument, wanted, partial(rows.labels, call.seed))


def rows_where(conditions: Sequence[FunctionCall], rows: Rows, wanted: pa.Array) -> pa.Array:
    """Narrows the mask `wanted` to the rows on which every condition is true."""
    return reduce(lambda mask, condition: pc.and_(mask, is_true(evaluate(condition, rows, mask))), conditions, wanted)


def term_values(term: Term, rows: Rows, wanted: pa.Array) -> pa.Array:
    """Returns a term's value on each row: an IRI, a blank node written `_:label`, or a literal before it is typed.

    Rows outside the mask `wanted` are null, and their values are not checked.
    """
    wanted = rows_where(term.conditions, rows, wanted)
    value = term.value
    if isinstance(value, Reference) and term.datatype and (datatype := constant_of(term.datatype.value)):
        respelled = typed_column(value.column, datatype)
        value = replace(value, column=respelled) if respelled in rows.table.column_names else value
    values = keep_where(wanted, evaluate(value, rows, wanted))
    if term.kind == "blank":
        labels = _substitute(lexical(values), _UNSAFE_IN_LABEL, lambda found: f"_{ord(found[0]):x}_")
        return pc.binary_join_element_wise("_:b", labels, "")
    if term.kind == "iri" and not gives_valid_iris(term.value):
        return _iris_from_data(lexical(values), term, rows)
    return values


def _percent_encoded(text: pa.Array, encoding: str) -> pa.Array:
    if holds_only(text, _SAFE_IN_IRI):
        return text
    return _substitute(text, _UNSAFE[encoding], lambda found: quote(found[0], safe=""))


def _substitute(text: pa.Array, unsafe: re.Pattern[str], escape: Callable[[re.Match[str]], str]) -> pa.Array:
    """Escapes each match of `unsafe`. Arrow finds the values that have one, so that only those go through Python."""
    suspect = pc.match_substring_regex(text, unsafe.pattern).fill_null(False)
    if not suspect.true_count:
        return text
    escaped = map_distinct(text.filter(suspect), lambda value: unsafe.sub(escape, value), pa.string())
    return pc.replace_with_mask(text, suspect, escaped)


def _iris_from_data(text: pa.Array, term: Term, rows: Rows) -> pa.Array:
    """Checks IRIs that the mapping's fixed text does not make valid, and puts the base before relative ones."""

    def resolve(value: str) -> str | None:
        if not is_absolute(value):
            if term.base is None:
                raise ValueError(f"{value!r} is not a full IRI. Use a template, or give a base IRI.")
            value = term.base + value
        try:
            return NamedNode(value).value
        except ValueError as error:
            if term.strict:
                raise ValueError(f"{value!r} is not a valid IRI: {error}. Use a template, which encodes it.") from None
            return None

    with located(rows, term):
        iris = map_distinct(text, resolve, pa.string())
    if invalid := iris.null_count - text.null_count:
        first = rows.locate(pc.index(pc.and_(iris.is_null(), text.is_valid()), True).as_py())
        log.warning("%s: left out %d invalid IRIs, the first at %s.", term.place, invalid, first)
    return iris
