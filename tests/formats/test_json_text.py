import io

import pytest

from kgdrive import KgdriveError
from kgdrive.formats.json_text import children, json_values, read_json


def test_each_of_several_documents_comes_with_its_line():
    content = '\ufeff{\r\n"a": 1}\ufeff[2]\r\n\r\n3'.encode()
    assert list(read_json(io.BytesIO(content), "a.json")) == [(1, {"a": 1}), (2, [2]), (4, 3)]


def test_an_error_names_the_line_in_the_file():
    with pytest.raises(KgdriveError, match=r"a.json, line 12: not valid JSON"):
        list(json_values('{}\n{"a":\n}', "a.json", line=10))


def test_another_encoding_is_refused():
    with pytest.raises(KgdriveError, match=r"a.json is not UTF-8"):
        read_json(io.BytesIO("{}".encode("utf-16")), "a.json")


def test_brackets_in_a_string_are_not_nesting():
    assert list(json_values('"' + "[" * 500 + '"', "a.json")) == [(1, "[" * 500)]


def test_children_are_the_values_one_level_down():
    assert children([{"a": 1, "b": [2]}, "text", [3]]) == [1, [2], 3]
