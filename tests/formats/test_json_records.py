import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapping_helpers import check, run

from kgdrive import KgdriveError
from kgdrive.formats.json_path import json_path, unpacked, values_at
from kgdrive.formats.json_records import open_json
from kgdrive.formats.records import RECORD_NUMBER
from kgdrive.formats.table import TYPE_SUFFIX, TableFile

HOST = """{"os": {"a b": "x", "dc:title": "y", "a.b": "z"}, "size [GB]": 4, "os.name": "plain key",
           "disks": [{"n": "a", "tb": 4}, {"n": "b", "tb": 10.50, "in": {"n": "c"}}, {"n": "d.e", "tb": 9}]}"""


def table_of(text, paths, iterator="$", name="a.json", **options):
    Path(name).write_text(text, encoding="utf-8")
    return open_json(TableFile.at(Path(name)), iterator, paths, **{"together": [frozenset(paths)], **options})


def rows_of(table, columns):
    return [tuple(row.values()) for batch, _ in table.batches(columns) for row in batch.to_pylist()]


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("os.a b", ["x"]),
        ("@.os.dc:title", ["y"]),
        ("$.os['a.b']", ["z"]),
        ("size [GB]", ["4"]),
        ("os.name", ["plain key"]),
        ("$.disks.[-1].n", ["d.e"]),
        ("$..n", ["a", "b", "c", "d.e"]),
        ("disks[0:2].tb", ["4", "10.50"]),
        ("disks[0,2].n", ["a", "d.e"]),
        ("$.disks[?(@.tb > 9)].n", ["b"]),
        ("$.disks[?@.tb == 10.5 || @.n == 'd.e'].tb", ["10.50", "9"]),
        ("$.disks[?match(@.n, '[ab]') && !@['in']].n", ["a"]),
    ],
)
def test_a_reference_is_a_key_or_any_jsonpath(path, values):
    assert rows_of(table_of(HOST, [path]), [path]) == [(value,) for value in values]


JSON = st.recursive(
    st.none() | st.sampled_from(["x", "[1]", 1]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)


@given(JSON, st.sampled_from(["a", "$.a", "a.b", "$['b'].a", "$.*", "a[*]", "$.*.*"]))
def test_the_quick_paths_select_what_the_library_does(record, path):
    quick = unpacked(values_at([record], path, "a.json", typed=False))
    expected = unpacked(json_path(path).findall(json.dumps(record)))
    assert [value for value in quick if value is not None] == [value for value in expected if value is not None]


def test_an_iterator_may_filter_and_may_select_arrays():
    assert rows_of(table_of(HOST, ["n"], "$.disks[?@.tb < 10]"), ["n"]) == [("a",), ("d.e",)]
    assert rows_of(table_of("[[1, 2], [3, 4]]", ["$[1]"], "$[*]"), ["$[1]"]) == [("2",), ("4",)]


def test_a_records_arrays_give_a_row_for_each_combination():
    table = table_of('[{"a": [1, 2], "b": {"x": "p", "y": "q"}}, {"a": 1.10}]', ["a", "b.*"])
    expected = [(0, "1", "p"), (0, "1", "q"), (0, "2", "p"), (0, "2", "q"), (1, "1.10", None)]
    assert rows_of(table, [RECORD_NUMBER, "a", "b.*"]) == expected
    assert table.locate(4) == "a.json, line 1, record 2"


def test_arrays_are_combined_only_where_a_triple_needs_both():
    many = list(range(100))
    Path("a.json").write_text(json.dumps({"id": ["p", "q"], "a": many, "b": many, "c": many, "d": [1, 2], "e": [3, 4]}))
    body = "s: ex:$(id)\npo: [[ex:a, $(a)], [ex:b, $(b)], [ex:c, $(c)], [ex:de, $(d)$(e)]]"
    texts = ", ".join(f'"{number}"' for number in many)
    each = f':a {texts}; :b {texts}; :c {texts}; :de "13", "14", "23", "24" .'
    check(run(body, "[a.json~jsonpath]"), f":p {each} :q {each}")


def test_a_key_that_no_record_has_gives_no_triple_and_one_warning(caplog):
    Path("a.jsonl").write_text('{"id": "a", "gone": null}\n{"id": "b", "vv": 1}\n')
    body = "s: ex:$(id)\npo: [[a, ex:T], [ex:p, $(v)], [ex:q, $(gone)]]"
    check(run(body, "[a.jsonl~jsonpath]"), ":a a :T . :b a :T .")
    assert caplog.messages == ["No record of a.jsonl has 'v', so that reference gives no triple. Did you mean 'vv'?"]


def test_a_reference_that_is_neither_a_key_nor_a_path_is_refused():
    with pytest.raises(KgdriveError, match=r"neither a key of a.json nor a valid JSONPath"):
        rows_of(table_of(HOST, ["disks[0.n"]), ["disks[0.n"])


def test_rml_keeps_each_values_type_and_refuses_an_array():
    text = '[{"a": 1}, {"a": 1.50}, {"a": "1"}, {"a": true}, {"a": 123456789012345678901, "b": [1]}]'
    assert rows_of(table_of(text, ["$.a"], "$[*]", typed=True), ["$.a", "$.a" + TYPE_SUFFIX]) == [
        ("1", "integer"),
        ("1.50", "double"),
        ("1", "string"),
        ("true", "boolean"),
        ("123456789012345678901", "integer"),
    ]
    with pytest.raises(KgdriveError, match=r"leads to an array. Select its values with \$.b\[\*\]"):
        rows_of(table_of(text, ["$.b"], "$[*]", typed=True), ["$.b"])


def test_json_lines_that_were_joined_with_their_boms_keep_their_lines():
    table = table_of('\ufeff{"a": true}\n\n\ufeff{"a": null, "b": 2}\n', ["a"], name="a.jsonl", keep_all=True)
    assert rows_of(table, ["a", "b"]) == [("true", None), (None, "2")]
    assert table.locate(1) == "a.jsonl, line 3, record 2"


def test_an_empty_array_is_a_table_but_an_empty_file_is_not():
    assert rows_of(table_of('{"disks": []}', ["a"], "$.disks[*]"), ["a"]) == []
    with pytest.raises(KgdriveError, match="is empty"):
        rows_of(table_of(" ", ["a"]), ["a"])
