"""Times `infer` with the shipped rules, and `validate` on the newest days. It works on a copy of the workspace.

The baseline for `infer` loads all triples of a day and the week before it into Oxigraph, and runs the rules there.

usage: python benchmarks/rules.py WORKSPACE
"""

import shutil
import sys
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from pyoxigraph import RdfFormat, Store

import kgdrive
from kgdrive._common.columns import text_bytes
from kgdrive.mapping.nquads import quad_lines
from kgdrive.workspace.derived import in_graphs
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.parts import read_day
from kgdrive.workspace.vocabulary import PREFIXES


def plain_seconds(workspace: Workspace) -> float:
    """Returns the seconds that the baseline takes for the newest day, and checks that its conclusions match ours."""
    manifest, start, store = workspace.manifest(), perf_counter(), Store()
    day = max(manifest.days)
    for table in workspace.stated_tables(manifest, day - timedelta(7), day):
        for lines in quad_lines(table):
            store.bulk_load(bytes(text_bytes(lines)), RdfFormat.N_QUADS, lenient=True)
    found = {rule.iri: list(store.query(rule.text, prefixes=PREFIXES)) for rule in manifest.derived.rules}
    seconds, ours = perf_counter() - start, read_day(workspace, manifest.derived.days.get(day), day)
    for iri, triples in found.items():
        todays = {triple.subject.value for triple in triples if triple.subject.value.endswith(str(day))}
        assert todays == set(in_graphs(ours, [iri]).subjects.to_pylist()), iri
    return seconds


def main(source: str) -> None:
    with TemporaryDirectory() as folder:
        root = shutil.copytree(source, Path(folder) / "workspace", ignore=shutil.ignore_patterns("index", "models"))
        kgdrive.infer(drop=True, workspace=root)
        before, start = kgdrive.info(workspace=root), perf_counter()
        kgdrive.infer(workspace=root)
        seconds, added = perf_counter() - start, kgdrive.info(workspace=root).triples - before.triples
        print(f"infer: {before.days} days of {before.triples:,} triples in {seconds:.0f} s, adding {added:,}.")
        print(
            f"A day is {plain_seconds(Workspace(root)) / (seconds / before.days):.0f} times as fast as plain Oxigraph."
        )
        start = perf_counter()
        readings = kgdrive.validate(workspace=root).readings
        print(f"validate: {readings / (perf_counter() - start):,.0f} readings a second.")


if __name__ == "__main__":
    main(sys.argv[1])
