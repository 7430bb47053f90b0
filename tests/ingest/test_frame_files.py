from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from helpers import stored_quads

import kgdrive
from kgdrive import KgdriveError

READINGS = pd.DataFrame(
    {
        "date": pd.to_datetime(["2018-01-01", "2018-01-01", "2018-01-02"]),
        "serial_number": pd.Categorical(["007", "B", "007"]),
        "failure": [0, 0, 1],
        "smart_5_raw": [1, None, 3],
        "datacenter": "r",
    }
)
CLIMATE = pd.DataFrame({"date": ["2018-01-01"], "room": "r", "humidity": 41.5, "temperature": 20.0})


def test_dataframes_give_the_graph_that_files_give():
    parts = READINGS[:2].set_index("date"), pa.Table.from_pandas(READINGS[2:])
    kgdrive.build_kg(*parts, context="climate", tables={"climate": CLIMATE}, workspace="frames")
    READINGS.to_csv("readings.csv", index=False)
    CLIMATE.to_csv("climate.csv", index=False)
    kgdrive.build_kg("readings.csv", context="climate", workspace="files")
    assert stored_quads(Path("frames")) == stored_quads(Path("files"))
    assert kgdrive.build_kg(parts[1], workspace="frames").files_known == 1
    assert kgdrive.build_kg(READINGS.assign(serial_number=[*"CDC"]), workspace="frames").readings_added == 3


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (READINGS.assign(failure=[0, 0, 7]), {}, "^DataFrame 1, row 3"),
        (READINGS[:0], {}, "DataFrame 1 has no rows"),
        (pd.concat([READINGS, READINGS["failure"]], axis=1), {}, "several columns named 'failure'"),
        (["a.csv"], {}, "is a list"),
        (
            READINGS,
            {"context": "climate", "tables": {"climate": CLIMATE, "climat": CLIMATE}},
            "no source named 'climat'",
        ),
        (READINGS, {"tables": {"climate": CLIMATE}}, "read by a context's mapping"),
    ],
)
def test_a_bad_dataframe_is_named_and_adds_nothing(source, options, message):
    with pytest.raises(KgdriveError, match=message):
        kgdrive.build_kg(source, **options)
    assert not Path("kgdrive-data").exists()
