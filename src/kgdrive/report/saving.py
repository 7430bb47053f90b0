"""A result as one HTML file, and its figures as files of their own."""

from pathlib import Path
from pkgutil import resolve_name

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, output_path, replacing
from kgdrive.report.figures import figure_bytes
from kgdrive.report.page import Chart, Page

FIGURE_FORMATS = ("png", "svg")

# For each class of result, the function that makes its `Page`. Loaded on use, as some bring torch with them.
_PAGES: dict[str, str] = {
    "Backtest": "kgdrive.report.backtest:page",
    "Comparison": "kgdrive.report.comparison:page",
    "Explanation": "kgdrive.report.explanation_page:page",
    "PaperComparison": "kgdrive.report.paper_comparison:page",
    "PaperResult": "kgdrive.report.paper_page:page",
    "Regression": "kgdrive.report.regression:page",
}


def check_destination(path: PathLike | None, figures: str | None = None) -> None:
    """Refuse a bad name or format before the work that the report is about."""
    if figures is not None and figures not in FIGURE_FORMATS:
        raise KgdriveError(f"--figures {figures!r} is not a format. {suggest(figures, FIGURE_FORMATS)}")
    if path is not None:
        output_path(path, (".html", ".htm"))
    elif figures:
        raise KgdriveError("--figures saves a report's figures beside it. Add -o REPORT.html.")


def save_report(result: object, path: PathLike, *, figures: str | None = None) -> list[Path]:
    """Write a result's page, and with `figures` (png or svg) each of its figures beside it. Returns the files."""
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
