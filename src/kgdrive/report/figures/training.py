"""Draws loss curves and confusion matrices, for the reports of the papers' experiments."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from kgdrive.evaluation.confusion import Confusion
from kgdrive.report.figures.style import BLUE, GRID, MUTED, new_figure, styled

_STATUSES = ("good", "failed")


@styled()
def loss_curves(losses: Mapping[str, Sequence[float]], loss: str, kept_epoch: int | None = None) -> Figure:
    """Draws a line for each series of losses by epoch. `loss` labels the y axis."""
    figure = new_figure(6.5, 2.9)
    axes = figure.add_subplot(title="Loss in training", xlabel="Epoch", ylabel=loss)
    for number, (name, values) in enumerate(losses.items()):
        axes.plot(range(1, len(values) + 1), values, label=name, linestyle=("-", "--", "-.", ":")[number % 4])
    if kept_epoch:
        axes.axvline(kept_epoch, color=MUTED, linewidth=0.8, label="weights kept")
    low, high = min(map(min, losses.values())), max(map(max, losses.values()))
    if high > 20 * low > 0:
        axes.set_yscale("log")
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
    else:
        axes.set_ylim(0, 1.05 * high or 1)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1))
    return figure


@styled()
def confusion_matrices(confusions: Mapping[str, Confusion]) -> Figure:
    """Draws two matrices to a row. Each cell is shaded by its share of its row, so that the rare class shows too."""
    rows = (len(confusions) + 1) // 2
    figure = new_figure(6.5, 2.2 * rows)
    for position, (name, confusion) in enumerate(confusions.items(), 1):
        axes = figure.add_subplot(rows, 2, position, title=name, xlabel="Answer", ylabel="Status")
        for row, counts in enumerate(confusion.matrix):
            for column, count in enumerate(counts):
                shade = (BLUE, 0.55 * count / max(sum(counts), 1))
                axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=shade, edgecolor=GRID))
                axes.text(column, row, f"{count:,}", ha="center", va="center", fontsize=11)
        axes.set_xticks((0, 1), _STATUSES)
        axes.set_yticks((0, 1), _STATUSES)
        axes.set(xlim=(-0.5, 1.5), ylim=(1.5, -0.5))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.grid(False)
    return figure
