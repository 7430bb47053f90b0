"""Counts the cases of the public RML test suites that kgdrive and Morph-KGC pass, on the same PostgreSQL server.

usage: python benchmarks/rml_conformance.py --peers PYTHON

PYTHON is the interpreter of another environment, made with
  python -m venv peers && peers/bin/pip install morph-kgc sqlalchemy 'psycopg[binary]'
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from postgres_server import running_server
from rml_suites import cases, database_of, outcome, run_kgdrive

# Reads pairs of a case's folder and its database, and prints each case's N-Quads, or null for an error.
MORPH_KGC = """
import json, os, sys, morph_kgc
results = []
for folder, url in json.load(sys.stdin):
    os.chdir(folder)
    settings = "[CONFIGURATION]\\noutput_format: N-QUADS\\nnumber_of_processes: 1\\nlogging_level: CRITICAL\\n"
    settings += "infer_sql_datatypes: yes\\n[Case]\\nmappings: mapping.ttl\\n"
    if url:
        settings += "db_url: " + url.replace("postgresql:", "postgresql+psycopg:").replace("%3D", "=")
    try:
        results.append("".join(f"{quad} .\\n" for quad in morph_kgc.materialize_set(settings)))
    except Exception:
        results.append(None)
print(json.dumps(results))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", required=True, metavar="PYTHON")
    python = parser.parse_args().peers
    with running_server() as load:
        databases = {case: database_of(case, lambda: load) for case in cases()}
        ours = [run_kgdrive(case, url) for case, url in databases.items()]
        asked = json.dumps([(str(case), url) for case, url in databases.items()])
        done = subprocess.run([python, "-c", MORPH_KGC], input=asked, stdout=subprocess.PIPE, text=True, check=True)
    print("| Suite | Cases | Engine | Pass | Refused | Wrong |\n|---|---|---|---|---|---|")
    engines = {"kgdrive": ours, "Morph-KGC": json.loads(done.stdout.splitlines()[-1])}
    for suite in ("core", "legacy"):
        for engine, outputs in engines.items():
            results = zip(databases, outputs, strict=True)
            counts = Counter(outcome(case, output) for case, output in results if case.parent.name == suite)
            cells = [suite, counts.total(), engine, counts["passes"], counts["refused"], counts["wrong"]]
            print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
