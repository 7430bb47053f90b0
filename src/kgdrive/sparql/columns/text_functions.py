"""SPARQL's functions on text as SQL, with the regular expressions that Oxigraph and DuckDB read alike."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from pyoxigraph import Literal, Store

from kgdrive.sparql.columns.database import Database, UnsupportedQueryError, decline
from kgdrive.sparql.columns.terms import BOOLEAN, INTEGER, STRING, TermType, Value, is_bound, is_text, merged

_ESCAPE = r"\\[-.\\+*?()|\[\]{}^$/dDwWsS]"
_CLASS = rf"\[\^?(?:\w-\w|[\w .:/,+]|{_ESCAPE}(?!-[^\]]))+-?\]"
_REPEAT = r"(?:(?:[*+?]|\{\d{1,2}(?:,\d{0,2})?\})\??)?"
_COMMON_PATTERN = re.compile(
    rf"(?:(?:[\w !\"#%&',./:;<=>@`~)-]|{_ESCAPE}|{_CLASS}){_REPEAT}|[|^$]|\((?:\?:)?)*+", re.ASCII
)


def _texts(value: Value) -> list[tuple[TermType, str]]:
    return [(kind, sql) for kind, sql in value.items() if is_text(kind)]


def _only_ascii(sql: str, function: str) -> str:
    """Declines text beyond printable ASCII, for which the two engines differ on letter case and character classes."""
    declined = decline(f"{function} on text that is not ASCII")
    return f"CASE WHEN regexp_matches({sql}, '[^ -~\\t\\n]') THEN {declined} ELSE {sql} END"


def _change_case(name: str, function: str, value: Value) -> Value:
    return {kind: f"{function}({_only_ascii(sql, name)})" for kind, sql in _texts(value)}


def _compatible(left: Value, right: Value) -> Iterator[tuple[TermType, str, str]]:
    """Yields the pairs of texts that a function of two texts accepts, with the type of the first."""
    for (kind, a), (other, b) in product(_texts(left), _texts(right)):
        if other in (STRING, kind):
            yield kind, a, b


def _test(function: str, left: Value, right: Value) -> Value:
    return merged((BOOLEAN, f"{function}({a}, {b})") for _, a, b in _compatible(left, right))


def _split(template: str, left: Value, right: Value) -> Value:
    """Applies STRBEFORE or STRAFTER, which give an empty string without a language if the second text is absent."""
    pieces = []
    for kind, a, b in _compatible(left, right):
        pieces.append((kind, f"CASE WHEN contains({a}, {b}) THEN {template.format(a=a, b=b)} END"))
        pieces.append((STRING, f"CASE WHEN NOT contains({a}, {b}) THEN '' END"))
    return merged(pieces)


def plain_text(value: Value, function: str) -> Value:
    """Returns a value's string, and declines a row on which the value has a language."""
    if not (tagged := {kind: sql for kind, sql in value.items() if kind.language}):
        return {kind: sql for kind, sql in value.items() if kind == STRING}
    declined = decline(f"{function} on text with a language")
    return {STRING: f"CASE WHEN {is_bound(tagged)} THEN {declined} ELSE {value.get(STRING, 'NULL')} || '' END"}


def _concat(*values: Value) -> Value:
    texts = [plain_text(value, "CONCAT") for value in values]
    return {STRING: f"({' || '.join(text[STRING] for text in texts)})"} if all(texts) else {}


def _substring(text: Value, start: Value, length: Value | None = None) -> Value:
    if INTEGER not in start or (length is not None and INTEGER not in length):
        return {}
    numbers = [start[INTEGER], *([length[INTEGER]] if length else [])]
    declined = decline("SUBSTR with a start or a length below 1")
    checked = ", ".join(f"CASE WHEN {number} < 1 THEN {declined} ELSE {number} END" for number in numbers)
    return {kind: f"substring({sql}, {checked})" for kind, sql in _texts(text)}


def _language_matches(tag: Value, wanted: Value) -> Value:
    if STRING not in tag or STRING not in wanted:
        return {}
    a, b = (_change_case("LANGMATCHES", "lower", value)[STRING] for value in (tag, wanted))
    return {BOOLEAN: f"CASE WHEN {b} = '*' THEN {a} <> '' ELSE starts_with({a} || '-', {b} || '-') END"}


def _digest(function: str, value: Value) -> Value:
    return {STRING: f"{function}({value[STRING]})"} if STRING in value else {}


TEXT_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "STRLEN": lambda value: merged((INTEGER, f"length({sql})") for _, sql in _texts(value)),
    "UCASE": partial(_change_case, "UCASE", "upper"),
    "LCASE": partial(_change_case, "LCASE", "lower"),
    "CONTAINS": partial(_test, "contains"),
    "STRSTARTS": partial(_test, "starts_with"),
    "STRENDS": partial(_test, "ends_with"),
    "STRBEFORE": partial(_split, "left({a}, strpos({a}, {b}) - 1)"),
    "STRAFTER": partial(_split, "substring({a}, strpos({a}, {b}) + length({b}))"),
    "CONCAT": _concat,
    "SUBSTR": _substring,
    "LANGMATCHES": _language_matches,
    "ENCODE_FOR_URI": lambda value: merged((STRING, f"url_encode({sql})") for _, sql in _texts(value)),
    "MD5": partial(_digest, "md5"),
    "SHA1": partial(_digest, "sha1"),
    "SHA256": partial(_digest, "sha256"),
}


def regex(database: Database, text: Value, pattern: str, flags: str = "") -> Value:
    texts, parameter = _searchable(database, text, pattern, flags)
    return merged((BOOLEAN, f"regexp_matches({sql}, {parameter})") for sql in texts.values())


def replace(database: Database, text: Value, pattern: str, replacement: str, flags: str = "") -> Value:
    texts, parameter = _searchable(database, text, pattern, flags)
    groups = re.compile(pattern).groups
    if not re.fullmatch(rf"(?:[^$\\]|\$[0-{min(groups, 9)}](?!\w))*", replacement):
        raise UnsupportedQueryError(f"the replacement {replacement!r}")
    rewrite = database.parameter(replacement.replace("$", "\\"), "VARCHAR")
    if re.search(pattern, ""):  # The two engines go on from different places after an empty match.
        raise UnsupportedQueryError(f"REPLACE with the pattern {pattern!r}, which can match no text")
    return {kind: f"regexp_replace({sql}, {parameter}, {rewrite}, 'g')" for kind, sql in texts.items()}


def _searchable(database: Database, text: Value, pattern: str, flags: str) -> tuple[Value, str]:
    """Checks a regular expression. Returns the texts to search, and the SQL that stands for the expression."""
    is_common = _COMMON_PATTERN.fullmatch(pattern) and set(flags) <= set("ism")
    # Oxigraph refuses an expression that is not valid, and also one that is too large once it is compiled.
    if not is_common or not Store().query(
        f"ASK {{ FILTER (REGEX('', {Literal(pattern)}, '{flags}') IN (true, false)) }}"
    ):
        raise UnsupportedQueryError(f"the regular expression {pattern!r}")
    needs_ascii = "i" in flags or re.search(r"\\[a-zA-Z]", pattern)
    texts = {kind: _only_ascii(sql, "a regular expression") if needs_ascii else sql for kind, sql in _texts(text)}
    return texts, database.parameter(f"(?{flags}){pattern}" if flags else pattern, "VARCHAR")
