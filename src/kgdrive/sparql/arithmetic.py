"""Finds the correct arithmetic in a query that Oxigraph may leave without a value, and a spelling that works.

Oxigraph 0.5 holds a decimal with 18 places, and a quotient or an average of integers can use them all. It fails on:
- a product of two decimals that have more than 18 places between them;
- a quotient whose divisor has a fraction, if the dividend is 0, or is above 1.7e20 / 10^(the divisor's places);
- a date plus a duration, if its optimiser swaps the two, which depends on a hash of their spelling.
"""

import re
from itertools import cycle, pairwise, takewhile
from typing import NamedTuple

from kgdrive.sparql.tokens import Token, tokenize

_MOST_PLACES = 18
_MOST_PASSES = 10  # A variable can be used before the line that defines it. Each pass follows one more such step.
# The kind of value that a datatype, a function or a predicate gives, by its name without a prefix.
_KINDS = {
    **dict.fromkeys(("double", "float", "rand", "risk"), "double"),
    **dict.fromkeys(("date", "datetime", "now", "failedon", "forday"), "date"),
    **dict.fromkeys(("duration", "daytimeduration", "yearmonthduration"), "duration"),
}
_KEEP_THE_KIND = ("", "sum", "min", "max", "sample", "abs", "if", "coalesce", "distinct")


class _Operand(NamedTuple):
    """The part of the query from `start` to `end`. An "exact" value is an integer, or a decimal with some `places`."""

    start: int
    end: int
    kind: str = "exact"
    places: int = 0


_Item = Token | _Operand


def risky_arithmetic(text: str) -> list[str]:
    """Returns a warning for each calculation in a valid query that Oxigraph may fail on."""
    check = _ArithmeticCheck(text)
    for _ in range(_MOST_PASSES):
        known = dict(check.variables)
        check.read()
        if check.variables == known:
            break
    return list(dict.fromkeys(check.warnings))


class _ArithmeticCheck:
    """Works out what kind of value each expression has, from the innermost brackets outwards."""

    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, tokenize(text)
        self.variables: dict[str, _Operand] = {}
        self.warnings: list[str] = []

    def read(self) -> None:
        self.warnings = []
        levels: list[list[_Item]] = [[]]  # What has been read inside each bracket that is still open.
        for i, token in enumerate(self.tokens):
            items, previous = levels[-1], self.tokens[i - 1]
            if token.text == "(":
                levels.append([token])
            elif token.text == ")" and len(levels) > 1:
                opening, *inside = levels.pop()
                is_call = levels[-1] and isinstance(last := levels[-1][-1], Token) and last.kind != "sign"
                name = levels[-1].pop() if is_call else opening
                levels[-1].append(self._call(_local_name(self._source(name)), inside, name.start, token.end))
            elif previous.text == "^^":
                start, kind = self.tokens[i - 2].start, _local_name(token.text)
                places = _places(self.tokens[i - 2].text) if kind == "decimal" else 0
                items[-2:] = [_Operand(start, token.end, _KINDS.get(kind, "exact"), places)]
            elif token.kind == "number":
                kind = "double" if "e" in token.text.lower() else "exact"
                items.append(_Operand(token.start, token.end, kind, _places(token.text)))
            elif token.kind == "variable":
                if previous.kind in ("name", "iri") and (stored := _KINDS.get(_local_name(previous.text))):
                    self.variables.setdefault(token.text[1:], _Operand(0, 0, stored))
                known = self.variables.get(token.text[1:], _Operand(0, 0))
                items.append(known._replace(start=token.start, end=token.end))
            else:
                items.append(token)
                if token.keyword == "VALUES":
                    self._read_values(self.tokens[i + 1 :])

    def _read_values(self, tokens: list[Token]) -> None:
        """Notes the variables to which a VALUES block gives a decimal with a fraction, a date or a duration."""
        block = list(takewhile(lambda token: token.text != "}", tokens))
        names, name = cycle([token.text[1:] for token in block if token.kind == "variable"]), ""
        for before, token in pairwise(block):
            if before.text == "^^":
                if kind := _KINDS.get(_local_name(token.text)):
                    self.variables[name] = _Operand(0, 0, kind)
            elif token.kind not in ("sign", "variable", "language"):
                name = next(names)
                if token.kind == "number" and _places(token.text):
                    self.variables[name] = _Operand(0, 0, places=_places(token.text))

    def _call(self, name: str, items: list[_Item], start: int, end: int) -> _Operand:
        """Returns the result of a function, or of plain brackets if `name` is empty."""
        items = self._combine(self._combine(_with_signs(items), ("*", "/")), ("+", "-"))
        operands = [item for item in items if isinstance(item, _Operand)] or [_Operand(start, end)]
        if len(items) > 2 and self._source(items[-2]).upper() == "AS":
            self.variables[self._source(items[-1])[1:]] = operands[0]
        if name == "if" and (commas := [i for i, item in enumerate(items) if self._source(item) == ","]):
            operands = [item for item in items[commas[0] :] if isinstance(item, _Operand)] or operands
        widest = max(operands, key=lambda operand: (operand.places, operand.kind != "exact"))
        if name == "decimal" or (name == "avg" and widest.kind == "exact"):
            return _Operand(start, end, places=_MOST_PLACES)
        if name in (*_KEEP_THE_KIND, "avg"):
            return widest._replace(start=start, end=end)
        return _Operand(start, end, widest.kind if name in ("round", "floor", "ceil") else _KINDS.get(name, "exact"))

    def _combine(self, items: list[_Item], operators: tuple[str, ...]) -> list[_Item]:
        """Replaces each of some operators and its two operands by their result, from left to right."""
        done: list[_Item] = []
        for item in items:
            done.append(item)
            match done[-3:]:
                case [_Operand() as left, Token(text=operator), _Operand() as right] if operator in operators:
                    done[-3:] = [_Operand(left.start, right.end, *self._calculate(left, operator, right))]
        return done

    def _calculate(self, left: _Operand, operator: str, right: _Operand) -> tuple[str, int]:
        """Returns a result's kind and places, and warns if Oxigraph may fail to compute it."""
        kinds, second = (left.kind, right.kind), self._source(right)
        if operator == "+" and kinds.count("duration") == 1:
            day, duration = map(self._source, (left, right) if right.kind == "duration" else (right, left))
            negative, count = re.subn(r"""^(["'])P""", r"\1-P", duration)
            self._warn(left, right, "a date plus a duration", f"{day} - {negative if count else f'(-({duration}))'}")
            return "date", 0
        if left.kind == "date" and operator in "+-" and second.isdigit():
            days = f'"{"-" if operator == "+" else ""}P{second}D"^^xsd:dayTimeDuration'
            self.warnings.append(f"A date cannot be moved by a number. Write `{self._source(left)} - {days}`.")
        if kinds == ("date", "date"):
            return "duration", 0
        if kinds != ("exact", "exact"):
            return right.kind if left.kind == "exact" and right.kind == "double" else left.kind, 0
        if (operator == "*" and left.places + right.places > _MOST_PLACES) or (operator == "/" and right.places):
            double = f"{second}e0" if re.fullmatch(r"[\d.]+", second) else f"xsd:double({second})"
            what = "a product of decimals with many places" if operator == "*" else "a division by a fraction"
            self._warn(left, right, what, self.text[left.start : right.start] + double)
            return "double", 0  # What follows is judged as it will be after the rewrite.
        if operator == "/":
            added = second.count("0") if re.fullmatch("10*", second) else _MOST_PLACES
            return "exact", min(left.places + added, _MOST_PLACES)
        return "exact", left.places + right.places if operator == "*" else max(left.places, right.places)

    def _warn(self, left: _Operand, right: _Operand, what: str, rewrite: str) -> None:
        old, new = (" ".join(text.split()) for text in (self.text[left.start : right.end], rewrite))
        self.warnings.append(
            f"The answer may lack values or rows: Oxigraph can fail on {what}, as in `{old}`. Write `{new}`."
        )

    def _source(self, item: _Item) -> str:
        return self.text[item.start : item.end]


def _with_signs(items: list[_Item]) -> list[_Item]:
    """Makes each `+` or `-` that has no operand on its left a part of the operand on its right."""
    done: list[_Item] = []
    for item in items:
        done.append(item)
        match done[-3:]:
            case [Token(), Token(text="+" | "-") as sign, _Operand() as operand] | [
                Token(text="+" | "-") as sign,
                _Operand() as operand,
            ]:
                done[-2:] = [operand._replace(start=sign.start)]
    return done


def _local_name(text: str) -> str:
    """Returns a keyword, or the last part of a prefixed name or an IRI, in lower case. A bracket gives no name."""
    return re.split("[:#/]", text.strip("<>("))[-1].lower()


def _places(number: str) -> int:
    """Returns the places of a decimal, without trailing zeros. A double counts as having none."""
    return 0 if "e" in number.lower() else len(number.strip("\"'").partition(".")[2].rstrip("0"))
