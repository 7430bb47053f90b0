"""One self-contained HTML page, which opens offline. All text is escaped unless it is `Markup`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from textwrap import fill

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from kgdrive.report.figures import inline_svg
from kgdrive.report.text import TextTable


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Chart:
    name: str  # of its file, when figures are saved
    figure: Figure
    caption: str

    @property
    def svg(self) -> Markup:
        return inline_svg(self.figure, self.caption)


Block = str | Heading | TextTable | Chart  # a plain string is a paragraph


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]
    simulated: bool = False

    def html(self) -> str:
        blocks = [("Markup" if isinstance(block, Markup) else type(block).__name__, block) for block in self.blocks]
        return templates().get_template("page.html").render(title=self.title, blocks=blocks, simulated=self.simulated)


def as_text(blocks: Sequence[Block]) -> str:
    """Paragraphs, headings and tables, for a terminal."""
    parts = (f"{block.text}:" if isinstance(block, Heading) else block for block in blocks)
    return "\n\n".join(
        fill(part, 110, break_on_hyphens=False) if isinstance(part, str) else str(part) for part in parts
    )


@cache
def templates(*packages: str) -> Environment:
    """The `templates` folders of `packages`, then this one's. A page extends base.html, and may use parts.html."""
    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, "kgdrive.report")])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
