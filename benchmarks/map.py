"""Times `kgdrive map` and Morph-KGC on mapping real readings to N-Triples, and checks that the outputs agree.

usage: python benchmarks/map.py BACKBLAZE [WORK ...] [--rows N] [--peers PYTHON] [--maplib]

BACKBLAZE holds the archives of 2018Q1 and 2018Q2. WORK is any of csv, json, xml, sqlite and join; all by default. JSON
and XML get a fifth of the rows, since Morph-KGC parses them anew for each predicate.
PYTHON is the interpreter of another environment, made with
  python -m venv peers && peers/bin/pip install 'morph-kgc[sqlite]' maplib
"""

import argparse
import json
import os
import sys
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

import backblaze
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fleets import write_csv
from measuring import describe_machine, kgdrive, run, table_header, table_row

KG, ID = "https://w3id.org/kgdrive#", "https://w3id.org/kgdrive/"

# For each work: the mapping's source, and the number by which --rows is divided.
WORKS = {
    "csv": ("[readings.csv~csv]", 1),
    "json": ("[readings.json~jsonpath, '$.readings[*]']", 5),
    "xml": ("[readings.xml~xpath, /readings/reading]", 5),
    "sqlite": ("{table: readings}", 1),
    "join": ("[readings.csv~csv]", 1),
}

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


def write_rows(folder, rows, work):
    """Writes a table in the format that a work reads."""
    if work == "csv":
        write_csv(folder / "readings.csv", rows)
    elif work == "join":
        rows = rows.append_column("sample", pa.array(np.arange(len(rows))))
        write_csv(folder / "readings.csv", rows.select(["date", "serial_number", "sample"]))
        shuffled = rows.take(np.random.default_rng(0).permutation(len(rows)))
        write_csv(folder / "samples.csv", shuffled.select(["sample", "smart_194_raw"]))
    elif work == "json":
        (folder / "readings.json").write_text(json.dumps({"readings": rows.to_pylist()}))
    elif work == "xml":
        cells = ("".join(f"<{k}>{v}</{k}>" for k, v in row.items() if v is not None) for row in rows.to_pylist())
        lines = "".join(f"<reading>{each}</reading>\n" for each in cells)
        (folder / "readings.xml").write_text(f"<readings>\n{lines}</readings>\n")
    else:
        from adbc_driver_sqlite.dbapi import connect

        with connect(str(folder / "readings.db"), autocommit=False) as database, database.cursor() as cursor:
            cursor.adbc_ingest("readings", rows)
            database.commit()


def predicates(columns):
    return {name: f"kg:smart{name.split('_')[1]}" for name in columns}


def mapping(work, columns):
    """Returns a work's YARRRML mapping for some columns of SMART values."""
    values = (f"      - [{predicate}, $({name}), xsd:integer]" for name, predicate in predicates(columns).items())
    text = JOIN_MAPPING if work == "join" else MAPPING
    return text.format(KG=KG, ID=ID, values="\n".join(values), source=WORKS[work][0])


def write_inputs(folder, history, count, work):
    """Writes a work's rows and every tool's mapping into a folder, and returns the number of rows."""
    columns = [name for name in pq.read_schema(history).names if name.endswith("_raw")]
    rows = pq.read_table(history, columns=["date", "serial_number", *columns])[:count]
    write_rows(folder, rows.set_column(0, "date", rows["date"].cast("string")), work)
    (folder / "mapping.yml").write_text(mapping(work, columns))
    names = predicates(columns)
    database = "db_url: sqlite:///readings.db" if work == "sqlite" else ""
    (folder / "morph.ini").write_text(MORPH_KGC.format(cores=os.cpu_count(), database=database))
    parameters = ", ".join(f"? xsd:integer ?{name}" for name in names)
    triples = ", ".join(f"ottr:Triple(?reading, {predicate}, ?{name})" for name, predicate in names.items())
    (folder / "with_maplib.py").write_text(MAPLIB.format(KG=KG, ID=ID, parameters=parameters, triples=triples))
    return len(rows)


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
    commands = {"kgdrive": kgdrive("map", "mapping.yml", "-o", "out.nt", *database)}
    if args.peers:
        commands["Morph-KGC"] = [args.peers, "-m", "morph_kgc", "morph.ini"]
    if args.peers and args.maplib and work == "csv":
        commands["maplib"] = [args.peers, "with_maplib.py"]
    results = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = write_inputs(folder, backblaze.history(args.backblaze, "2018"), args.rows // WORKS[work][1], work)
        for tool, command in commands.items():
            seconds, cpu, peak, found = results[tool] = (*run(command, folder)[:3], digest(folder / "out.nt"))
            (folder / "out.nt").unlink()
            own_seconds, *_, own = results["kgdrive"]
            figures = (f"{figure:.1f}" for figure in (seconds, seconds / own_seconds, cpu, peak))
            print(
                table_row(work, f"{rows:,}", tool, f"{found[0]:,}", *figures, "yes" if found == own else "NO"),
                flush=True,
            )
    return all(found == own for *_, found in results.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backblaze", type=Path, help=backblaze.FOLDER_HELP)
    parser.add_argument("works", nargs="*", metavar="WORK")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--peers", type=lambda path: Path(path).absolute())
    parser.add_argument("--maplib", action="store_true", help="time maplib on the CSV file too")
    args = parser.parse_intermixed_args()
    if unknown := set(args.works) - WORKS.keys():
        parser.error(f"there is no work {min(unknown)!r}")
    print(describe_machine(), end="\n\n")
    print(
        table_header(
            "Work", "Rows", "Tool", "Triples", "Seconds", "Times kgdrive's", "CPU s", "Peak GB", "Same triples"
        ),
        flush=True,
    )
    agreed = [compare(work, args) for work in args.works or WORKS]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
