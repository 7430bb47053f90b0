"""Times every command, page and API path, and prints the two tables of docs/performance.md.

usage: python benchmarks/performance.py BACKBLAZE WORK [--release REVISION] [--table targets|commands]

Figures are saved in WORK as they are measured. A later run of the same code measures only those that are missing,
unless it has --again. The exit status is 1 if a command failed.
"""

import argparse
import shutil
import sys
from compileall import compile_dir
from fnmatch import fnmatchcase
from pathlib import Path

import backblaze
import fleets
import stand_ins
from fleets import FLEETS
from measuring import describe_machine
from performance_tables import COLUMNS, commands_table, filled_in, targets_table
from runner import CHECKOUT, Code, Results, Runner
from steps import STEPS
from targets import TARGETS, TENFOLD

TABLES = {"targets": targets_table, "commands": commands_table}


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backblaze", type=Path, help=f"{backblaze.FOLDER_HELP}: 2018Q1 and 2018Q2")
    parser.add_argument("work", type=Path, help="a folder for the inputs, workspaces and figures")
    parser.add_argument("--release", metavar="REVISION", help="a git revision or a checkout to compare with")
    parser.add_argument("--table", choices=TABLES, action="append", help="only what this table needs")
    parser.add_argument("--fleet", choices=FLEETS, action="append", help="only this fleet")
    parser.add_argument("--step", metavar="PATTERN", action="append", help="only steps such as 'predict*'")
    parser.add_argument("--again", action="store_true", help="measure again what is already saved")
    parser.add_argument("--prepare", action="store_true", help="only write the inputs, and the release's workspaces")
    parser.add_argument("--results", type=Path, metavar="FILE", help="only print the tables, from this file")
    parser.add_argument("--into", type=Path, metavar="FILE", help="put the tables into docs/performance.md")
    return parser


def wanted(args: argparse.Namespace) -> list[tuple[str, str, bool]]:
    """Returns the fleet and step of each figure to measure, and whether it is the release's.

    They are sorted by step, so the two sides of a ratio run close together.
    """
    found = set()
    if "targets" in args.table:
        works = (work for target in (*TARGETS, *TENFOLD.values()) for work in (target.work, target.against) if work)
        found |= {(work.fleet, step, work.of_release) for work in works for step in work.steps}
    if "commands" in args.table:
        shown = {name: step for name, step in STEPS.items() if step.is_shown}
        found |= {(fleet, name, False) for name, step in shown.items() for fleet in COLUMNS if step.runs_on(fleet)}
    return [
        (fleet, step, of_release)
        for fleet, step, of_release in sorted(found, key=lambda each: (list(STEPS).index(each[1]), each))
        if fleet in (args.fleet or FLEETS)
        and any(fnmatchcase(step, pattern) for pattern in args.step or ["*"])
        and (args.release or not of_release)
    ]


def measure(args: argparse.Namespace) -> Results:
    work, archives = args.work.resolve(), args.backblaze.resolve()
    codes = [Code(CHECKOUT), *([Code.of_release(args.release, work)] if args.release else [])]
    results = Results(work / f"results-{codes[0].digest}.json")
    results.saved["machine"] = describe_machine()
    if args.release and results.saved.setdefault("release", codes[1].digest) != codes[1].digest:
        sys.exit(f"{results.path} compares with another release. Delete it, or name another WORK folder.")
    for folder in work.glob("workspaces/*"):  # Those of earlier states of the checkout will not be used again.
        if folder.name != codes[0].digest and not folder.name.startswith("release-"):
            shutil.rmtree(folder)
    for code in codes:  # An installed package is compiled too.
        compile_dir(code.root / "src", quiet=1)
    stand_ins.write_all(files := work / "stand-ins")
    todo = wanted(args)
    for fleet in {fleet for fleet, *_ in todo}:
        fleets.prepare(fleet, work, archives)
    if args.again:
        for each in todo:
            results.forget(*each)
    with stand_ins.serving(files) as server:
        runners = {code.is_release: Runner(code, work, archives, results, files, server) for code in codes}
        for fleet, step, of_release in todo:
            figures = results.get(fleet, step, of_release)
            if args.prepare:
                if of_release and (earlier := STEPS[step].after):
                    runners[True].workspace(fleet, earlier)
            elif not figures or "error" in figures:
                runners[of_release].measure(fleet, step)
    shutil.rmtree(work / "scratch", ignore_errors=True)
    print(f"The figures are in {results.path}.", file=sys.stderr)
    return results


def main() -> None:
    args = arguments().parse_args()
    args.table = args.table or list(TABLES)
    results = Results(args.results) if args.results else measure(args)
    if not args.prepare:
        parts = {"machine": results.saved["machine"]} | {name: TABLES[name](results) for name in args.table}
        print(*parts.values(), sep="\n\n")
        if args.into:
            args.into.write_text(filled_in(args.into.read_text(), parts))
    sys.exit(any("error" in figures for figures in results.saved["figures"].values()))


if __name__ == "__main__":
    main()
