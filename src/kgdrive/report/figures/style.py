"""Sets the colours and the matplotlib style that all figures share.

Labels are plain text and never TeX, so a logarithmic axis needs a formatter of its own.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# In dark mode, templates/style.css replaces these four. The other colours suit both modes and colour-blind readers.
INK, MUTED, GRID, PAPER = "#1f2328", "#6a737d", "#dde1e6", "#ffffff"
BLUE, ORANGE, GREEN, RED = "#2b7fd4", "#e08a00", "#12a07a", "#d9483b"
PALETTE = (BLUE, ORANGE, GREEN, "#c468a8", "#8a8f98", RED, "#56b4e9", "#9a7b2f")

_STYLE: dict[str, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "kgdrive",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.facecolor": "none",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "date.converter": "concise",
}
_DRAWING_LOCK = threading.RLock()  # matplotlib's settings are global, and a server draws in threads


@contextmanager
def styled() -> Iterator[None]:
    """Applies the project's style, as `with styled():` or as `@styled()` on a function."""
    with _DRAWING_LOCK, matplotlib.style.context(["default", _STYLE]):
        yield


def new_figure(width: float = 6.5, height: float = 3.4) -> Figure:
    """Returns an empty figure, sized in inches. The default fills the text width of a printed page."""
    return Figure(figsize=(width, height), layout="constrained")
