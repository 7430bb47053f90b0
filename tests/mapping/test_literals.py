from datetime import date

import pyarrow as pa
import pytest

from kgdrive._common.errors import CellError
from kgdrive.mapping.literals import language_tag, lexical, typed
from kgdrive.mapping.rules import XSD


@pytest.mark.parametrize(
    ("datatype", "text", "value"),
    [
        ("integer", "9007199254740993", 9007199254740993),
        ("integer", " 2.0 ", 2),
        ("unsignedByte", "255", 255),
        ("double", "1e3", 1000.0),
        ("decimal", "1e-3", "0.001"),
        ("boolean", "TRUE", True),
        ("date", "2018-01-31", date(2018, 1, 31)),
        ("dateTime", "2018-01-31 12:00", "2018-01-31T12:00:00"),
        ("gYear", "0044", "0044"),
    ],
)
def test_text_becomes_a_value_of_its_datatype(datatype, text, value):
    assert typed(pa.array([text, None]), XSD + datatype).to_pylist() == [value, None]


@pytest.mark.parametrize(("datatype", "text"), [("integer", "1.5"), ("byte", "128"), ("boolean", "maybe")])
def test_a_value_that_does_not_fit_is_an_error_with_its_row(datatype, text):
    with pytest.raises(CellError, match=f"is not an xsd:{datatype}") as caught:
        typed(pa.array(["1", text]), XSD + datatype)
    assert caught.value.row == 1


def test_special_floats_are_spelt_as_in_xsd():
    assert lexical(pa.array([float("-inf"), float("nan"), 1.5])).to_pylist() == ["-INF", "NaN", "1.5"]


def test_a_language_tag_is_lower_cased_and_a_word_is_refused():
    assert language_tag("pt-BR") == "pt-br"
    with pytest.raises(ValueError, match="not a language tag"):
        language_tag("english")
