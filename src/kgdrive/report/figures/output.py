"""Turns a finished figure into the content of a file, or into SVG for a page."""

import io
import re
import warnings

from markupsafe import Markup
from matplotlib.figure import Figure

from kgdrive.report.figures.style import styled


@styled()
def figure_bytes(figure: Figure, kind: str, transparent: bool = False) -> bytes:
    """Returns the figure as the content of a file of some `kind`: png, svg or pdf."""
    file = io.BytesIO()
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type")) if kind == "svg" else None
    with warnings.catch_warnings():
        if kind == "svg":  # A glyph that matplotlib lacks is harmless: SVG text is drawn with the reader's fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=kind, dpi=200, transparent=transparent, metadata=metadata)
    return file.getvalue()


def inline_svg(figure: Figure, description: str) -> Markup:
    """Returns the figure as an SVG element for a page, with a `description` for screen readers."""
    svg = figure_bytes(figure, "svg", transparent=True).decode().partition("<svg")[2]
    # Group ids would repeat among a page's figures, and the style sheet would apply to the whole page.
    svg = re.sub(r"<style.*?</style>", "", re.sub(r'<g id="\w+_\d+">', "<g>", svg))
    return Markup('<svg class="figure" role="img" aria-label="{}"').format(description) + Markup(svg)
