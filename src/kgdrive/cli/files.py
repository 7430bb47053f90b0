"""Defines `kgdrive map` and `fetch`, which make or download files and need no workspace."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive.cli.options import DatabaseOption, output_option

app = Typer()


@app.command("map")
def map_tables(
    mapping: Annotated[
        Path,
        Argument(
            metavar="MAPPING",
            help="A YARRRML file, or RML or R2RML in a .ttl file. Its source paths are relative to it.",
        ),
    ],
    output: Annotated[
        Path | None,
        output_option("A .nq, .nt or .ttl file, with or without .gz. Targets go in its folder. [default: stdout]"),
    ] = None,
    base: Annotated[str | None, Option(metavar="IRI", help="What to put before relative IRIs.")] = None,
    database: DatabaseOption = None,
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy|ymd", help="How to read 01/02/03, where a file does not settle it.")
    ] = None,
) -> None:
    """Turn any tables into RDF, with no workspace."""
    triples = kgdrive.map_tables(
        mapping, output or sys.stdout.buffer, base=base, database=database, date_order=date_order
    )
    echo(f"Wrote {triples:,} triple{'s' * (triples != 1)}.", err=True)


@app.command()
def fetch(
    periods: Annotated[list[str], Argument(metavar="PERIOD...", help="Quarters such as 2020Q3, or whole years.")],
    output: Annotated[Path, output_option("Where to put the zips.", "FOLDER")] = Path(),
    base_url: Annotated[str | None, Option(metavar="URL", help="A mirror of Backblaze's folder.")] = None,
) -> None:
    """Download Backblaze's Drive Stats, as zips that build-kg reads."""
    for path in kgdrive.fetch(*periods, folder=output, base_url=base_url):
        echo(path)
