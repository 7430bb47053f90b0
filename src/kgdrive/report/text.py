"""Formats counts, numbers and aligned tables as plain text, for the other modules of this package."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

# A cell such as "1,200", "2 to 5", "<0.1%", "3.2 s" or "0.31 (0.25 to 0.38)". A missing number is a dash or a blank.
_NUMBER = re.compile(
    r"[<>]?[+-]?[\d,.]+%?( s| to [\d,.]+| ± [\d.]+%?| \([+-][\d,]+\)| \([+-]?[\d,.]+%? to [+-]?[\d,.]+%?\))*|-|"
)


def printable(text: str) -> str:
    """Escapes control characters, so that text from a file cannot move the cursor or break the line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: found[0].encode("unicode_escape").decode(), text)


@dataclass(frozen=True)
class TextTable:
    """A table of formatted cells. A page renders it as HTML, and `str` lays it out for a terminal."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def numeric(self) -> list[bool]:
        """Says for each column whether it holds only numbers, and so is aligned to the right."""
        return [all(_NUMBER.fullmatch(row[column]) for row in self.rows) for column in range(len(self.header))]

    def __str__(self) -> str:
        columns = []
        for column, is_numeric in zip(zip(self.header, *self.rows, strict=True), self.numeric, strict=True):
            cells = [printable(cell) for cell in column]
            width = max(map(cell_len, cells))
            gaps = [" " * (width - cell_len(cell)) for cell in cells]
            columns.append([gap + cell if is_numeric else cell + gap for gap, cell in zip(gaps, cells, strict=True)])
        return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def count(number: int, noun: str, simulated: bool = False) -> str:
    """Returns a phrase such as "1 drive" or "2,000 simulated drives"."""
    return f"{number:,} {'simulated ' if simulated else ''}{noun}{'' if number == 1 else 's'}"


def number_cell(number: float | None, format_spec: str) -> str:
    """Formats a number for a table, with a dash for a missing one."""
    return "-" if number is None else format(number, format_spec)


def with_interval(number: float | None, interval: Sequence[float] | None, format_spec: str) -> str:
    """Formats a number like `number_cell`, followed by its interval if it has one: "0.31 (0.25 to 0.38)"."""
    if number is None or interval is None:
        return number_cell(number, format_spec)
    return f"{number:{format_spec}} ({interval[0]:{format_spec}} to {interval[1]:{format_spec}})"
