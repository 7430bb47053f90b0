"""Runs small mappings, and compares their output with TriG."""

import io
from pathlib import Path
from textwrap import dedent, indent

from helpers import dataset
from pyoxigraph import RdfFormat, parse

from kgdrive import map_tables


def run(body, source="[a.csv~csv]", others="", top="", options=None, **files):
    """Map with one triples map whose keys are `body`; it begins on line 5."""
    for name, content in files.items():
        Path(f"{name}.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    head = f"prefixes: {{ex: 'http://e/'}}\nmappings:\n  main:\n    sources: [{source}]\n"
    Path("m.yml").write_text(
        head + indent(dedent(body).strip("\n"), "    ") + "\n" + indent(dedent(others), "  ") + "\n" + top
    )
    count = map_tables("m.yml", out := io.BytesIO(), **options or {})
    assert count == len(out.getvalue().split(b"\n")) - 1
    return out.getvalue()


def trig(text):
    head = "PREFIX : <http://e/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> "
    return dataset("".join(f"{quad} .\n" for quad in parse(head + text, RdfFormat.TRIG)))


def check(output, expected):
    assert dataset(output) == trig(expected)
    assert output.count(b"\n") == len(trig(expected))
