"""Saves a result's report as one HTML file and, on request, its figures as files of their own."""

from pathlib import Path
from pkgutil import resolve_name

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, output_path, replacing

FIGURE_FORMATS = ("png", "svg")

# For each class of result, the function that makes its `Page`. Each is imported on use, as some load torch.
_PAGES: dict[str, str] = {
    "Backtest": "kgdrive.report.backtest:page",
    "Comparison": "kgdrive.report.comparison:page",
    "Explanation": "kgdrive.report.explanation_page:page",
    "PaperComparison": "kgdrive.report.paper_comparison:page",
    "PaperResult": "kgdrive.report.paper:page",
    "Regression": "kgdrive.report.regression:page",
}


def check_destination(path: PathLike | None, figures: str | None = None) -> None:
    """Rejects a bad file name or figure format. Commands call it first, so that no long run is wasted."""
    if figures is not None and figures not in FIGURE_FORMATS:
        raise KgdriveError(f"--figures {figures!r} is not a format. {suggest(figures, FIGURE_FORMATS)}")
    if path is not None:
        output_path(path, (".html", ".htm"))
    elif figures:
        raise KgdriveError("--figures saves a report's figures beside it. Add -o REPORT.html.")


def save_report(result: object, path: PathLike, *, figures: str | None = None) -> list[Path]:
    """Writes a result as an HTML report that opens offline.

    Args:
        result: What `backtest`, `compare`, `explain`, `regress` or `train_paper` returned.
        path: The file to write, ending in .html or .htm. Its folder must exist.
        figures: "png" or "svg", to also save each figure beside the report, as REPORT-FIGURE.png or .svg.

    Returns:
        The files that were written, with the report first.
    """
    # Imported here because the command line loads this module at start, and matplotlib is slow to load.
    from kgdrive.report.figures.output import figure_bytes
    from kgdrive.report.page import Chart, Page

    check_destination(path, figures)
    if not (isinstance(result, Page) or type(result).__name__ in _PAGES):
        raise KgdriveError(f"A {type(result).__name__} has no report. Give one of: {', '.join(_PAGES)}.")
    page = result if isinstance(result, Page) else resolve_name(_PAGES[type(result).__name__])(result)
    target = Path(path)
    files = {target: page.html().encode()}
    for block in page.blocks:
        if figures and isinstance(block, Chart):
            files[target.with_name(f"{target.stem}-{block.name}.{figures}")] = figure_bytes(block.figure, figures)
    for name, content in files.items():
        with replacing(name) as file:
            file.write(content)
    return list(files)
