"""Plain tables for terminals and pipes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

_NUMBER = re.compile(r"[<>]?[+-]?[\d,.]+%?( s| ± [\d.]+%?| \([+-][\d,]+\)| \([+-]?[\d.]+ to [+-]?[\d.]+\))*|-|")


def printable(text: str) -> str:
    """Text that cannot move the cursor or break the line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: found[0].encode("unicode_escape").decode(), text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Aligned columns, with numbers to the right. Nothing is cut or wrapped."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    columns = []
    for cells in zip(*lines, strict=True):
        width, to_right = max(map(cell_len, cells)), all(_NUMBER.fullmatch(cell) for cell in cells[1:])
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append([gap + cell if to_right else cell + gap for gap, cell in zip(gaps, cells, strict=True)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


@dataclass(frozen=True)
class TextTable:
    """A table for a page. `str` of it is the same table for a terminal."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def numeric(self) -> list[bool]:
        return [all(_NUMBER.fullmatch(row[place]) for row in self.rows) for place in range(len(self.header))]

    def __str__(self) -> str:
        return table(self.header, self.rows)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
