"""Represents RDF terms in SQL, with the ranges and the canonical spellings that Oxigraph gives them.

A variable or an expression can have a different type on each row. So a `Value` has one piece of SQL for each type that
it can have. On any row at most one piece is not NULL. If all are NULL, the value is unbound or an error.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from kgdrive.mapping.literals import INTEGERS
from kgdrive.mapping.rules import XSD
from kgdrive.sparql.columns.database import Database, UnsupportedQueryError, decline


class TermType(NamedTuple):
    """A literal's datatype and language. With no datatype, it stands for IRIs and blank nodes (written `_:label`)."""

    datatype: str | None
    language: str | None = None


Value = dict[TermType, str]

NODE = TermType(None)
STRING, BOOLEAN, INTEGER, DECIMAL, DOUBLE, DATE, DATE_TIME, DURATION, DAY_TIME_DURATION = (
    TermType(XSD + name)
    for name in ("string", "boolean", "integer", "decimal", "double", "date", "dateTime", "duration", "dayTimeDuration")
)
NUMBERS = (INTEGER, DECIMAL, DOUBLE)  # In the order in which arithmetic promotes them.
DURATIONS = (DAY_TIME_DURATION, DURATION)  # Both are held as whole seconds, so neither may have months.
ONE = f"CAST({10**18} AS HUGEINT)"  # As in Oxigraph, a decimal is held as a whole number of 10^-18.
DATE_FORM, DATE_TIME_FORM = r"\d{4}-\d\d-\d\d", r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
DECIMAL_FORM = r"[+-]?(\d+\.?\d*|\.\d+)"
DOUBLE_FORM = DECIMAL_FORM + r"([eE][+-]?\d+)?"

_SQL_TYPES = {BOOLEAN: "BOOLEAN", INTEGER: "BIGINT", DECIMAL: "HUGEINT", DOUBLE: "DOUBLE", DATE: "DATE"}
_SQL_TYPES |= {DATE_TIME: "TIMESTAMP", DURATION: "BIGINT", DAY_TIME_DURATION: "BIGINT"}
# Oxigraph knows the values of these datatypes, and this package does not.
_UNHANDLED = {XSD + name for name in ("float", "time", "dateTimeStamp", "yearMonthDuration")}
_UNHANDLED |= {XSD + name for name in ("gYear", "gYearMonth", "gMonth", "gMonthDay", "gDay")}
_DURATION_FORM = r"(-?)P(?=.)(?:(\d{1,9})D)?(?:T(?=.)(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?)?"


def sql_type(kind: TermType) -> str:
    return _SQL_TYPES.get(kind, "VARCHAR")


def is_text(kind: TermType) -> bool:
    """Returns whether a type is a string, with or without a language."""
    return kind == STRING or kind.language is not None


def merged(pieces: Iterable[tuple[TermType, str]]) -> Value:
    """Returns the value made of some pieces, of which at most one is not NULL on any row."""
    by_type = defaultdict(list)
    for kind, sql in pieces:
        by_type[kind].append(sql)
    return {kind: sqls[0] if len(sqls) == 1 else f"COALESCE({', '.join(sqls)})" for kind, sqls in by_type.items()}


def is_bound(value: Value) -> str:
    return f"({' OR '.join(f'{sql} IS NOT NULL' for sql in value.values()) or 'false'})"


def only_if(condition: str, value: Value) -> Value:
    return {kind: f"CASE WHEN {condition} THEN {sql} END" for kind, sql in value.items()}


def same_term(left: Value, right: Value) -> str:
    """Returns a condition that is true only if both values are bound to one term. DuckDB can hash-join on it."""
    common = [kind for kind in left if kind in right]
    if len(common) == 1:
        return f"({left[common[0]]} = {right[common[0]]})"
    tests = [f"({left[kind]} IS NOT DISTINCT FROM {right[kind]})" for kind in common]
    return f"({' AND '.join([*tests, is_bound({kind: left[kind] for kind in common})])})"


def parse_constant(term: Literal | NamedNode) -> tuple[TermType, object]:
    """Returns a term's type, and its value as DuckDB takes it."""
    if isinstance(term, NamedNode):
        return NODE, term.value
    kind, text = term_type(term.datatype.value, term.language), term.value
    if kind not in _SQL_TYPES and not term.direction:
        return kind, text
    with suppress(ValueError):
        if kind == BOOLEAN and text in ("true", "1", "false", "0"):
            return kind, text in ("true", "1")
        if kind == INTEGER and re.fullmatch(r"[+-]?\d+", text, re.ASCII) and abs(int(text)) < 2**63:
            return kind, int(text)
        if kind == DECIMAL and re.fullmatch(r"(?=.*\d)[+-]?\d{0,20}(\.\d{0,18})?", text, re.ASCII):
            whole, _, fraction = text.partition(".")
            return kind, whole + fraction.ljust(18, "0")
        if kind == DOUBLE and re.fullmatch(DOUBLE_FORM, text, re.ASCII) and repr(float(text)) != "-0.0":
            return kind, float(text)
        if kind == DATE and re.fullmatch(DATE_FORM, text):
            return kind, date.fromisoformat(text)
        if kind == DATE_TIME and re.fullmatch(DATE_TIME_FORM, text):
            return kind, datetime.fromisoformat(text)
        if kind in DURATIONS and (found := re.fullmatch(_DURATION_FORM, text, re.ASCII)):
            days, hours, minutes, seconds = map(int, found.groups("0")[1:])
            return kind, (-1 if found[1] else 1) * (((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    raise UnsupportedQueryError(f"the literal {term}")


def constant(database: Database, term: Literal | NamedNode) -> Value:
    kind, value = parse_constant(term)
    return {kind: database.parameter(value, sql_type(kind))}


def term_type(datatype: str | None, language: str | None) -> TermType:
    """Returns the type that Oxigraph gives a term. It takes xsd:int and its like for xsd:integer."""
    if datatype in _UNHANDLED:
        raise UnsupportedQueryError(f"values of the datatype xsd:{datatype.removeprefix(XSD)}")
    return INTEGER if datatype in INTEGERS else TermType(datatype, language)


def stored_value(datatype: str | None, language: str | None, column: str) -> Value:
    """Returns the value of a triple table's column, which holds decimals and times as text."""
    kind = term_type(datatype, language)
    if kind in DURATIONS:
        raise UnsupportedQueryError("stored durations")
    convert = {DOUBLE: checked_double, DECIMAL: decimal_from_text, DATE_TIME: date_time_from_text}.get(kind, str)
    return {kind: convert(column)}


def checked_double(sql: str) -> str:
    """Declines the two floating-point values that SQL and SPARQL compare differently."""
    declined = decline("NaN or a negative zero")
    return f"CASE WHEN isnan({sql}) OR ({sql} = 0 AND signbit({sql})) THEN {declined} ELSE {sql} END"


def decimal_from_text(sql: str) -> str:
    digits = f"split_part({sql}, '.', 1) || rpad(split_part({sql}, '.', 2), 18, '0')"
    declined = decline("a decimal with more than 18 places")
    return f"CASE WHEN length(split_part({sql}, '.', 2)) > 18 THEN {declined} ELSE CAST({digits} AS HUGEINT) END"


def date_time_from_text(sql: str) -> str:
    declined = decline("a time with a time zone or a fraction of a second")
    return (
        f"CASE WHEN NOT regexp_full_match({sql}, '{DATE_TIME_FORM}') THEN {declined} ELSE CAST({sql} AS TIMESTAMP) END"
    )


def lexical_form(kind: TermType, sql: str) -> str:
    """Returns the text that Oxigraph writes for a value."""
    if kind in (DATE, DATE_TIME):
        return f"strftime({sql}, '%Y-%m-%d{'T%H:%M:%S' if kind == DATE_TIME else ''}')"
    if kind not in (DECIMAL, DOUBLE, *DURATIONS):
        return f"CAST({sql} AS VARCHAR)"
    unsigned = {DECIMAL: _decimal_text, DOUBLE: _double_text}.get(kind, _duration_text)(f"abs({sql})")
    return f"(CASE WHEN {sql} < 0 THEN '-' WHEN {sql} >= 0 THEN '' END || {unsigned})"


def _decimal_text(sql: str) -> str:
    return f"rtrim(rtrim(({sql} // {ONE}) || '.' || lpad(CAST({sql} % {ONE} AS VARCHAR), 18, '0'), '0'), '.')"


def _double_text(sql: str) -> str:
    """Returns the shortest digits that give the number back, without an exponent."""
    text = f"CAST({sql} AS VARCHAR)"
    digits, exponent = f"replace(split_part({text}, 'e', 1), '.', '')", f"CAST(split_part({text}, 'e', 2) AS INTEGER)"
    plain = (
        f"CASE WHEN isinf({sql}) THEN 'INF' WHEN NOT contains({text}, 'e') THEN rtrim(rtrim({text}, '0'), '.') "
        f"WHEN {sql} < 1 THEN '0.' || repeat('0', -1 - {exponent}) || {digits} "
        f"ELSE rpad({digits}, {exponent} + 1, '0') END"
    )
    # A number that ends in exactly 25 can be cut short as 2 or as 3. DuckDB chooses 2, and Oxigraph chooses 3.
    scaled = f"{sql} * pow(2, length(split_part({plain}, '.', 2)))"
    is_tie = f"NOT isinf({sql}) AND {scaled} - trunc({scaled}) = 0.5"
    return f"CASE WHEN {is_tie} THEN regexp_replace({plain}, '2$', '3') ELSE {plain} END"


def _duration_text(sql: str) -> str:
    days, *times = (
        f"COALESCE(NULLIF({sql} {part}, 0) || '{letter}', '')"
        for part, letter in [("// 86400", "D"), ("// 3600 % 24", "H"), ("// 60 % 60", "M"), ("% 60", "S")]
    )
    return f"CASE WHEN {sql} = 0 THEN 'PT0S' ELSE rtrim('P' || {days} || 'T' || {' || '.join(times)}, 'T') END"
