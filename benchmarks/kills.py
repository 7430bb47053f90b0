"""Kills a command at random moments, and checks that nothing is lost or doubled.

After each kill the workspace must hold all that it held before or all that the command adds, and SPARQL must equal
the tables. The command then runs again, and must leave the files of an undisturbed run. The fleet is simulated.
"""

import argparse
import logging
import multiprocessing
import os
import random
import shutil
import signal
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from pyoxigraph import RdfFormat, parse

import kgdrive
from kgdrive._common.columns import text_bytes
from kgdrive.ingest import checkpoint, small_files
from kgdrive.mapping.nquads import quad_lines
from kgdrive.sources.simulated import FIRST_DAY, write_fleet
from kgdrive.sparql import index
from kgdrive.sparql.ontology import ONTOLOGY_GRAPH
from kgdrive.workspace import day_files
from kgdrive.workspace.folder import Workspace, is_workspace
from kgdrive.workspace.models import load_model, model_names

FORMAT_1 = Path(__file__).resolve().parents[1] / "tests/fixtures/format-1"
COMMANDS = {
    "build-kg": lambda root: kgdrive.build_kg("days", "correction.csv", context="firmware", workspace=root),
    "first-build": lambda root: kgdrive.build_kg("days", workspace=root),
    "infer": lambda root: kgdrive.infer(workspace=root),
    "migrate": lambda root: kgdrive.build_kg(FORMAT_1 / "next-day.csv", index=False, workspace=root),
    "train-rgcn": lambda root: kgdrive.train_rgcn(device="cpu", horizon=7, until="2199-01-01", workspace=root),
}


def prepare(command):
    """Writes the input files, and the workspace `before` that the command starts from."""
    if command == "migrate":
        shutil.copytree(FORMAT_1 / "workspace", "before")
        return
    if command == "train-rgcn":
        write_fleet(Path("days"), drives=1500, days=45, seed=0)
        kgdrive.build_kg("days", index=False, workspace="before")
        kgdrive.train_rgcn(device="cpu", horizon=7, until="2199-01-01", seed=1, workspace="before")
        return
    write_fleet(Path("days"), drives=20, days=6, seed=0)
    Path("correction.csv").write_text(
        f"date,serial_number,model,failure,smart_5_raw\n{FIRST_DAY},SIM00001,SIMULATED 4TB,0,77\n"
    )
    Path("firmware.csv").write_text(f"date,serial_number,firmware\n{FIRST_DAY},SIM00001,A\n")
    if command == "first-build":
        Path("before").mkdir()
        return
    kgdrive.build_kg(*sorted(Path("days").iterdir())[:2], workspace="before")
    if command == "infer":
        kgdrive.build_kg("days", "correction.csv", workspace="before")
    else:
        kgdrive.infer("five-counters", workspace="before")


def run(command, root, started):
    # Save progress at every chance, or so small a build would be over before its second checkpoint.
    checkpoint._WORK_PER_SAVE = 0
    index._SECONDS_PER_STEP = 0
    small_files._MOST_FILES, day_files._MOST_READINGS = 2, 400 if command == "migrate" else 90
    started.send(None)
    COMMANDS[command](root)


def run_in_process(processes, command, root, kill_after=None):
    """Runs a command in a process of its own. Returns whether it was killed, and how many seconds it ran."""
    receiver, sender = processes.Pipe()
    process = processes.Process(target=run, args=(command, root, sender))
    process.start()
    sender.close()
    receiver.recv()
    began = time.monotonic()
    process.join(kill_after)
    if process.is_alive():
        process.kill()
        process.join()
    assert process.exitcode in (0, -signal.SIGKILL), f"{command} failed"
    return process.exitcode != 0, time.monotonic() - began


def state(root, with_sparql):
    """Returns the triples and the models. With `with_sparql`, checks that no triple is doubled and SPARQL agrees."""
    if not is_workspace(root):
        return set(), {}
    workspace = Workspace(root)
    files = workspace.manifest().triple_files().values()
    models = {name: load_model(workspace, name)[1] for name in model_names(workspace)}
    if not with_sparql:
        return {workspace.read(name) for name in files}, models
    lines = b"".join(text_bytes(chunk) for name in files for chunk in quad_lines(workspace.table(name)))
    quads = list(parse(lines, RdfFormat.N_QUADS))
    assert len(quads) == len(set(quads)), "a triple is doubled"
    indexed = {quad for quad in index.open_index(workspace) if str(quad.graph_name) != f"<{ONTOLOGY_GRAPH}>"}
    assert indexed == set(quads), "SPARQL differs from the tables"
    return set(quads), models


def files(root):
    """Returns the content of each file but the locks, the index, and the unused tables, which go after a day."""
    used = Workspace(root).manifest().files()
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
    paths = (path for path in paths if path.parts[0] != "tables" or path.suffix != ".parquet" or path.name in used)
    return {path: (root / path).read_bytes() for path in paths if path.parts[0] != "index"}


def copy(source, target):
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, Path(target))


def main(command, kills, seed):
    chance, counts = random.Random(seed), Counter()
    processes = multiprocessing.get_context("forkserver")
    # Import the slow modules in advance, so that kills land in the command's work and not in its imports.
    if command == "train-rgcn":
        slow_modules = ["kgdrive.forecast.train"]
    else:
        slow_modules = ["kgdrive.reasoning.infer", "kgdrive.reasoning.rules.daily", "scipy.stats"]
    processes.set_forkserver_preload(["kgdrive.ingest.build", "pandas", *slow_modules])
    with_sparql = command != "train-rgcn"
    prepare(command)
    undisturbed = copy("before", "undisturbed")
    _, seconds = run_in_process(processes, command, undisturbed)
    before, after = (state(copy(root, "look"), with_sparql) for root in ("before", undisturbed))
    assert before != after
    while counts["kills"] < kills:
        root = copy("before", "killed")
        killed, ran = run_in_process(processes, command, root, chance.uniform(0, seconds))
        if not killed:
            seconds = (seconds + ran) / 2
            continue
        left = state(copy(root, "look"), with_sparql)  # on a copy, since a query repairs the index
        assert left in (before, after), "the workspace holds a part of the change"
        if command == "migrate":
            manifest = Workspace(root).manifest()
            assert manifest.format_version == (2 if left == after else 1), "the migration was a commit of its own"
            assert not Workspace(root).damaged(manifest), "a table is lost"
        counts["kills"] += 1
        counts["after the commit"] += left == after
        counts["with notes"] += (root / "unfinished/notes.json").exists()
        _, ran = run_in_process(processes, command, root)
        seconds = max(seconds, ran)
        assert state(root, with_sparql) == after, "the second run gave another graph"
        assert files(root) == files(undisturbed), f"other files: {files(root).keys() ^ files(undisturbed).keys()}"
    print(
        f"{command}: {counts['kills']} kills, {counts['after the commit']} of them after the commit, and "
        f"{counts['with notes']} with notes to resume from. Nothing was lost or doubled."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", choices=COMMANDS, default="build-kg")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main(options.command, options.kills, options.seed)
