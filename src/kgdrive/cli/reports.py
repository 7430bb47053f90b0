"""Saves the HTML report that a command's -o option asks for."""

from pathlib import Path

from typer import echo

import kgdrive


def write_report(result: object, output: Path | None, figures: str | None = None) -> None:
    """Saves the result's HTML report if -o was given, and names the files on stderr."""
    if output:
        echo(f"Wrote {', '.join(map(str, kgdrive.save_report(result, output, figures=figures)))}.", err=True)
