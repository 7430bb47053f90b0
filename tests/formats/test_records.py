from pathlib import Path

import pytest

from kgdrive import KgdriveError
from kgdrive.formats.records import RECORD_NUMBER, open_records, path_steps
from kgdrive.formats.table import TableFile


def table_of(text, paths, iterator="$", name="a.json"):
    Path(name).write_text(text, encoding="utf-8")
    return open_records(TableFile.at(Path(name)), paths, iterator)


def rows_of(table, columns):
    return [tuple(row.values()) for batch, _ in table.batches(columns) for row in batch.to_pylist()]


@pytest.mark.parametrize(
    ("path", "steps"),
    [("$", ()), ("a.b", ("a", "b")), ("$.a[*].b", ("a", None, "b")), ("$['a.b'][-1].*", ("a.b", -1, None))],
)
def test_a_path_is_split_into_steps(path, steps):
    assert path_steps(path) == steps


def test_a_recursive_path_is_refused():
    with pytest.raises(ValueError, match="not supported"):
        path_steps("$..a")


def test_a_records_arrays_give_a_row_for_each_combination():
    table = table_of('[{"a": [1, 2], "b": {"x": "p", "y": "q"}}, {"a": 1.10}]', ["a", "b.*"])
    expected = [("0", "1", "p"), ("0", "1", "q"), ("0", "2", "p"), ("0", "2", "q"), ("1", "1.10", None)]
    assert rows_of(table, [RECORD_NUMBER, "a", "b.*"]) == expected
    assert table.locate(4) == "a.json, line 1, record 2"


def test_json_lines_that_were_joined_with_their_boms_keep_their_lines():
    table = table_of('\ufeff{"a": true}\n\n\ufeff{"a": null, "b": 2}\n', ["a"], name="a.jsonl")
    assert rows_of(table, ["a", "b"]) == [("true", None), (None, "2")]
    assert table.locate(1) == "a.jsonl, line 3, record 2"


def test_an_empty_array_is_a_table_but_an_empty_file_is_not():
    assert rows_of(table_of('{"disks": []}', ["a"], "$.disks[*]"), ["a"]) == []
    with pytest.raises(KgdriveError, match="is empty"):
        table_of(" ", ["a"])
