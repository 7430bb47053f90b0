"""Finds the token at which a query stops being valid SPARQL, and a small edit after which Oxigraph accepts it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from itertools import accumulate, pairwise
from typing import NamedTuple

from kgdrive.sparql.ontology import ontology_table
from kgdrive.sparql.tokens import Token, tokenize
from kgdrive.workspace.vocabulary import KG

ErrorOf = Callable[[str], str | None]  # Gives Oxigraph's syntax error for a text, or None if the text is valid.

AGGREGATES = {"COUNT", "SUM", "MIN", "MAX", "AVG", "SAMPLE", "GROUP_CONCAT"}
_OTHER_KEYWORDS = """
    A ABS ADJUST AS ASC ASK BASE BIND BNODE BOUND BY CEIL COALESCE CONCAT CONSTRUCT CONTAINS DATATYPE DAY DESC DESCRIBE
    DISTINCT ENCODE_FOR_URI EXISTS FALSE FILTER FLOOR FROM GRAPH GROUP HASLANG HASLANGDIR HAVING HOURS IF IN IRI ISBLANK
    ISIRI ISLITERAL ISNUMERIC ISTRIPLE ISURI LANG LANGDIR LANGMATCHES LATERAL LCASE LIMIT MD5 MINUS MINUTES MONTH NAMED
    NOT NOW OBJECT OFFSET OPTIONAL ORDER PREDICATE PREFIX RAND REDUCED REGEX REPLACE ROUND SAMETERM SECONDS SELECT
    SEPARATOR SERVICE SHA1 SHA256 SHA384 SHA512 SILENT STR STRAFTER STRBEFORE STRDT STRENDS STRLANG STRLANGDIR STRLEN
    STRSTARTS STRUUID SUBJECT SUBSTR TIMEZONE TRIPLE TRUE TZ UCASE UNDEF UNION URI UUID VALUES VERSION WHERE YEAR
"""
KEYWORDS = AGGREGATES | set(_OTHER_KEYWORDS.split())
# What people write from habit in other languages, and what SPARQL has in its place.
_SPELLINGS = {"==": "=", "<>": "!=", "=>": ">=", "AND": "&&", "OR": "||", "SORT": "ORDER", "A": "a"}
_PADDING = " " * 24  # Longer than any keyword.
_BRACKETS = set("{}(),;")  # Space is allowed on either side of these.
_TOKENS_BACK = 6  # How far before the first invalid token an edit is tried.
_MOST_REPEATS = 20  # How often a query may repeat one mistake and still get its hint.


class QueryEdit(NamedTuple):
    """A change to try: the text from `start` to `end` becomes `new`."""

    start: int
    end: int
    new: str
    hint: str

    def applied_to(self, text: str) -> str:
        return f"{text[: self.start]} {self.new} {text[self.end :]}"


def locate(text: str, error_of: ErrorOf) -> tuple[list[Token], int, str]:
    """Returns the tokens, the index of the one at which the parser gave up, and Oxigraph's message.

    Oxigraph's position lies up to a keyword's length beyond that token, so the tokens are first spaced far apart.
    """
    tokens = tokenize(text)
    pieces = [
        token.text + (_PADDING if token.end < following.start or _BRACKETS & {token.text, following.text} else "")
        for token, following in pairwise(tokens)
    ]
    spaced = "".join(pieces) + tokens[-1].text + _PADDING
    error = error_of(spaced) or ""
    offset = len(spaced)
    if found := re.match(r"error at (\d+):(\d+)", error):
        offset = sum(len(line) + 1 for line in spaced.split("\n")[: int(found[1]) - 1]) + int(found[2]) - 1
    index = bisect_right(list(accumulate(map(len, pieces))), offset)
    # Without line breaks, the parser has read on from a quote that is not closed.
    return tokens, next((i for i in range(index) if tokens[i].text in ('"', "'")), index), error


def working_edit(text: str, error_of: ErrorOf) -> QueryEdit | None:
    """Returns an edit that makes the query valid, if need be when it is repeated further on."""
    for first in _edits(text, error_of):
        edit: QueryEdit | None = first
        edited = text
        for _ in range(_MOST_REPEATS):
            if edit is None:
                break
            if error_of(edited := edit.applied_to(edited)) is None:
                return first
            done = edit.start + len(edit.new) + 2
            edit = next((new for new in _edits(edited, error_of) if new.new == first.new and new.start > done), None)
    return None


def _edits(text: str, error_of: ErrorOf) -> Iterator[QueryEdit]:
    """Yields the edits that might mend the query's first mistake, the likeliest first."""
    tokens, index, _ = locate(text, error_of)
    token, previous = tokens[index], tokens[max(index - 1, 0)]
    for new in _respellings(token, tokens):
        yield QueryEdit(token.start, token.end, new, f"Write `{new}` in place of {token.quoted}.")
    if token.text in (",", ";", "."):
        yield QueryEdit(token.start, token.end, "", f"Remove the `{token.text}` after {previous.quoted}.")
    for i in range(index - 1, max(index - _TOKENS_BACK, 0), -1):
        before, sign, after = tokens[i - 1 : i + 2]
        for new in _separators_before(after) if sign.text in (",", ";", ".") else ():
            yield QueryEdit(
                sign.start, sign.end, new, f"Write `{new}` in place of `{sign.text}` after {before.quoted}."
            )
    # A token that starts a line is meant as a subject, so no statement ends with it.
    starts_line = index > 1 and "\n" in text[tokens[index - 2].end : previous.start]
    for new in ("BY", "AS", "AS ?name", *(() if starts_line else _separators_before(token))):
        yield QueryEdit(previous.end, previous.end, new, f"Put `{new}` after {previous.quoted}.")


def _separators_before(token: Token) -> tuple[str, ...]:
    """A variable is far likelier to be a new subject than a predicate, so no `;` is tried before one."""
    return (".",) if token.kind == "variable" else (".", ";")


def _respellings(token: Token, tokens: list[Token]) -> Iterator[str]:
    """Yields what may have been meant by a token that is not SPARQL."""
    if token.text != "a" and token.text.upper() in _SPELLINGS:
        yield _SPELLINGS[token.text.upper()]
    if token.kind == "date" and len(token.text) == len("YYYY-MM-DD"):
        yield f'"{token.text}"^^xsd:date'
    if token.kind == "word":
        if any(other.text == f"?{token.text}" for other in tokens):
            yield f"?{token.text}"
        if KG + token.text in ontology_table().subjects.to_pylist():
            yield f"kg:{token.text}"
        if any(word.keyword == "PREFIX" and name == token for word, name in pairwise(tokens)):
            yield f"{token.text}:"
        if token.keyword not in KEYWORDS:
            yield from get_close_matches(token.keyword, KEYWORDS, cutoff=0.75)
