"""Finds the slips that leave a query valid, but make it ask something else than was meant."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from difflib import get_close_matches

from kgdrive.sparql.tokens import Token, tokenize

_DATE = r"(\d{4})-(\d\d?)-(\d\d?)"
_READ_VARIABLES = ("SELECT", "FILTER", "BIND", "BY", "HAVING")  # These clauses bind no variable, except after AS.


def slips(text: str, given: Collection[str]) -> list[str]:
    """Returns a warning for each slip in a valid query. `given` names the variables that get a value from outside."""
    tokens = tokenize(text)
    return list(dict.fromkeys([*_unbound_variables(tokens, given), *_wrong_dates(tokens)]))


def _unbound_variables(tokens: list[Token], given: Collection[str]) -> Iterator[str]:
    bound, read = set(given), []
    # The brackets that are open, and the clause that is being read in each. Triple patterns have no clause.
    brackets, clauses = ["{"], [""]
    for i, token in enumerate(tokens):
        if token.text in ("{", "("):
            brackets.append(token.text)
            clauses.append(clauses[-1] if token.text == "(" else "")
        elif token.text in ("}", ")") and len(clauses) > 1:
            del brackets[-1], clauses[-1]
            if clauses[-1] in ("FILTER", "BIND") and brackets[-1] == "{":
                clauses[-1] = ""
        elif token.keyword in (*_READ_VARIABLES, "VALUES"):
            clauses[-1] = token.keyword
        elif token.kind == "variable" and clauses[-1] in _READ_VARIABLES and tokens[i - 1].keyword != "AS":
            read.append(token.text[1:])
        elif token.kind == "variable":
            bound.add(token.text[1:])
    for name in (name for name in read if name not in bound):
        nearest = "".join(f" Did you mean `?{near}`?" for near in get_close_matches(name, sorted(bound), n=1))
        yield f"`?{name}` is in no pattern, so it never has a value.{nearest}"


def _wrong_dates(tokens: list[Token]) -> Iterator[str]:
    for i, token in enumerate(tokens):
        if token.kind == "date":
            yield f"`{token.text}` is read as a subtraction. {_date_advice(token.text)}"
        elif token.text == "xsd:date" and tokens[i - 1].text == "^^":
            text = tokens[i - 2].text.strip("\"'")
            day = re.sub(r"(Z|[+-]\d\d:\d\d)$", "", text)
            if day != as_date(day):
                yield f"{text!r} is not a valid date. {_date_advice(day)}"


def as_date(text: str) -> str | None:
    """Returns a year, month and day with their leading zeros, or None if there is no such day."""
    if found := re.fullmatch(_DATE, text):
        with suppress(ValueError):
            return str(date(*map(int, found.groups())))
    return None


def _date_advice(text: str) -> str:
    return f'Write `"{as_date(text) or "YYYY-MM-DD"}"^^xsd:date`.'
