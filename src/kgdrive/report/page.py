"""Defines a report as a list of blocks, and renders it as one HTML file that opens offline, or as terminal text.

All text is HTML-escaped.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from kgdrive.report.figures.output import inline_svg
from kgdrive.report.text import TextTable


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Chart:
    name: str  # ends the file name when the figure is saved on its own
    figure: Figure
    caption: str

    @property
    def svg(self) -> Markup:
        return inline_svg(self.figure, self.caption)


Block = str | Heading | TextTable | Chart  # a plain string is a paragraph


@dataclass(frozen=True)
class Page:
    """A report. If `simulated` is set, it opens with a notice that the drives are not real."""

    title: str
    blocks: Sequence[Block]
    simulated: bool = False

    def html(self) -> str:
        return templates().get_template("page.html").render(vars(self))


def as_text(blocks: Sequence[Block]) -> str:
    """Lays out paragraphs, headings and tables for a terminal."""
    parts = (f"{block.text}:" if isinstance(block, Heading) else block for block in blocks)
    return "\n\n".join(
        fill(part, 110, break_on_hyphens=False) if isinstance(part, str) else str(part) for part in parts
    )


def templates(*packages: str) -> Environment:
    """Returns a Jinja environment that looks in the `templates` folders of `packages`, and then in this package's."""
    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, "kgdrive.report")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(dates=_mark_dates, prose=_mark_prose)
    return environment


def _mark_dates(text: object) -> Markup:
    """Escapes text, and marks each date in it so that no line breaks at its hyphens."""
    return Markup(re.sub(r"(?<![\w/-])\d{4}-\d\d-\d\d(?![\w/-])", r"<time>\g<0></time>", str(escape(text))))


def _mark_prose(text: str) -> Markup:
    """Does the same for a sentence that is also printed in terminals, and sets its parts in backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(_mark_dates(text))))
