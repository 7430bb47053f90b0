"""Times `kgdrive map`, Morph-KGC and maplib on mapping a CSV file to N-Triples, and checks that the outputs agree.

usage: python benchmarks/map.py HISTORY.parquet [--rows N] [--peers PYTHON]

HISTORY has Backblaze's columns. PYTHON is the interpreter of another environment, made with
  python -m venv peers && peers/bin/pip install morph-kgc maplib
"""

import argparse
import os
import subprocess
import sys
import time
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

KG, ID = "https://w3id.org/kgdrive#", "https://w3id.org/kgdrive/"

# This runs in a separate process to keep this one small, because a child's peak memory starts at its parent's size.
WRITE_CSV = """
import sys, pyarrow.csv, pyarrow.parquet
file = pyarrow.parquet.ParquetFile(sys.argv[1])
names = [name for name in file.schema_arrow.names if name in ("date", "serial_number") or name.endswith("_raw")]
rows = next(file.iter_batches(int(sys.argv[2]), columns=names))
with open("readings.csv", "wb") as out:
    out.write(",".join(rows.schema.names).encode() + b"\\n")
    pyarrow.csv.write_csv(rows, out, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
"""

MAPPING = """
prefixes: {{kg: "{KG}", id: "{ID}"}}
mappings:
  reading:
    sources: [[readings.csv~csv]]
    s: id:reading/$(serial_number)/$(date)
    po:
      - [a, kg:Reading]
      - [kg:drive, id:drive/$(serial_number)~iri]
      - [kg:date, $(date), xsd:date]
{values}
  drive:
    sources: [[readings.csv~csv]]
    s: id:drive/$(serial_number)
    po:
      - [a, kg:Drive]
      - [kg:serialNumber, $(serial_number)]
"""

MORPH_KGC = """
[CONFIGURATION]
output_file: out.nt
output_format: N-TRIPLES
number_of_processes: {cores}
logging_level: ERROR
[Readings]
mappings: mapping.yml
"""

# maplib does not read YARRRML, so it gets the same mapping as OTTR templates on a Polars frame.
MAPLIB = '''
import maplib, polars as pl
rows = pl.read_csv("readings.csv", infer_schema=False)
rows = rows.with_columns(
    pl.col("date").str.to_date(),
    pl.col("^smart_.*$").cast(pl.Int64),
    reading="{ID}reading/" + pl.col("serial_number") + "/" + pl.col("date"),
    drive="{ID}drive/" + pl.col("serial_number"),
)
model = maplib.Model()
model.add_template("""
@prefix kg: <{KG}> .
kg:ReadingTemplate [ottr:IRI ?reading, ottr:IRI ?drive, ?date, ?serial_number, {parameters}] :: {{
  ottr:Triple(?reading, rdf:type, kg:Reading), ottr:Triple(?reading, kg:drive, ?drive),
  ottr:Triple(?reading, kg:date, ?date), {triples},
  ottr:Triple(?drive, rdf:type, kg:Drive), ottr:Triple(?drive, kg:serialNumber, ?serial_number)
}} .
""")
model.map("{KG}ReadingTemplate", rows)
model.write("out.nt", format="ntriples")
'''


def write_inputs(folder, history, rows):
    subprocess.run([sys.executable, "-c", WRITE_CSV, history.resolve(), str(rows)], cwd=folder, check=True)
    with (folder / "readings.csv").open() as file:
        names = {name: f"kg:smart{name.split('_')[1]}" for name in next(file).strip().split(",") if "smart" in name}
        rows = sum(1 for _ in file)
    values = "\n".join(f"      - [{predicate}, $({name}), xsd:integer]" for name, predicate in names.items())
    (folder / "mapping.yml").write_text(MAPPING.format(KG=KG, ID=ID, values=values))
    (folder / "morph.ini").write_text(MORPH_KGC.format(cores=os.cpu_count()))
    parameters = ", ".join(f"? xsd:integer ?{name}" for name in names)
    triples = ", ".join(f"ottr:Triple(?reading, {predicate}, ?{name})" for name, predicate in names.items())
    (folder / "with_maplib.py").write_text(MAPLIB.format(KG=KG, ID=ID, parameters=parameters, triples=triples))
    return rows


def measure(command, folder):
    """Runs a command, and returns its wall-clock seconds, its CPU seconds and the peak MB of its largest process."""
    os.sync()
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, use = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - start, use.ru_utime + use.ru_stime, use.ru_maxrss >> 10


def digest(path):
    """Returns the number of lines in a file, and a hash of them that ignores their order."""
    count = total = 0
    with path.open("rb") as file:
        for line in file:
            count += 1
            total += int.from_bytes(blake2b(line.rstrip(b" .\n"), digest_size=16).digest())
    return count, total


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("history", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--peers", type=lambda path: Path(path).absolute())
    args = parser.parse_args()
    commands = {"kgdrive": [sys.executable, "-m", "kgdrive", "map", "mapping.yml", "-o", "out.nt"]}
    if args.peers:
        commands["Morph-KGC"] = [args.peers, "-m", "morph_kgc", "morph.ini"]
        commands["maplib"] = [args.peers, "with_maplib.py"]
    results = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = write_inputs(folder, args.history, args.rows)
        for tool, command in commands.items():
            results[tool] = (*measure(command, folder), digest(folder / "out.nt"))
            (folder / "out.nt").unlink()
    own_seconds, *_, own = results["kgdrive"]
    print(f"{rows:,} rows, {own[0]:,} triples, {os.cpu_count()} cores\n")
    print("| Tool | Seconds | Times kgdrive's | CPU s | Peak MB | Same triples |\n|---|---|---|---|---|---|")
    for tool, (seconds, cpu, peak, found) in results.items():
        same = "yes" if found == own else f"NO ({found[0]:,})"
        print(f"| {tool} | {seconds:.1f} | {seconds / own_seconds:.1f} | {cpu:.1f} | {peak:,} | {same} |")
    sys.exit(any(found != own for *_, found in results.values()))


if __name__ == "__main__":
    main()
