"""Says where a query stops being valid SPARQL and, where that is certain, what to change.

Oxigraph reports only a position, and what its parser happened to try last. So a hint here is either a plain fact about
the tokens, such as an unknown prefix, or a small edit after which Oxigraph accepts the query.
"""

import re
from difflib import get_close_matches
from itertools import pairwise

from kgdrive._common.errors import KgdriveError
from kgdrive.sparql.edits import AGGREGATES, KEYWORDS, ErrorOf, locate, working_edit
from kgdrive.sparql.tokens import Token, tokenize
from kgdrive.workspace.vocabulary import PREFIXES

# Parts of Oxigraph's messages about a query whose grammar is right, and what each means.
_WRONG_SELECTIONS = {
    "variable that is unbound": "It selects a variable that is neither grouped nor aggregated. Add it to GROUP BY.",
    "SELECT * is not authorized": "`SELECT *` cannot go with grouping. Name the variables.",
    "overrides an existing variable": "The variable after AS is in use already. Choose a new name.",
    "Duplicated variable name": "It selects a variable twice.",
}
_ESCAPES = "tbnrf\"'\\uU"  # What may follow a backslash inside quotes.
_NO_SUCH_AGGREGATE = ("MEDIAN", "MEAN", "AVERAGE", "MODE", "STDDEV", "STDEV", "VARIANCE", "PERCENTILE")
_LONGEST_QUOTE = 200
BEFORE_QUOTE = " The line is: "


class QuerySyntaxError(KgdriveError):
    """The text is not valid SPARQL. The message ends with the line in question, whose number is `line`."""

    def __init__(self, place: str, text: str, offset: int, hint: str, is_exact: bool) -> None:
        before, after = text[:offset].split("\n"), text[offset:].partition("\n")[0]
        self.line = len(before)
        shown = (before[-1][-_LONGEST_QUOTE:] + after[:_LONGEST_QUOTE]).strip()
        quote = "".join(character if character.isprintable() else " " for character in shown)
        where = f"{'at' if is_exact else 'at or before'} line {self.line}"
        super().__init__(f"{place} is not valid SPARQL {where}. {hint}{BEFORE_QUOTE}{quote}")


def explain_mistake(text: str, place: str, error_of: ErrorOf) -> KgdriveError:
    """Returns the error to raise for a text that does not parse. The message calls the text `place`."""
    if not tokenize(text):
        return KgdriveError(f"{place} is empty. Write a query, such as SELECT * {{ ?s ?p ?o }} LIMIT 10.")
    tokens, index, error = locate(text, error_of)
    token = tokens[index]
    for string in (each for each in tokens[: index + 1] if each.kind == "string"):
        if escape := next((found for found in re.findall(r"\\.", string.text) if found[1] not in _ESCAPES), None):
            advice = f"Inside quotes a backslash is doubled. Write `\\{escape}`." if escape.isprintable() else ""
            return QuerySyntaxError(place, text, string.start, advice, is_exact=True)
    if token.keyword in _NO_SUCH_AGGREGATE:
        advice = f"SPARQL has no {token.keyword}. Its aggregates are {', '.join(sorted(AGGREGATES))}."
        return QuerySyntaxError(place, text, token.start, advice, is_exact=True)
    if edit := working_edit(text, error_of):
        return QuerySyntaxError(place, text, edit.start, edit.hint, is_exact=True)
    if hint := _wrong_token(tokens, index):
        return QuerySyntaxError(place, text, token.start, hint, is_exact=True)
    unpaired = _unpaired_brackets(tokens)
    if not unpaired and (found := _wrong_clause(tokens, index) or _wrong_selection(tokens, index, error)):
        return QuerySyntaxError(place, text, found[0].start, found[1], is_exact=True)
    return QuerySyntaxError(place, text, token.start, unpaired or f"Parsing stops at {token.quoted}.", is_exact=False)


def _wrong_token(tokens: list[Token], index: int) -> str | None:
    """Returns what is wrong with the token itself, wherever in a query it might stand."""
    token = tokens[index]
    if token.text in "\"'":
        return f"The text that starts with {token.text} does not end on its line."
    if token.text in "“”‘’":  # noqa: RUF001
        return f"Write straight quotes in place of {token.text}."
    if token.kind == "word" and token.keyword not in KEYWORDS:
        return f"{token.quoted} is not a keyword. A variable starts with `?`, a term has a prefix, text has quotes."
    declared = {name.text for word, name in pairwise(tokens) if word.keyword == "PREFIX"}
    known = {*PREFIXES, "_", *(name.partition(":")[0] for name in declared)}
    if token.kind == "name" and (prefix := token.text.partition(":")[0]) not in known:
        close = "".join(f", or write `{name}:`" for name in get_close_matches(prefix.lower(), sorted(known), n=1))
        return f"It uses the prefix {prefix!r}, which is unknown. Add `PREFIX {prefix}: <IRI>`{close}."
    return None


def _unpaired_brackets(tokens: list[Token]) -> str | None:
    texts = [token.text for token in tokens]
    for opening, closing in ("()", "[]", "{}"):
        if texts.count(opening) != texts.count(closing):
            return f"It has {texts.count(opening)} `{opening}` and {texts.count(closing)} `{closing}`."
    return None


def _wrong_clause(tokens: list[Token], index: int) -> tuple[Token, str] | None:
    """Returns the rule of SPARQL that the clause around a token breaks, for the common cases, and the token to show."""
    token, previous = tokens[index], tokens[max(index - 1, 0)]
    before = [earlier.keyword for earlier in tokens[:index]]
    if previous.keyword in ("FILTER", "HAVING") and token.kind == "variable":
        return previous, f"{previous.keyword} needs round brackets around its condition."
    if previous.keyword in ("OPTIONAL", "MINUS", "UNION", "EXISTS") and token.kind == "variable":
        return previous, f"{previous.keyword} needs `{{` and `}}` around its patterns."
    if token.keyword in AGGREGATES and "{" not in before and before.count("(") == before.count(")"):
        return token, f"An aggregate needs brackets and a name, as in `({token.keyword}(?x) AS ?n)`."
    for direction in (previous, token):
        if direction.keyword in ("ASC", "DESC") and token.text != "(":
            return direction, f"The direction is written like a function, as in `ORDER BY {direction.keyword}(?x)`."
    if token.keyword in ("GROUP", "HAVING", "ORDER", "LIMIT") and token != tokens[-1] and _ends_clause(previous):
        return token, "After the closing `}` come GROUP BY, HAVING, ORDER BY and LIMIT, in that order and once each."
    if previous.keyword == "SELECT" and token.keyword in ("{", "WHERE"):
        return previous, "SELECT needs some variables, or `*`."
    return None


def _ends_clause(token: Token) -> bool:
    return token.kind != "word" and token.text not in ("(", ",")


def _wrong_selection(tokens: list[Token], index: int, error: str) -> tuple[Token, str] | None:
    """Returns the SELECT that ends at a token, and what is wrong with its variables, if Oxigraph's message says so."""
    is_last = index == len(tokens) - 1
    meanings = [meaning for message, meaning in _WRONG_SELECTIONS.items() if message in error]
    if not meanings or not (is_last or tokens[index].text == "}"):
        return None
    clause = ""
    for token in tokens[:index]:
        clause = token.keyword if token.keyword in ("SELECT", "FILTER", "BIND", "BY", "HAVING") else clause
        if token.keyword in AGGREGATES and clause in ("FILTER", "BIND"):
            return token, f"{clause} cannot use an aggregate. SELECT, HAVING and ORDER BY can."
    depth = 0
    for token in reversed(tokens if is_last else tokens[:index]):
        depth += (token.text == "}") - (token.text == "{")
        if token.keyword == "SELECT" and depth == 0:
            return token, meanings[0].replace("a variable that", _ungrouped(tokens[tokens.index(token) :]))
    return None


def _ungrouped(tokens: list[Token]) -> str:
    """Returns the words for the first variable that a SELECT names on its own, and that its GROUP BY lacks."""
    selected, grouped, clause, braces, brackets = [], [], "", 0, 0
    for token in tokens:
        braces += (token.text == "{") - (token.text == "}")
        brackets += (token.text == "(") - (token.text == ")")
        if braces < 0:
            break
        if braces == 0 and token.keyword in ("SELECT", "GROUP", "HAVING", "ORDER", "VALUES"):
            clause = token.keyword
        elif braces == 0 and token.kind == "variable":
            selected += [token.text] if clause == "SELECT" and brackets == 0 else []
            grouped += [token.text] if clause == "GROUP" else []
    return next((f"`{name}`, which" for name in selected if name not in grouped), "a variable that")
