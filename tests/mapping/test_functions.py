import pyarrow as pa
import pytest

from kgdrive.mapping.functions import FUNCTIONS

TESTS = pa.array(["True", "1", "no", None])
TEXTS = pa.array(["a", "b", "c", "d"])


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("trueCondition", [TESTS, TEXTS], ["a", "b", None, None]),
        ("controls_if", [TESTS, TEXTS, pa.array(["w", "x", "y", "z"])], ["a", "b", "y", "z"]),
        ("boolean_not", [TESTS], [False, False, True, True]),
        ("string_replace", [TEXTS, "a", "x"], ["x", "b", "c", "d"]),
        ("string_replace", [TEXTS, "", "x"], ["a", "b", "c", "d"]),
    ],
)
def test_a_function_gives_a_value_for_each_row(name, arguments, expected):
    assert FUNCTIONS[name].apply(*arguments).to_pylist() == expected
