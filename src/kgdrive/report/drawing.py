"""Draws the part of the knowledge graph around one reading, for `kgdrive draw` and a drive's web page.

The reading is in the middle. Its values fan out to the left, and its links to other nodes to the right.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from rich.cells import cell_len

from kgdrive._common.files import PathLike, output_path, replacing
from kgdrive._common.options import DateLike
from kgdrive.fleet.neighbourhood import Edge, GraphNode, Neighbourhood, neighbourhood
from kgdrive.report.figures.output import figure_bytes, inline_svg
from kgdrive.report.figures.style import BLUE, INK, MUTED, ORANGE, PAPER, RED, styled
from kgdrive.report.text import printable

_COLOURS = {"reading": INK, "resource": BLUE, "value": MUTED, "good": BLUE, "failed": RED}
_LONGEST_LABEL, _MAX_OBJECTS, _ROWS_ON_A_PAGE = 28, 5, 30
# Sizes in inches. Widths are estimated from the number of characters, as measuring text is slow.
_ROW, _CHARACTER, _PADDING, _MAX_BEND, _ARROW, _TITLE = 0.27, 0.074, 0.14, 0.5, 0.1, 0.4


@dataclass
class _Branch:
    """An edge, with the edges that lead on from its object."""

    edge: Edge
    children: list["_Branch"]

    @property
    def rows(self) -> int:
        """Counts the rows of the picture that this branch takes up."""
        return sum(child.rows for child in self.children) or 1


def draw(serial: str, output: PathLike, *, date: DateLike | None = None, workspace: PathLike | None = None) -> Path:
    """Draws the graph around one reading of a drive.

    Args:
        serial: The drive's serial number.
        output: The file to write, ending in .png, .svg or .pdf.
        date: The day of the reading, as a date or "YYYY-MM-DD". By default, the drive's last reading.
        workspace: The workspace folder. By default $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        The file that was written.
    """
    path = output_path(output, (".png", ".svg", ".pdf"))
    figure = neighbourhood_figure(neighbourhood(serial, date=date, workspace=workspace))
    with replacing(path) as file:
        file.write(figure_bytes(figure, path.suffix[1:].lower()))
    return path


def neighbourhood_svg(graph: Neighbourhood, highlight: Collection[str] = ()) -> Markup:
    return inline_svg(neighbourhood_figure(graph, highlight), f"The graph around: {_title(graph)}")


@styled()
def neighbourhood_figure(graph: Neighbourhood, highlight: Collection[str] = ()) -> Figure:
    """Draws the graph as a tree. Edges whose predicate is in `highlight` stand out in orange."""
    branches = _branches(graph.reading, graph.edges, {graph.reading})
    left = [branch for branch in branches if branch.edge.object.kind == "value" and branch.edge.predicate != "date"]
    right = [branch for branch in branches if branch not in left]
    # A path of three edges fills the width of a printed page, so then everything goes to the right if it fits.
    is_deep = any(child.children for branch in right for child in branch.children)
    if is_deep and sum(branch.rows for branch in branches) <= _ROWS_ON_A_PAGE:
        left, right = [], list(branches)
    while len(left) > sum(branch.rows for branch in right) + 2:
        right.append(left.pop())
    right.sort(key=branches.index)
    figure = Figure()  # With a layout engine it would be drawn twice.
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    reach = _draw_node(axes, graph.reading, -_width(graph.reading.label) / 2, 0, 1, False)
    west = _draw_tree(axes, left, -reach, 0, -1, highlight)
    east = _draw_tree(axes, right, reach, 0, 1, highlight)
    half = _ROW * max(len(left), sum(branch.rows for branch in right)) / 2 + 0.05
    west, east = west - 0.1, max(east, west + 1.2 * _CHARACTER * len(_title(graph))) + 0.1
    axes.text(west + 0.1, half + _TITLE / 2, _title(graph), size=10, weight="bold", va="center")
    axes.set(xlim=(west, east), ylim=(-half, half + _TITLE))
    figure.set_size_inches(east - west, 2 * half + _TITLE)
    return figure


def _title(graph: Neighbourhood) -> str:
    return f"{'Simulated drive' if graph.simulated else 'Drive'} {_label(graph.serial)} on {graph.date}"


def _branches(node: GraphNode, edges: list[Edge], seen: set[GraphNode]) -> list[_Branch]:
    """Unfolds the graph from `node` into a tree. A node that several paths reach shows its own edges only once."""
    branches = []
    for predicate, group in groupby((edge for edge in edges if edge.subject == node), lambda edge: edge.predicate):
        shown = list(group)
        if rest := shown[_MAX_OBJECTS:]:
            shown[_MAX_OBJECTS:] = [Edge(node, predicate, GraphNode("", f"and {len(rest):,} more", "value"))]
        branches += [_Branch(edge, []) for edge in shown]
    new = {branch.edge.object: branch for branch in branches if branch.edge.object not in seen}
    seen |= new.keys()
    for end, branch in new.items():
        branch.children = _branches(end, edges, seen)
    return branches


def _draw_tree(axes: Axes, branches: list[_Branch], x: float, y: float, side: int, highlight: Collection[str]) -> float:
    """Draws branches from (x, y) to the left (`side` -1) or the right (1). Returns the furthest x that they reach."""
    if not branches:
        return x
    rows = sum(branch.rows for branch in branches)
    bend = x + side * min(_MAX_BEND, 0.05 * rows)
    end = bend + side * (0.85 * max(_width(branch.edge.predicate) for branch in branches) + _ARROW)
    top, reaches = y + _ROW * rows / 2, []
    for branch in branches:
        level, top = top - _ROW * branch.rows / 2, top - _ROW * branch.rows
        highlighted = branch.edge.predicate in highlight
        colour, tip = ORANGE if highlighted else MUTED, end - side * 0.04
        line = Line2D([x, bend, tip], [y, level, level], color=colour, linewidth=1.8 if highlighted else 0.8)
        line.set(marker=">" if side > 0 else "<", markersize=4, markevery=[2])
        axes.add_artist(line)
        axes.text((bend + tip) / 2, level + 0.02, _label(branch.edge.predicate), size=8, ha="center", va="bottom")
        far = _draw_node(axes, branch.edge.object, end, level, side, highlighted)
        reaches.append(_draw_tree(axes, branch.children, far, level, side, highlight))
    return max(reaches, key=abs)


def _draw_node(axes: Axes, node: GraphNode, x: float, y: float, side: int, highlighted: bool) -> float:
    """Draws a node that begins at `x`, and returns where it ends. Values are rectangles, as is usual for RDF."""
    width, colour = _width(node.label), ORANGE if highlighted else _COLOURS[node.kind]
    corner = (min(x, x + side * width), y - 0.105)
    box = f"round,pad=0,rounding_size={0.02 if node.kind == 'value' else 0.1}"
    line = 0.8 if node.kind == "value" and not highlighted else 1.6
    axes.add_artist(FancyBboxPatch(corner, width, 0.21, boxstyle=box, fc=PAPER, ec=colour, lw=line, zorder=3))
    axes.text(x + side * width / 2, y, _label(node.label), size=8.5, ha="center", va="center_baseline", zorder=4)
    return x + side * width


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def _width(text: str) -> float:
    label = _label(text)
    return _CHARACTER * (cell_len(label) + sum(map(str.isupper, label)) / 5) + _PADDING
