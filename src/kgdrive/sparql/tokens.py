"""Splits SPARQL into tokens, even where it is not valid, so that a message can point at one of them."""

import re
from itertools import groupby
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      (?P<comment>  \#[^\n\r]* )
    | (?P<string>   (?P<long>"{3}|'{3}) (?:\\.|[^\\])*? (?P=long) | "(?:\\.|[^"\\\n\r])*" | '(?:\\.|[^'\\\n\r])*' )
    | (?P<iri>      <[^<>"{}|^`\s]*> )
    | (?P<variable> [?$]\w+ )
    | (?P<language> @[A-Za-z][\w-]* )
    | (?P<name>     (?:[^\W\d][\w.-]*)?: (?:(?:\\.|[\w:%.-])*(?:\\.|[\w:%-]))? )
    | (?P<date>     \d{4}-\d\d?-\d\d?\b )
    | (?P<number>   \d*\.?\d+(?:[eE][+-]?\d+)? )
    | (?P<word>     \w+ )
    | (?P<sign>     <<\( | \)>> | \{\| | \|\} | \^\^ | && | \|\| | [<>!=]= | => | \S )
    """,
    re.VERBOSE | re.DOTALL,
)
# The braces after these keywords hold no patterns that must match the default graph.
_NOT_REQUIRED = ("OPTIONAL", "UNION", "MINUS", "EXISTS", "GRAPH", "VALUES", "CONSTRUCT")


class Token(NamedTuple):
    """A piece of a query.

    Attributes:
        kind: The name of the group of `_TOKEN` that matched. A "name" has a prefix, and a "word" has none.
        text: The token as it is written.
        start: The index of its first character in the query.
    """

    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def keyword(self) -> str:
        """The text in upper case if it is a word or a sign, and otherwise an empty string."""
        return self.text.upper() if self.kind in ("word", "sign") else ""

    @property
    def quoted(self) -> str:
        """The token as a message names it."""
        return f"`{self.text}`" if self.text.isprintable() and len(self.text) < 60 else "this"


def tokenize(text: str) -> list[Token]:
    """Returns a query's tokens, without its comments."""
    matches = (found for found in _TOKEN.finditer(text) if found.lastgroup != "comment")
    return [Token(str(found.lastgroup), found[0], found.start()) for found in matches]


def required_tokens(tokens: list[Token]) -> tuple[list[Token], list[list[Token]]]:
    """Finds what every result of a valid query has to match in the default graph.

    Returns:
        The tokens of the triple patterns that are outside round brackets, OPTIONAL, UNION, MINUS, EXISTS and GRAPH.
        An opening bracket stands for each part that is left out.
        Also the simple conditions beside those patterns: each side of a FILTER's `&&`, and each VALUES with one value,
        which is given as the tokens of `?variable = value`.
    """
    closing, opened = {}, []
    for i, token in enumerate(tokens):
        if token.text in ("{", "("):
            opened.append(i)
        elif token.text in ("}", ")") and opened:
            closing[opened.pop()] = i
    keywords = [*(token.keyword for token in tokens), "", ""]  # The blanks stand for whatever is beyond either end.
    patterns: list[Token] = []
    conditions: list[list[Token]] = []
    i = len(tokens) if "FROM" in keywords else 0
    clause = ""  # The last keyword since the last brace.
    while i < len(tokens):
        end = closing.get(i, i)
        inside = tokens[i + 1 : end]
        if keywords[i] == "{" and clause not in _NOT_REQUIRED and keywords[end + 1] != "UNION":
            end = i
        elif keywords[i - 2 : i + 1 : 2] == ["VALUES", "{"] and len(inside) == 1:
            conditions.append([tokens[i - 1], Token("sign", "=", tokens[i].start), *inside])
        elif keywords[i - 1] == "FILTER" and not {"||", "("} & set(keywords[i + 1 : end]):
            sides = groupby(inside, lambda token: token.text == "&&")
            conditions += [list(side) for is_separator, side in sides if not is_separator]
        if patterns or (keywords[i] == "{" and end == i):
            patterns.append(tokens[i])
        if tokens[i].kind == "word" or keywords[i] == "{":
            clause = keywords[i]
        i = end + 1
    return patterns, [condition for condition in conditions if len(condition) > 2]
