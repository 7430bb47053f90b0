"""Times SPARQL on the real fleet of 2018 as whole processes, and checks that both engines give the same answers.

Oxigraph's side takes about a quarter of an hour and 7 GB. `--small` tries the script on one drive in thirty.
"""

import argparse
import os
import shutil
from pathlib import Path

from bench import Bench, kgdrive, row

ROOT = Path(__file__).parents[1]


def query_arguments(bench, workspace):
    """Returns the arguments that run each named query and each of the reference data's queries, by name."""
    files = [*sorted(ROOT.glob("src/kgdrive/sparql/queries/*.rq")), *sorted((bench.shared / "queries").glob("*.rq"))]
    first = kgdrive("query", "SELECT (MIN(?s) AS ?first) { ?d kg:serialNumber ?s }", "--format", "csv", "-w", workspace)
    values = {"drive-history": ["--set", f"serial={bench.run(first).output.split()[1]}"]}
    return {file.stem: [file, *values.get(file.stem, []), "--format", "csv", "-w", workspace] for file in files}


def run_queries(bench, workspace, engine):
    for name, arguments in query_arguments(bench, workspace).items():
        yield name, bench.run(kgdrive("query", *arguments, "--engine", engine))


def engine_rows(bench, options):
    workspace = options.loaded or bench.build("loaded", [bench.history])[0]
    bench.run(kgdrive("query", "ASK {}", "--engine", "oxigraph", "-w", workspace))  # This loads the store.
    ours, theirs = dict(run_queries(bench, workspace, "columns")), {}
    for name, run in run_queries(bench, workspace, "oxigraph"):
        assert run.output == ours[name].output, f"The engines differ on {name}."
        theirs[name] = run
        row(
            f"`{name}`",
            f"{ours[name].seconds:.2f} s against {run.seconds:.1f} s: {run.seconds / ours[name].seconds:.0f}x",
        )
    row("All queries, against Oxigraph with its store loaded", f"{total(theirs) / total(ours):.0f}x")
    row("The slowest of them", f"{max(run.seconds for run in ours.values()):.2f} s, {peak(ours):.2f} GB")


def size_rows(bench, options):
    real = dict(run_queries(bench, options.loaded or bench.build("real", [bench.history])[0], "columns"))
    large = dict(run_queries(bench, bench.build("large", bench.csvs("paper-size"))[0], "columns"))
    row("The same queries at the paper's size", f"{total(large) / total(real):.1f}x the time, {peak(large):.2f} GB")


def first_answer_rows(bench, options):
    def seconds(command):
        workspace = bench.fresh("first-answer")
        steps = (["build-kg", bench.history], ["query", "failure-rate"])
        return sum(bench.run(command(*step, "-w", workspace)).seconds for step in steps)

    compare("Default `build-kg`, then `query failure-rate`", seconds, options.baseline)


def infer_rows(bench, options):
    def seconds(command):
        workspace = bench.fresh("rules")
        bench.run(command("build-kg", bench.history, "--no-index", "-w", workspace))
        return bench.run(command("infer", "-w", workspace)).seconds

    compare("`infer` with the shipped rules", seconds, options.baseline)


def compare(work, seconds, baseline):
    """Prints the time that `seconds` measures for this checkout and, if there is a baseline, the speed-up over it."""
    measured = f"{(ours := seconds(kgdrive)):.1f} s"
    if baseline:
        theirs = seconds(lambda *arguments: ["env", f"PYTHONPATH={baseline / 'src'}", *kgdrive(*arguments)])
        measured += f" against {theirs:.1f} s: {theirs / ours:.1f}x"
    row(work, measured)


def total(runs):
    return sum(run.seconds for run in runs.values())


def peak(runs):
    return max(run.gb for run in runs.values())


PARTS = {"engines": engine_rows, "first-answer": first_answer_rows, "size": size_rows, "infer": infer_rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the inputs and workspaces")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="the reference data")
    parser.add_argument("--baseline", type=Path, help="an older checkout, to compare `build-kg` and `infer` with")
    parser.add_argument("--loaded", type=Path, help="a workspace of the 2018 fleet whose index is already loaded")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    bench = Bench(options.work, options.shared, options.small)
    print(f"{bench.processor()}, {os.cpu_count()} cores\n\n| Work | Measured |\n|---|---|")
    try:
        for part in options.only:
            PARTS[part](bench, options)
    finally:
        shutil.rmtree(bench.scratch)


if __name__ == "__main__":
    main()
