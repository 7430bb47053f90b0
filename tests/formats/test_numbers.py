import pyarrow as pa
import pytest

from kgdrive._common.errors import CellError
from kgdrive.formats.numbers import number_text, truth_text, whole_numbers


@pytest.mark.parametrize("decimal_point", [True, False])
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((cell, 34046) for cell in ("34046", "34046.0", "34046,00", "34 046", "34'046", "34.046,00", "3.4046E4")),
        ("1.234.567", 1234567),
        ("1,234,567.0", 1234567),
        ("\u22125", -5),
        ("9007199254740993.00", 9007199254740993),
        ("TRUE", 1),
        ("#N/A", None),
        ("7.9e-313", None),
    ],
)
def test_whole_numbers_are_read_in_any_spelling(cell, value, decimal_point):
    assert whole_numbers(pa.array([cell, None]), decimal_point).to_pylist() == [value, None]


def test_three_digits_after_a_mark_need_a_format_that_implies_a_decimal_point():
    assert whole_numbers(pa.array(["34,000", "34.000"]), decimal_point=True).to_pylist() == [34000, 34]
    with pytest.raises(CellError, match="fraction or thousands"):
        whole_numbers(pa.array(["1,0", "34.000"]), decimal_point=False)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("1.5", "not a whole"), ("1e19", "64 bits"), ("1,2,3", "not a number"), ("e5", "not a number")],
)
def test_what_is_no_whole_number_is_refused_with_its_row(cell, message):
    with pytest.raises(CellError, match=message) as refusal:
        whole_numbers(pa.array(["1", "1", cell]), decimal_point=True)
    assert refusal.value.row == 2


def test_a_column_of_floats_may_hold_nan():
    assert whole_numbers(pa.array([2.0, float("nan")]), decimal_point=True).to_pylist() == [2, None]


@pytest.mark.parametrize(
    ("cells", "plain"),
    [
        (["1.234", "2,5"], ["1234", "2.5"]),
        (["1,234", "2,5"], ["1.234", "2.5"]),
        (["1,234", "2.5"], ["1234", "2.5"]),
        (["1.234", "n/a", "warm"], ["1.234", None, "warm"]),
    ],
)
def test_a_columns_other_values_settle_its_decimal_mark(cells, plain):
    assert number_text(pa.array(cells), decimal_point=False).to_pylist() == plain


def test_yes_and_no_become_digits():
    assert truth_text(pa.array(["Yes", "n", "NULL", "maybe"])).to_pylist() == ["1", "0", None, "maybe"]
