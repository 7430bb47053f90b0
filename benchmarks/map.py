"""Times `kgdrive map` and Morph-KGC on mapping real readings to N-Triples, and checks that the outputs agree.

usage: python benchmarks/map.py HISTORY.parquet [WORK ...] [--rows N] [--peers PYTHON] [--maplib]

HISTORY has Backblaze's columns. WORK is any of csv, json, xml, sqlite and join; all by default. JSON and XML get a
fifth of the rows, since Morph-KGC parses them anew for each predicate.
PYTHON is the interpreter of another environment, made with
  python -m venv peers && peers/bin/pip install 'morph-kgc[sqlite]' maplib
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

# For each work: the mapping's source, and the number by which --rows is divided.
WORKS = {
    "csv": ("[readings.csv~csv]", 1),
    "json": ("[readings.json~jsonpath, '$.readings[*]']", 5),
    "xml": ("[readings.xml~xpath, /readings/reading]", 5),
    "sqlite": ("{table: readings}", 1),
    "join": ("[readings.csv~csv]", 1),
}

# This runs in a separate process to keep this one small, because a child's peak memory starts at its parent's size.
WRITE_ROWS = """
import json, sys, numpy, pyarrow.csv, pyarrow.parquet
file, work = pyarrow.parquet.ParquetFile(sys.argv[1]), sys.argv[3]
names = [name for name in file.schema_arrow.names if name in ("date", "serial_number") or name.endswith("_raw")]
rows = next(file.iter_batches(int(sys.argv[2]), columns=names))
rows = rows.set_column(names.index("date"), "date", rows["date"].cast("string"))

def write_csv(name, rows):
    with open(name, "wb") as out:
        out.write(",".join(rows.schema.names).encode() + b"\\n")
        pyarrow.csv.write_csv(rows, out, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))

if work == "csv":
    write_csv("readings.csv", rows)
elif work == "join":
    rows = rows.append_column("sample", pyarrow.array(numpy.arange(len(rows))))
    write_csv("readings.csv", rows.select(["date", "serial_number", "sample"]))
    shuffled = rows.take(numpy.random.default_rng(0).permutation(len(rows)))
    write_csv("samples.csv", shuffled.select(["sample", "smart_194_raw"]))
elif work == "json":
    with open("readings.json", "w") as out:
        json.dump({"readings": rows.to_pylist()}, out)
elif work == "xml":
    with open("readings.xml", "w") as out:
        print("<readings>", file=out)
        for row in rows.to_pylist():
            cells = "".join(f"<{name}>{cell}</{name}>" for name, cell in row.items() if cell is not None)
            print(f"<reading>{cells}</reading>", file=out)
        print("</readings>", file=out)
else:
    from adbc_driver_sqlite.dbapi import connect
    with connect("readings.db", autocommit=False) as database, database.cursor() as cursor:
        cursor.adbc_ingest("readings", rows)
        database.commit()
print(len(rows), *(name for name in names if name.endswith("_raw")))
"""

MAPPING = """
prefixes: {{kg: "{KG}", id: "{ID}"}}
mappings:
  reading:
    sources: [{source}]
    s: id:reading/$(serial_number)/$(date)
    po:
      - [a, kg:Reading]
      - [kg:drive, id:drive/$(serial_number)~iri]
      - [kg:date, $(date), xsd:date]
{values}
  drive:
    sources: [{source}]
    s: id:drive/$(serial_number)
    po:
      - [a, kg:Drive]
      - [kg:serialNumber, $(serial_number)]
"""

JOIN_MAPPING = """
prefixes: {{kg: "{KG}", id: "{ID}"}}
mappings:
  reading:
    sources: [{source}]
    s: id:reading/$(serial_number)/$(date)
    po:
      - p: kg:sample
        o: {{mapping: sample, condition: {{function: equal, parameters: [[str1, $(sample)], [str2, $(sample)]]}}}}
  sample:
    sources: [[samples.csv~csv]]
    s: id:sample/$(sample)
    po:
      - [kg:smart194, $(smart_194_raw), xsd:integer]
"""

MORPH_KGC = """
[CONFIGURATION]
output_file: out.nt
output_format: N-TRIPLES
number_of_processes: {cores}
logging_level: ERROR
[Readings]
mappings: mapping.yml
{database}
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


def write_inputs(folder, history, rows, work="csv"):
    """Writes a work's rows and every tool's mapping into a folder, and returns the number of rows."""
    command = [sys.executable, "-c", WRITE_ROWS, history.resolve(), str(rows), work]
    rows, *columns = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    names = {name: f"kg:smart{name.split('_')[1]}" for name in columns}
    values = "\n".join(f"      - [{predicate}, $({name}), xsd:integer]" for name, predicate in names.items())
    mapping = JOIN_MAPPING if work == "join" else MAPPING
    (folder / "mapping.yml").write_text(mapping.format(KG=KG, ID=ID, values=values, source=WORKS[work][0]))
    database = "db_url: sqlite:///readings.db" if work == "sqlite" else ""
    (folder / "morph.ini").write_text(MORPH_KGC.format(cores=os.cpu_count(), database=database))
    parameters = ", ".join(f"? xsd:integer ?{name}" for name in names)
    triples = ", ".join(f"ottr:Triple(?reading, {predicate}, ?{name})" for name, predicate in names.items())
    (folder / "with_maplib.py").write_text(MAPLIB.format(KG=KG, ID=ID, parameters=parameters, triples=triples))
    return int(rows)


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


def compare(work, args):
    """Runs each tool on one work, prints a line for each, and tells whether all made the same triples."""
    database = ["--database", "readings.db"] if work == "sqlite" else []
    commands = {"kgdrive": [sys.executable, "-m", "kgdrive", "map", "mapping.yml", "-o", "out.nt", *database]}
    if args.peers:
        commands["Morph-KGC"] = [args.peers, "-m", "morph_kgc", "morph.ini"]
    if args.peers and args.maplib and work == "csv":
        commands["maplib"] = [args.peers, "with_maplib.py"]
    results = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = write_inputs(folder, args.history, args.rows // WORKS[work][1], work)
        for tool, command in commands.items():
            seconds, cpu, peak, found = results[tool] = (*measure(command, folder), digest(folder / "out.nt"))
            (folder / "out.nt").unlink()
            own_seconds, *_, own = results["kgdrive"]
            figures = f"{seconds:.1f} | {seconds / own_seconds:.1f} | {cpu:.1f} | {peak:,}"
            same = "yes" if found == own else "NO"
            print(f"| {work} | {rows:,} | {tool} | {found[0]:,} | {figures} | {same} |", flush=True)
    return all(found == own for *_, found in results.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("history", type=Path)
    parser.add_argument("works", nargs="*", metavar="WORK")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--peers", type=lambda path: Path(path).absolute())
    parser.add_argument("--maplib", action="store_true", help="time maplib on the CSV file too")
    args = parser.parse_intermixed_args()
    if unknown := set(args.works) - WORKS.keys():
        parser.error(f"there is no work {min(unknown)!r}")
    print(f"{os.cpu_count()} cores\n")
    print("| Work | Rows | Tool | Triples | Seconds | Times kgdrive's | CPU s | Peak MB | Same triples |")
    print("|---" * 9 + "|")
    agreed = [compare(work, args) for work in args.works or WORKS]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
