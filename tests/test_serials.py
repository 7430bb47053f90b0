"""A serial is the user's text, from the file to the last output."""

import csv
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import pandas as pd
import rdflib
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kgdrive
from kgdrive._common.files import FORMULA_START

SERIAL_NUMBER = "https://w3id.org/kgdrive#serialNumber"
AWKWARD = [
    "007",
    "1E5",
    "NA",
    "=1+1",
    "a b",
    "a%20b",
    "a/b",
    "a>b",
    'a"b',
    "a'b",
    "a\\b",
    "a,b;c",
    "a\r\nb",
    "_:a",
    "..",
]
# Spaces and NUL at either end are padding.
SERIALS = st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda text: text == text.strip().strip("\0"))


@settings(max_examples=8)
@example(serials=set(AWKWARD), suffix=".csv")
@given(st.sets(SERIALS, min_size=4, max_size=12), st.sampled_from([".csv", ".parquet"]))
def test_any_serial_survives_rdf_sparql_and_export(serials, suffix):
    with TemporaryDirectory() as name:
        folder, workspace = Path(name), Path(name, "w")
        frame = pd.DataFrame({"date": "2018-01-01", "serial_number": sorted(serials), "failure": 0, "smart_5_raw": 1})
        source = folder / f"in{suffix}"
        frame.to_csv(source, lineterminator="\r\n") if suffix == ".csv" else frame.to_parquet(source)
        kgdrive.build_kg(source, workspace=workspace)

        found = kgdrive.query("SELECT ?s { ?r kg:drive/kg:serialNumber ?s }", workspace=workspace).rows
        assert sorted(found) == [(serial,) for serial in sorted(serials)]
        for serial in serials:
            asked = kgdrive.query("SELECT ?d ?s { ?d kg:serialNumber ?s }", {"s": serial}, workspace=workspace).rows
            assert [unquote(drive.rpartition("/")[2]) for drive, _ in asked] == [serial]

        for output in (folder / "out.nt", folder / "out.ttl"):
            kgdrive.export(output, workspace=workspace)
            exported = dict(rdflib.Graph().parse(output).subject_objects(rdflib.URIRef(SERIAL_NUMBER)))
            assert sorted(map(str, exported.values())) == sorted(serials)

        kgdrive.export(folder / "out.csv", workspace=workspace)
        with (folder / "out.csv").open(newline="", encoding="utf-8") as file:
            cells = [cell for _, predicate, cell in csv.reader(file) if predicate == SERIAL_NUMBER]
        assert sorted(cells) == sorted(re.sub(FORMULA_START, r"'\g<0>", serial) for serial in serials)
