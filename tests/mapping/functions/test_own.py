import pyarrow.compute as pc
import pytest
from mapping_helpers import check, run

from kgdrive import KgdriveError, register_function
from kgdrive.mapping.functions.table import REGISTERED


@pytest.fixture(autouse=True)
def forget_functions():
    yield
    REGISTERED.clear()


def mapped(call):
    return run(f"s: ex:$(id)\npo: [{{p: ex:p, o: {{function: '{call}'}}}}]", a="id,v\na,4 TB\nb,\nc,4 TB\nd,8 GB\n")


def test_a_function_is_called_once_for_each_distinct_value_and_not_for_a_missing_one():
    seen = []

    def size(text, unit="TB"):
        seen.append(text)
        return int(text.split()[0]) if text.endswith(unit) else None

    register_function("http://e/size", size, returns=int)
    check(mapped("ex:size(ex:text = $(v))"), ":a :p 4 . :c :p 4 .")
    assert seen == ["4 TB", "8 GB"]
    check(mapped("ex:size(unit = GB, text = $(v))"), ":d :p 8 .")


def test_a_function_may_take_whole_columns_and_return_lists():
    register_function("http://e/words", lambda text: pc.utf8_split_whitespace(text), returns=list, arrow=True)
    check(mapped("ex:words(text = $(v))"), ':a :p "4", "TB" . :c :p "4", "TB" . :d :p "8", "GB" .')


@pytest.mark.parametrize(
    ("function", "call", "message"),
    [
        (lambda text: int(text), "ex:f(text = $(v))", r"a.csv, line 2, column 'v': invalid literal"),
        (lambda text: 1, "ex:f(text = $(v))", "line 6: http://e/f: a result is not of the type"),
        (lambda text: text, "ex:f(txt = $(v))", "line 6: http://e/f has no parameter 'txt'. Did you mean 'text'"),
        (lambda text: text, "os.mkdir(path = made)", "line 6: the function 'os.mkdir' is not supported"),
    ],
)
def test_a_failing_call_is_an_error_with_its_place(function, call, message):
    register_function("http://e/f", function)
    with pytest.raises(KgdriveError, match=message):
        mapped(call)


def test_a_built_in_function_cannot_be_replaced():
    with pytest.raises(KgdriveError, match="built in"):
        register_function("https://w3id.org/imec/idlab/function#equal", lambda str1, str2: "true")
