"""Measures the table in docs/performance.md, and prints each row as soon as it is measured.

usage: python benchmarks/performance.py WORK_FOLDER [ROW...] [--small]

The first run puts its inputs (4 GB) and an environment for Morph-KGC and maplib into WORK_FOLDER, and later runs use
them again. Workspaces are built anew in every run. --small checks this script on a thirtieth of the drives.
"""

import argparse
import json
import os
import platform
import shutil
import sys
import traceback
from functools import cache
from importlib.metadata import version
from pathlib import Path
from statistics import median

import map as map_benchmark
from bench import Bench, kgdrive, row

INDEX_DAYS = 20
FLEETS = {"A year of Backblaze: 100M readings": 100e6 / 365, "A year of a million drives": 1e6}
RATES = {}  # maps each estimate's name to (its value for one drive over a year, its unit)
BARE_LOAD = """
import sys, pyoxigraph
store = pyoxigraph.Store(sys.argv[1])
store.bulk_load(path=sys.argv[2], lenient=True)
store.flush()
"""
SUMMARY = """
import sys, pyoxigraph
query = "SELECT ?p (COUNT(*) AS ?n) (COUNT(DISTINCT ?o) AS ?objects) { ?s ?p ?o } GROUP BY ?p ORDER BY ?p"
print([list(map(str, found)) for found in pyoxigraph.Store.read_only(sys.argv[1]).query(query)])
"""


def map_rows(bench):
    folder, peers = bench.fresh("map"), bench.peers()
    folder.mkdir()
    rows = map_benchmark.write_inputs(folder, bench.history, 1_000_000)
    commands = {
        "kgdrive": kgdrive("map", "mapping.yml", "-o", "out.nt"),
        "Morph-KGC": [peers, "-m", "morph_kgc", "morph.ini"],
        "maplib": [peers, "with_maplib.py"],
    }
    seconds, digests = {}, {}
    for tool, command in commands.items():
        seconds[tool] = bench.run(command, folder).seconds
        digests[tool] = map_benchmark.digest(folder / "out.nt")
        (folder / "out.nt").unlink()
        if tool == "kgdrive":
            continue
        assert digests[tool] == digests["kgdrive"], f"{tool} made other triples"
        ratio = seconds[tool] / seconds["kgdrive"]
        row(
            f"`map`, {rows:,} real rows to {digests[tool][0]:,} triples, against {tool} {bench.peer_version(tool)}",
            f"{ratio:.1f}x ({seconds['kgdrive']:.1f} s against {seconds[tool]:.1f} s)",
        )


@cache
def built(bench, size):
    return bench.build(size, bench.csvs(size))


def build_rows(bench):
    for size in ("paper-size", "real"):
        root, run = built(bench, size)
        held = bench.info(root)
        work = f"`build-kg --no-index`, {size}: {held['readings']:,} readings, {held['triples']:,} triples"
        row(work, f"{run.seconds:.0f} s, {run.gb:.2f} GB")
        sizes = {path.name: path.stat().st_size / held["triples"] for path in (root / "tables").iterdir()}
        own = sum(size for name, size in sizes.items() if not name.startswith("readings"))
        measured = f"{own:.2f} ({sum(sizes.values()):.2f} with the checked rows)"
        row(f"Bytes a triple on disk, {size}", measured)
        years = held["readings"] / 365
        if size == "real":
            RATES["Tables on disk"] = sum(sizes.values()) * held["triples"] / 1e9 / years, "GB"
        else:
            RATES["`build-kg --no-index`"] = run.seconds / 60 / years, "min"
            RATES["The memory to build, at most"] = run.gb / held["drives"], "GB"


def scaling_rows(bench):
    cases = [
        (f"days, {size}", size, bench.csvs(size)[: len(bench.csvs(size)) // 10]) for size in ("paper-size", "real")
    ]
    for case, size, files in [*cases, ("drives, paper-size", "paper-size", bench.csvs("half-fleet"))]:
        (small_root, small), (large_root, large) = bench.build("tenth", files), built(bench, size)
        rows = bench.info(large_root)["readings"] / bench.info(small_root)["readings"]
        time, memory = large.seconds / small.seconds, large.gb / small.gb
        row(
            f"`build-kg` on ten times the {case} ({rows:.1f}x the rows)",
            f"{time:.1f}x the time, {memory:.2f}x the memory",
        )


@cache
def indexed(bench):
    root, _ = bench.build("indexed", bench.csvs("real")[:INDEX_DAYS])
    return root, bench.run(kgdrive("query", "ASK {}", "--engine", "oxigraph", "-w", root))


def index_rows(bench):
    (root, own), bare_store = indexed(bench), bench.fresh("bare")
    bench.run(kgdrive("export", "-o", triples := root / "all.nt", "-w", root))
    bare = bench.run([sys.executable, "-c", BARE_LOAD, bare_store, triples])
    store = max(root.glob("index/*/oxigraph"), key=lambda path: int(path.parent.name))
    found = [bench.run([sys.executable, "-c", SUMMARY, path]).output for path in (store, bare_store)]
    assert found[0] == found[1] != "", "the stores differ"
    held, ratio = bench.info(root), bare.seconds / own.seconds
    count, years = held["triples"], held["readings"] / 365
    size = sum(path.stat().st_size for path in store.iterdir()) / count
    RATES["Loading the index"] = own.seconds / 3600 / years, "h"
    RATES["The index on disk"] = size * count / 1e9 / years, "GB"
    row(
        f"Loading the SPARQL index, {count:,} real triples, against a bare `bulk_load`",
        f"{ratio:.2f}x ({own.seconds:.0f} s against {bare.seconds:.0f} s), {own.gb:.1f} GB, {size:.0f} bytes a triple",
    )


def start_rows(bench):
    seconds = median(bench.run(kgdrive("--help")).seconds for _ in range(5))
    row("`kgdrive --help`", f"{seconds:.2f} s")
    with bench.csvs("real")[0].open() as file:
        serial = dict(zip(next(file).split(","), next(file).split(","), strict=True))["serial_number"]
    command = kgdrive("query", "drive-history", "--set", f"serial={serial}", "-w", indexed(bench)[0])
    runs = [bench.run(command) for _ in range(5)]
    assert serial in runs[0].output
    seconds = median(run.seconds for run in runs)
    row(f"`query drive-history` for one drive, on {INDEX_DAYS} real days", f"{seconds:.2f} s")


def daily_rows(bench):
    *past, today = bench.csvs("real")
    roots = {days: bench.build(f"past-{days}", past[-days:])[0] for days in (180, 30)}

    def one_day(days):
        root = shutil.copytree(roots[days], bench.fresh("today"), copy_function=os.link)
        commands = (("build-kg", today, "--no-index"), ("predict", "-o", root / "risks.csv"))
        runs = [bench.run(kgdrive(*command, "-w", root)) for command in commands]
        return sum(run.seconds for run in runs), max(run.gb for run in runs)

    (long, gb), (short, _) = (
        sorted(side)[1] for side in zip(*[(one_day(180), one_day(30)) for _ in range(3)], strict=True)
    )
    drives = bench.info(roots[180])["readings"] / 180
    RATES["Adding a day, then `predict`, at most"] = long / 60 / drives, "min"
    RATES["Their memory, at most"] = gb / drives, "GB"
    row(
        "Adding one real day to 180 and then `predict`, against the same on 30",
        f"{long / short:.2f}x ({long:.1f} s against {short:.1f} s), {gb:.1f} GB",
    )


def layer_rows(bench):
    script = Path(__file__).resolve().with_name("layer.py")
    output = bench.run([sys.executable, script, bench.full_history, "--json", *["--small"] * bench.small]).output
    for found in map(json.loads, output.splitlines()):
        work = f"{found['work']}, against {found['peer']}" if found.get("peer") else found["work"]
        row(work, found["measured"])


def paper_rows(bench):
    for size in ("paper-size", "real"):
        root, build = bench.build("experiment", bench.csvs(size), "--mapping", "paper")
        train = bench.run(kgdrive("train-rgcn", "--preset", "paper", "--device", "cpu", "-w", root))
        seconds, gb = build.seconds + train.seconds, max(build.gb, train.gb)
        measured = f"{seconds:.0f} s ({build.seconds:.0f} s to build), {gb:.1f} GB"
        row(f"The paper's experiment, CSVs to metrics, {size}", measured)


def train_rows(bench):
    for size in ("paper-size", "real"):
        run = bench.run(kgdrive("train-rgcn", "--device", "cpu", "-w", built(bench, size)[0]))
        row(f"`train-rgcn`, the default model, {size}", f"{run.gb:.1f} GB, {run.seconds:.0f} s")
        if size == "paper-size":
            quarters = bench.info(built(bench, size)[0])["readings"] / 92
            RATES["`train-rgcn` on a quarter of it, at most"] = run.seconds / 60 / quarters, "min"
            RATES["The memory to train, at most"] = run.gb / quarters, "GB"


ROWS = {
    "build": build_rows,
    "scaling": scaling_rows,
    "index": index_rows,
    "start": start_rows,
    "daily": daily_rows,
    "map": map_rows,
    "layer": layer_rows,
    "paper": paper_rows,
    "train": train_rows,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    args = parser.parse_intermixed_args()
    if unknown := set(args.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)!r}")
    bench, failed = Bench(args.work.resolve(), args.shared.resolve(), args.small), []
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    print(f"{bench.processor()}, {os.cpu_count()} cores, {memory:.0f} GB. Python {platform.python_version()}, ", end="")
    print(", ".join(f"{name} {version(name)}" for name in ("pyarrow", "pyoxigraph", "torch", "torch-geometric")))
    print("\n| Work | Measured |\n|---|---|", flush=True)
    for name in args.rows or ROWS:
        try:
            ROWS[name](bench)
        except Exception:  # go on, so that one broken row does not lose the others
            traceback.print_exc()
            failed.append(name)
    print(f"\n| Estimate | {' | '.join(FLEETS)} |\n|---|---|---|")
    for name, (rate, unit) in RATES.items():
        print(f"| {name} |", *(f"{float(f'{rate * drives:.2g}'):g} {unit} |" for drives in FLEETS.values()))
    shutil.rmtree(bench.scratch)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
