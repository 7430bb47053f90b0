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
from kgdrive.ingest import checkpoint as resume
from kgdrive.mapping.nquads import joined, quad_lines
from kgdrive.sources.simulated import FIRST_DAY, write_fleet
from kgdrive.sparql import index
from kgdrive.workspace.folder import Workspace, is_workspace
from kgdrive.workspace.models import load_model, model_names

COMMANDS = {
    "build-kg": lambda root: kgdrive.build_kg("days", "correction.csv", context="firmware", workspace=root),
    "first-build": lambda root: kgdrive.build_kg("days", workspace=root),
    "infer": lambda root: kgdrive.infer(workspace=root),
    "train-rgcn": lambda root: kgdrive.train_rgcn(device="cpu", horizon=7, until="2199-01-01", workspace=root),
}


def prepare(command):
    """The input files, and the workspace `before`."""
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
    # A small build would be over before its second note, or its index's second step.
    resume._WORK_PER_NOTE = index._SECONDS_PER_STEP = 0
    started.send(None)
    COMMANDS[command](root)


def run_apart(processes, command, root, kill_after=None):
    """(whether it was killed, the seconds that it ran)."""
    ours, theirs = processes.Pipe()
    process = processes.Process(target=run, args=(command, root, theirs))
    process.start()
    theirs.close()
    ours.recv()
    began = time.monotonic()
    process.join(kill_after)
    if process.is_alive():
        process.kill()
        process.join()
    assert process.exitcode in (0, -signal.SIGKILL), f"{command} failed"
    return process.exitcode != 0, time.monotonic() - began


def state(root, with_sparql):
    """(the triples, the models), after checking that none is doubled and that SPARQL gives the same triples."""
    if not is_workspace(root):
        return set(), {}
    workspace = Workspace(root)
    files = workspace.manifest().triple_files().values()
    models = {name: load_model(workspace, name)[1] for name in model_names(workspace)}
    if not with_sparql:
        return {workspace.read(name) for name in files}, models
    lines = b"".join(joined(chunk) for name in files for chunk in quad_lines(workspace.table(name)))
    quads = list(parse(lines, RdfFormat.N_QUADS))
    assert len(quads) == len(set(quads)), "a triple is doubled"
    assert set(index.open_index(workspace)) == set(quads), "SPARQL differs from the tables"
    return set(quads), models


def files(root):
    """All but the locks and the index, whose bytes vary."""
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: (root / path).read_bytes() for path in paths if path.parts[0] != "index"}


def copy(source, target):
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, Path(target))


def main(command, kills, seed):
    processes, chance, found = multiprocessing.get_context("forkserver"), random.Random(seed), Counter()
    heavy = {"train-rgcn": ["kgdrive.forecast.train"]}.get(
        command, ["kgdrive.reasoning.infer", "kgdrive.reasoning.rules.daily"]
    )
    processes.set_forkserver_preload(["kgdrive.ingest.build", "pandas", *heavy])
    with_sparql = command != "train-rgcn"
    prepare(command)
    _, seconds = run_apart(processes, command, whole := copy("before", "undisturbed"))
    before, after = (state(copy(root, "look"), with_sparql) for root in ("before", whole))
    assert before != after
    while found["kills"] < kills:
        killed, ran = run_apart(processes, command, root := copy("before", "killed"), chance.uniform(0, seconds))
        if not killed:
            seconds = (seconds + ran) / 2
            continue
        left = state(copy(root, "look"), with_sparql)  # on a copy, since a query mends the index
        assert left in (before, after), "the workspace holds a part of the change"
        found.update(
            {"kills": 1, "after the commit": left == after, "with notes": (root / "unfinished/notes.json").exists()}
        )
        _, ran = run_apart(processes, command, root)
        seconds = max(seconds, ran)
        assert state(root, with_sparql) == after, "the second run gave another graph"
        assert files(root) == files(whole), f"other files: {files(root).keys() ^ files(whole).keys()}"
    print(
        f"{command}: {found['kills']} kills, {found['after the commit']} of them after the commit, and "
        f"{found['with notes']} with notes to resume from. Nothing was lost or doubled."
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
