from datetime import date

import pandas as pd
import pyarrow as pa
import pytest
from mapping_helpers import check, run

from kgdrive import KgdriveError

BODY = "s: ex:$(id)\npo: [[ex:size, $(size), xsd:integer], [ex:since, $(since)]]"
COLUMNS = {"id": ["007", "b"], "size": [4, None], "since": [None, date(2018, 1, 2)]}


@pytest.mark.parametrize(
    ("source", "name", "frame"),
    [
        ("[disks~dataframe]", "disks", pd.DataFrame(COLUMNS | {"unused": [1, "x"]})),
        ("[disks.csv~csv]", "disks.csv", pd.DataFrame(COLUMNS).set_index("id")),
        ("[disks.csv~csv]", "disks", pd.DataFrame(COLUMNS).astype({"id": "category"})),
        ("{table: disks}", "disks", pa.table(COLUMNS)),
    ],
)
def test_a_table_in_memory_stands_in_for_the_source_of_its_name(source, name, frame):
    output = run(BODY, source, options={"tables": {name: frame}}, disks="id,size,since\nother,1,\n")
    check(output, ':007 :size 4 . :b :since "2018-01-02"^^xsd:date .')


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"disk": pa.table(COLUMNS)}, "no source named 'disk'. Did you mean 'disks'"),
        ({"disks": COLUMNS}, "is a dict. Pass a DataFrame"),
        ({"disks": pd.DataFrame(COLUMNS | {"size": [1, "x"]})}, "column 'size'.*one type"),
        ({"disks": pd.DataFrame(COLUMNS | {"size": [1, 1.7]})}, "the table disks, row 2, column 'size': '1.7'"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(tables, message):
    with pytest.raises(KgdriveError, match=message):
        run(BODY, "[disks.csv~csv]", options={"tables": tables})


def test_durations_and_nanoseconds_keep_their_value():
    frame = pd.DataFrame({"took": pd.to_timedelta(["1 day", "-1.5s"]), "at": pd.Timestamp(1)})
    output = run("s: ex:a\npo: [[ex:p, [$(took), $(at)]]]", "[a~dataframe]", options={"tables": {"a": frame}})
    moment = '"1970-01-01T00:00:00.000000001"^^xsd:dateTime'
    check(output, f':a :p "PT86400S"^^xsd:duration, "-PT1.5S"^^xsd:duration, {moment} .')
