"""The table of the functions that a mapping may call. To support another, write its kernel and add a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive.mapping.functions import dates, lists, numbers, text
from kgdrive.mapping.functions.lookup import lookup
from kgdrive.mapping.prefixes import GREL, IDLAB

NAMESPACES = (GREL, IDLAB, "http://example.com/idlab/function/")
RANDOM = "random"


@dataclass(frozen=True)
class Parameter:
    """A parameter of a mapping function.

    Attributes:
        names: Its accepted names, separated by spaces, with the standard name first.
        takes: What the kernel gets. A "column" is an Arrow array of text. A "list" is an array with a list of texts
            for each row, and a mapping may give such a parameter several times. An "option" is one `str`, so the
            kernel runs once for each distinct value. A "file" is a `Path`, which the mapping gives as fixed text.
        optional: Whether a call may leave it out.
        result_if: For a value that the function returns unchanged, whether it does so where the first argument is
            true or where it is false. None for any other parameter.
    """

    names: str
    takes: Literal["column", "list", "option", "file"] = "column"
    optional: bool = False
    result_if: bool | None = None

    @property
    def name(self) -> str:
        return self.names.split()[0]


@dataclass(frozen=True)
class Function:
    """A mapping function.

    Attributes:
        apply: The kernel, which computes the result column. It gets the arguments in the order of `parameters`.
        parameters: What it takes. An optional one that a call leaves out is passed as None, unless it comes last.
        returns_list: Whether each row's result is a list. Where one value is needed, each item gives a term.
    """

    apply: Callable[..., pa.Array]
    parameters: tuple[Parameter, ...]
    returns_list: bool = False


def _options(*names: str) -> tuple[Parameter, ...]:
    return tuple(Parameter(each, "option") for each in names)


_VALUE = (Parameter("valueParameter valueParam"),)
_STR = (Parameter("str"),)
_PAIR = (Parameter("valueParameter valueParam str1"), Parameter("valueParameter2 valueParam2 str2"))
_SEARCH = (*_VALUE, *_options("string_sub param_string_sub"))
_REPLACE = (*_VALUE, *_options("p_string_find param_find", "p_string_replace param_replace"))
_SEPARATOR = "p_string_sep param_string_sep"
_FROM = Parameter("param_int_i_from p_int_i_from", "option")
_TO = Parameter("param_int_i_opt_to p_int_i_opt_to", "option", optional=True)
_ARRAY = (Parameter("p_array_a param_a", "list"),)
_TEST = Parameter("bool_b param_b")
_TESTS = (Parameter("param_rep_b bool_array_b", "list"),)
_NUMBER = (Parameter("p_dec_n param_dec_n"),)
_DATE = (Parameter("strDate"), *_options("pattern"))
_LOOKUP = (*_STR, Parameter("inputFile", "file"), *_options("fromColumn", "toColumn"))

FUNCTIONS = {
    # Conditions
    "equal": Function(text.equal, _PAIR),
    "notEqual": Function(lambda first, second: pc.invert(text.equal(first, second)), _PAIR),
    "isNull": Function(pc.is_null, _STR),
    "inRange": Function(
        numbers.in_range, (Parameter("p_test"), Parameter("p_from", optional=True), Parameter("p_to", optional=True))
    ),
    "boolean_not": Function(lambda test: pc.invert(text.is_true(test)), (_TEST,)),
    "boolean_and": Function(lists.all_true, _TESTS),
    "boolean_or": Function(lists.any_true, _TESTS),
    "boolean_xor": Function(lists.one_true, _TESTS),
    "trueCondition": Function(text.if_else, (Parameter("strBoolean"), Parameter("str", result_if=True))),
    "controls_if": Function(
        text.if_else,
        (
            _TEST,
            Parameter("any_true param_true", result_if=True),
            Parameter("any_false param_false", optional=True, result_if=False),
        ),
    ),
    "decide": Function(
        lambda value, expected, result: text.if_else(text.equal(value, expected), result),
        (*_STR, Parameter("expectedStr"), Parameter("result")),
    ),
    "string_contains": Function(text.contains, _SEARCH),
    "string_startsWith": Function(pc.starts_with, _SEARCH),
    "string_endsWith": Function(pc.ends_with, _SEARCH),
    "stringContainsOtherString": Function(
        lambda value, item, delimiter: lists.has_item(lists.split(value, delimiter), item),
        (*_STR, Parameter("otherStr"), *_options("delimiter")),
    ),
    "listContainsElement": Function(lists.has_item, (Parameter("list", "list"), *_STR)),
    # Text
    "toUpperCase": Function(text.upper_case, _VALUE),
    "toLowerCase": Function(text.lower_case, _VALUE),
    "string_toTitlecase": Function(text.title_case, _VALUE),
    "string_trim": Function(pc.utf8_trim_whitespace, _VALUE),
    "string_chomp": Function(text.chomp, (*_VALUE, *_options(_SEPARATOR))),
    "string_length": Function(lambda value: pc.utf8_length(value).cast(pa.int64()), _VALUE),
    "string_substring": Function(text.substring, (*_VALUE, _FROM, _TO)),
    "string_indexOf": Function(text.index_of, _SEARCH),
    "string_lastIndexOf": Function(text.last_index_of, _SEARCH),
    "string_replace": Function(text.replace, _REPLACE),
    "string_replaceChars": Function(text.replace_characters, _REPLACE),
    "string_toString": Function(lambda value: value, (Parameter("p_any_e param_any_e"),)),
    "string_md5": Function(partial(text.digest, "md5"), _VALUE),
    "string_sha1": Function(partial(text.digest, "sha1"), _VALUE),
    "escape": Function(text.escape, (*_VALUE, *_options("modeParameter modeParam"))),
    "concat": Function(text.concat, (*_STR, Parameter("otherStr"), Parameter("delimiter separator", optional=True))),
    "slugify": Function(text.slugify, _STR),
    RANDOM: Function(text.uuids, ()),  # Its kernel gets a text that tells each record and each call from all others.
    # Lists
    "string_split": Function(lists.split, (*_VALUE, *_options(_SEPARATOR)), returns_list=True),
    "string_match": Function(lists.match, (*_VALUE, *_options("p_string_regex param_regex")), returns_list=True),
    "array_join": Function(lists.join, (*_ARRAY, Parameter(_SEPARATOR, optional=True))),
    "array_length": Function(lists.length, _ARRAY),
    "array_get": Function(lists.item_at, (*_ARRAY, _FROM)),
    "array_slice": Function(lists.sliced, (*_ARRAY, _FROM, _TO), returns_list=True),
    "array_reverse": Function(partial(lists.rearranged, lambda items: items[::-1]), _ARRAY, returns_list=True),
    "array_sort": Function(partial(lists.rearranged, sorted), _ARRAY, returns_list=True),
    "array_uniques": Function(
        partial(lists.rearranged, lambda items: list(dict.fromkeys(items))), _ARRAY, returns_list=True
    ),
    # Numbers and dates
    "math_floor": Function(partial(numbers.rounded, "floor"), _NUMBER),
    "math_ceil": Function(partial(numbers.rounded, "ceil"), _NUMBER),
    "math_round": Function(partial(numbers.rounded, "round"), _NUMBER),
    "normalizeDate": Function(partial(dates.normalized, False), _DATE),
    "normalizeDateTime": Function(partial(dates.normalized, True), _DATE),
    "normalizeDateWithLang": Function(partial(dates.normalized, False), (*_DATE, *_options("lang"))),
    "normalizeDateTimeWithLang": Function(partial(dates.normalized, True), (*_DATE, *_options("lang"))),
    "date_toDate": Function(dates.to_date, (*_VALUE, *_options("p_string_pattern param_string_pattern"))),
    "date_datePart": Function(
        dates.part, (Parameter("p_date_d param_date_d"), *_options("p_string_unit param_string_unit"))
    ),
    "date_diff": Function(
        dates.difference,
        (
            Parameter("p_datetime_d param_datetime_d"),
            Parameter("p_datetime_d2 param_datetime_d2"),
            *_options("p_string_timeunit param_string_timeunit"),
        ),
    ),
    # Lookups
    "lookup": Function(lookup, _LOOKUP),
    "lookupWithDelimiter": Function(lookup, (*_LOOKUP, *_options("delimiter"))),
}
# The functions that `own.register_function` has added.
REGISTERED: dict[str, Function] = {}


def function_name(iri: str) -> str:
    """Returns a function's name in the tables: its IRI, without the namespace if that is GREL's or IDLab's."""
    return next((iri.removeprefix(space) for space in NAMESPACES if iri.startswith(space)), iri)
