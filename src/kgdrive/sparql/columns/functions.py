"""SPARQL's functions and casts as SQL. A function that is neither here nor in `text_functions` is declined."""

from collections.abc import Callable, Mapping
from functools import partial

from pyoxigraph import NamedNode

from kgdrive.mapping.rules import XSD
from kgdrive.sparql.columns.database import Database, decline
from kgdrive.sparql.columns.operators import promoted, truth
from kgdrive.sparql.columns.terms import (
    BOOLEAN,
    DATE,
    DATE_FORM,
    DATE_TIME,
    DECIMAL,
    DECIMAL_FORM,
    DOUBLE,
    DOUBLE_FORM,
    DURATIONS,
    INTEGER,
    NODE,
    NUMBERS,
    ONE,
    STRING,
    TermType,
    Value,
    checked_double,
    constant,
    date_time_from_text,
    decimal_from_text,
    is_bound,
    lexical_form,
    merged,
    only_if,
    same_term,
)

# An IRI of this form is valid, and is not changed by being resolved against a base unless it has a "/.".
_PATH = r"([\w~.!&()*+,;=:@/-]|%[0-9A-Fa-f]{2})*"
_PLAIN_IRI = rf"https?://[\w.-]+(/{_PATH})?(#{_PATH})?"


def _by_type(templates: Mapping[TermType, str], result: TermType | None = None) -> Callable[[Value], Value]:
    """Returns a function of one argument, given its SQL for each type. By default it keeps the argument's type."""

    def apply(value: Value) -> Value:
        return merged(
            (result or kind, templates[kind].replace("@x", value[kind])) for kind in value if kind in templates
        )

    return apply


def _floor(decimal: str) -> str:
    return f"subtract({decimal}, ({decimal} % {ONE} + {ONE}) % {ONE})"


def _rounding(decimal: str, double: str) -> Callable[[Value], Value]:
    return _by_type({INTEGER: "@x", DECIMAL: decimal, DOUBLE: checked_double(double)})


def _parsed(form: str, sql: str) -> str:
    """Returns `sql` for text that has the form of a number, and an error for other text."""
    return f"CASE WHEN regexp_full_match(@x, '{form}') THEN {sql} END"


def _str(value: Value) -> Value:
    return merged(
        (STRING, f"CASE WHEN NOT starts_with({sql}, '_:') THEN {sql} END" if kind == NODE else lexical_form(kind, sql))
        for kind, sql in value.items()
    )


def _type_test(node_test: str, literal_test: Callable[[TermType], bool], value: Value) -> Value:
    return merged(
        (BOOLEAN, node_test.replace("@x", sql))
        if kind == NODE
        else (BOOLEAN, f"CASE WHEN {sql} IS NOT NULL THEN {literal_test(kind)} END")
        for kind, sql in value.items()
    )


def _if(condition: Value, then: Value, otherwise: Value) -> Value:
    test = truth(condition)
    return {
        kind: f"CASE {test} WHEN true THEN {then.get(kind, 'NULL')} WHEN false THEN {otherwise.get(kind, 'NULL')} END"
        for kind in then | otherwise
    }


def coalesce(*values: Value) -> Value:
    """Returns the first of the values that is bound."""
    found: Value = {}
    for value in values:
        if len(found | value) > 1:
            value = only_if(f"NOT {is_bound(found)}", value)
        found = merged([*found.items(), *value.items()])
    return found


def _same_term(left: Value, right: Value) -> Value:
    return only_if(f"{is_bound(left)} AND {is_bound(right)}", {BOOLEAN: f"COALESCE({same_term(left, right)}, false)"})


def describe_literal(database: Database, name: str, value: Value) -> Value:
    """Applies DATATYPE or LANG."""
    pieces: list[tuple[TermType, str]] = []
    for kind, sql in value.items():
        if kind.datatype:
            language = {STRING: database.parameter(kind.language or "", "VARCHAR")}
            answer = language if name == "LANG" else constant(database, NamedNode(kind.datatype))
            pieces += only_if(f"{sql} IS NOT NULL", answer).items()
    return merged(pieces)


def negate(sign: str, value: Value) -> Value:
    """Applies a unary `+` or `-`."""
    exact = dict.fromkeys((INTEGER, DECIMAL, *DURATIONS), "subtract(0, @x)" if sign == "-" else "@x")
    return _by_type(exact | {DOUBLE: checked_double(f"({sign} @x)")})(value)


def _time_part(part: str, *kinds: TermType) -> Callable[[Value], Value]:
    return _by_type(dict.fromkeys(kinds, f"{part}(@x)"), INTEGER)


def _cast_to_date(value: Value) -> Value:
    from_text = f"CASE WHEN NOT regexp_full_match(@x, '{DATE_FORM}') THEN {decline('text cast to a date')} ELSE @x END"
    return _by_type({DATE: "@x", DATE_TIME: "CAST(@x AS DATE)", STRING: f"CAST({from_text} AS DATE)"}, DATE)(value)


_NEVER = "CASE WHEN @x IS NOT NULL THEN false END"
_IRI = (
    f"CASE WHEN NOT regexp_full_match(@x, '{_PLAIN_IRI}') OR contains(@x, '/.') THEN {decline('an unusual IRI')} "
    "ELSE @x END"
)
_HALF_UP = "CASE WHEN @x - trunc(@x) = -0.5 THEN ceil(@x) ELSE round(@x) END"
_TEXT_TO_DOUBLE = (
    f"CASE WHEN regexp_full_match(@x, '{DOUBLE_FORM}') THEN {checked_double('CAST(@x AS DOUBLE)')} "
    f"WHEN regexp_matches(@x, '(?i)inf|nan') THEN {decline('text cast to infinity or NaN')} END"
)

# By rdflib's name for the function, or by the IRI of a cast. In the SQL, `@x` stands for the argument.
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "IF": _if,
    "COALESCE": coalesce,
    "BOUND": lambda value: {BOOLEAN: is_bound(value)},
    "sameTerm": _same_term,
    "STR": _str,
    "IRI": _by_type({NODE: "CASE WHEN NOT starts_with(@x, '_:') THEN @x END", STRING: _IRI}, NODE),
    "isIRI": partial(_type_test, "(NOT starts_with(@x, '_:'))", lambda kind: False),
    "isBLANK": partial(_type_test, "starts_with(@x, '_:')", lambda kind: False),
    "isLITERAL": partial(_type_test, _NEVER, lambda kind: True),
    "isNUMERIC": partial(_type_test, _NEVER, lambda kind: kind in NUMBERS),
    "ABS": _by_type(dict.fromkeys(NUMBERS, "abs(@x)")),
    "FLOOR": _rounding(_floor("@x"), "floor(@x)"),
    "CEIL": _rounding(_floor(f"add(@x, {ONE} - 1)"), "ceil(@x)"),
    "ROUND": _rounding(_floor(f"add(@x, {ONE} // 2)"), _HALF_UP),
    "YEAR": _time_part("year", DATE, DATE_TIME),
    "MONTH": _time_part("month", DATE, DATE_TIME),
    "DAY": _time_part("day", DATE, DATE_TIME),
    "HOURS": _time_part("hour", DATE_TIME),
    "MINUTES": _time_part("minute", DATE_TIME),
    "SECONDS": _by_type({DATE_TIME: promoted("second(@x)", INTEGER, DECIMAL)}, DECIMAL),
    XSD + "string": _str,
    XSD + "date": _cast_to_date,
    XSD + "dateTime": _by_type(
        {DATE_TIME: "@x", DATE: "CAST(@x AS TIMESTAMP)", STRING: date_time_from_text("@x")}, DATE_TIME
    ),
    XSD + "boolean": _by_type(
        {BOOLEAN: "@x", STRING: _parsed("true|false|1|0", "@x IN ('true', '1')")} | dict.fromkeys(NUMBERS, "(@x <> 0)"),
        BOOLEAN,
    ),
    XSD + "integer": _by_type(
        {
            INTEGER: "@x",
            BOOLEAN: "CAST(@x AS BIGINT)",
            DECIMAL: f"CAST(@x // {ONE} AS BIGINT)",
            DOUBLE: f"CAST(CAST(trunc(@x * 1e18) AS HUGEINT) // {ONE} AS BIGINT)",
            STRING: _parsed(r"[+-]?\d+", "CAST(@x AS BIGINT)"),
        },
        INTEGER,
    ),
    XSD + "decimal": _by_type(
        dict.fromkeys((INTEGER, BOOLEAN), promoted("@x", INTEGER, DECIMAL))
        | {
            DECIMAL: "@x",
            DOUBLE: "CAST(trunc(@x * 1e18) AS HUGEINT)",
            STRING: _parsed(DECIMAL_FORM, decimal_from_text("@x")),
        },
        DECIMAL,
    ),
    XSD + "double": _by_type(
        {kind: promoted("@x", kind, DOUBLE) for kind in NUMBERS}
        | {BOOLEAN: "CAST(@x AS DOUBLE)", STRING: _TEXT_TO_DOUBLE},
        DOUBLE,
    ),
}
FUNCTIONS |= {"URI": FUNCTIONS["IRI"], "isURI": FUNCTIONS["isIRI"]}
