"""Times the two SPARQL engines on the real fleet of 2018, and the loading of Oxigraph's index against a bare load.

usage: python benchmarks/sparql.py BACKBLAZE WORK [--queries FOLDER] [--only engines|index]

Each query is a whole process, and both engines must give the same answer. Oxigraph's side takes about a quarter of an
hour and 7 GB. The workspace with its index is kept in WORK for the next run.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import backblaze
import fleets
from measuring import describe_machine, kgdrive, run, table_header, table_row
from pyoxigraph import Store

from kgdrive.sparql.prepare import named_queries

_INDEX_DAYS = 20
_LOAD_INDEX = ("query", "ASK {}", "--engine", "oxigraph")
_BARE_LOAD = """
import sys, pyoxigraph
store = pyoxigraph.Store(sys.argv[1])
store.bulk_load(path=sys.argv[2], lenient=True)
store.flush()
"""


def engines(args: argparse.Namespace) -> None:
    facts, workspace = fleets.prepare("2018", args.work, args.backblaze), args.work / "sparql"
    run(kgdrive("build-kg", facts["days"], facts["next_file"], "--no-index", "-w", workspace))
    run(kgdrive(*_LOAD_INDEX, "-w", workspace))
    print(table_header("Query", "Column engine", "Oxigraph"), flush=True)
    for file in [*named_queries().values(), *sorted(args.queries.glob("*.rq") if args.queries else ())]:
        values = ["--set", f"serial={facts['serials'][0]}"] if file.stem == "drive-history" else []
        command = kgdrive("query", file, *values, "--format", "csv", "-w", workspace, "--engine")
        columns, oxigraph = (run([*command, engine]) for engine in ("columns", "oxigraph"))
        assert columns.output == oxigraph.output, f"The engines differ on {file.stem}."
        print(
            table_row(f"`{file.stem}`", *(f"{each.seconds:.1f} s, {each.gb:.2f} GB" for each in (columns, oxigraph))),
            flush=True,
        )


def index(args: argparse.Namespace) -> None:
    files = sorted(fleets.prepare("2018", args.work, args.backblaze)["days"].iterdir())[:_INDEX_DAYS]
    with TemporaryDirectory(dir=args.work) as scratch:
        workspace, triples, bare_store = (Path(scratch, name) for name in ("workspace", "all.nt", "bare"))
        run(kgdrive("build-kg", *files, "--no-index", "-w", workspace))
        own = run(kgdrive(*_LOAD_INDEX, "-w", workspace))
        run(kgdrive("export", "-o", triples, "-w", workspace))
        bare = run([sys.executable, "-c", _BARE_LOAD, bare_store, triples])
        store = max(workspace.glob("index/*/oxigraph"), key=lambda path: int(path.parent.name))
        assert _counts(store) == _counts(bare_store) != [], "The stores differ."
        count = json.loads(run(kgdrive("info", "--json", "-w", workspace)).output)["triples"]
        size = sum(path.stat().st_size for path in store.iterdir())
    print(
        f"Loading the index of {count:,} triples takes {own.seconds:.0f} s, {own.gb:.1f} GB and {size / count:.0f} "
        f"bytes a triple. A bare `bulk_load` takes {bare.seconds:.0f} s."
    )


def _counts(store: Path) -> list[list[str]]:
    """Returns each predicate with its number of triples and of distinct objects."""
    query = "SELECT ?p (COUNT(*) AS ?n) (COUNT(DISTINCT ?o) AS ?objects) { ?s ?p ?o } GROUP BY ?p ORDER BY ?p"
    return [list(map(str, found)) for found in Store.read_only(str(store)).query(query)]


def main() -> None:
    parts = {"engines": engines, "index": index}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backblaze", type=Path, help=f"{backblaze.FOLDER_HELP}: 2018Q1 and 2018Q2")
    parser.add_argument("work", type=Path, help="a folder for the inputs and workspaces")
    parser.add_argument("--queries", type=Path, metavar="FOLDER", help="time its .rq files after the named queries")
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    print(describe_machine(), end="\n\n")
    for name in [args.only] if args.only else parts:
        parts[name](args)


if __name__ == "__main__":
    main()
