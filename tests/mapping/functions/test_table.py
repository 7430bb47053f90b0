import re
from pathlib import Path

import pyarrow as pa
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from mapping_helpers import check, run
from pyoxigraph import RdfFormat, parse

from kgdrive import KgdriveError
from kgdrive.mapping.functions import lists
from kgdrive.mapping.functions.table import FUNCTIONS

ROW = 'id,v,n,day,none\nx,"Ab é,c",2.5,03.02.18 14:05,\n'
SPLIT = "string_split(valueParameter = $(v), p_string_sep = ',')"
YES, NO = "equal(str1 = $(id), str2 = x)", "equal(str1 = $(id), str2 = y)"
MOMENT = "date_toDate(valueParameter = $(day), p_string_pattern = dd.MM.yy HH:mm)"


def mapped(call, table=ROW):
    return run(f"s: ex:$(id)\npo:\n  - p: ex:p\n    o:\n      function: |-\n        {call}", a=table)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("equal(str1 = $(none), str2 = '')", "true"),
        ("notEqual(str1 = $(none), str2 = '')", "false"),
        ("notEqual(str1 = $(none), str2 = a)", None),
        ("inRange(p_test = $(n), p_from = 2.5, p_to = 10)", "true"),
        ("inRange(p_test = $(n), p_to = 2.5)", "false"),
        ("boolean_not(bool_b = $(none))", "true"),
        (f"boolean_and(param_rep_b = {YES}, param_rep_b = {NO})", "false"),
        (f"boolean_and(param_rep_b = {YES}, param_rep_b = $(none))", "false"),
        (f"boolean_or(param_rep_b = {YES}, param_rep_b = {NO})", "true"),
        (f"boolean_xor(param_rep_b = {YES}, param_rep_b = {YES})", "false"),
        (f"trueCondition(strBoolean = {NO}, str = a)", None),
        (f"controls_if(bool_b = {NO}, any_true = math_ceil(p_dec_n = $(v)), any_false = b)", '"b"'),
        ("decide(str = $(id), expectedStr = x, result = $(n))", '"2.5"'),
        (r"string_contains(valueParameter = $(v), string_sub = '/^\w+ /')", "true"),
        ("string_startsWith(valueParameter = xy, string_sub = $(id))", "true"),
        ("string_endsWith(valueParameter = xy, string_sub = $(none))", None),
        ("stringContainsOtherString(str = $(v), otherStr = é, delimiter = '')", "true"),
        ("stringContainsOtherString(str = $(v), otherStr = é, delimiter = ',')", "false"),
        (f"listContainsElement(list = {SPLIT}, str = c)", "true"),
        ("string_toTitlecase(valueParameter = $(v))", '"Ab É,c"'),
        ("string_chomp(valueParameter = $(v), p_string_sep = c)", '"Ab é,"'),
        ("string_length(valueParameter = $(v))", "6"),
        ("toUpperCase(valueParameter = Straße)", '"STRASSE"'),
        ("slugify(_str = Straße 1)", '"strasse-1"'),
        ("string_substring(valueParameter = $(v), param_int_i_from = 3)", '"é,c"'),
        ("string_substring(valueParameter = $(v), p_int_i_from = 1, p_int_i_opt_to = -2)", '"b é"'),
        ("string_indexOf(valueParameter = $(v), string_sub = c)", "5"),
        ("string_lastIndexOf(valueParameter = $(v), string_sub = z)", "-1"),
        ("string_replace(valueParameter = $(n), p_string_find = ., p_string_replace = $1)", '"2$15"'),
        ("string_replace(valueParameter = $(n), p_string_find = '', p_string_replace = x)", '"2.5"'),
        ("string_replace(valueParameter = a/b, p_string_find = /, p_string_replace = -)", '"a-b"'),
        (r"string_replace(valueParameter = $(n), p_string_find = '/(\d)\.(\d)/', p_string_replace = $2$1)", '"52"'),
        (r"string_replace(valueParameter = a(b), p_string_find = '/\(.\)/', p_string_replace = '')", '"a"'),
        ("string_replaceChars(valueParameter = $(v), p_string_find = éb, p_string_replace = eB)", '"AB e,c"'),
        ("string_md5(valueParameter = abc)", '"900150983cd24fb0d6963f7d28e17f72"'),
        ("escape(valueParameter = <$(v), modeParameter = html)", '"&lt;Ab &eacute;,c"'),
        ("escape(valueParameter = $(v), modeParameter = url)", '"Ab+%C3%A9%2Cc"'),
        ("concat(str = $(id), otherStr = $(n), delimiter = -)", '"x-2.5"'),
        ("slugify(str = $(v))", '"ab-e-c"'),
        (SPLIT, '"Ab é", "c"'),
        (f"toUpperCase(valueParameter = {SPLIT})", '"AB É", "C"'),
        (r"string_split(valueParameter = $(day), p_string_sep = '/\D+/')", '"03", "02", "18", "14", "05"'),
        (r"string_match(valueParameter = $(n), p_string_regex = '/(\d)\.(\d)/')", '"2", "5"'),
        (r"string_match(valueParameter = $(n), p_string_regex = '/(\d)/')", None),
        (
            f"array_join(p_array_a = $(id), p_array_a = array_reverse(p_array_a = {SPLIT}), p_string_sep = +)",
            '"x+c+Ab é"',
        ),
        ("array_join(p_array_a = a, p_array_a = $(none))", None),
        (f"array_length(p_array_a = {SPLIT})", "2"),
        (f"array_get(p_array_a = {SPLIT}, param_int_i_from = -1)", '"c"'),
        (f"array_get(p_array_a = {SPLIT}, param_int_i_from = 2)", None),
        (f"array_slice(p_array_a = {SPLIT}, param_int_i_from = 1)", '"c"'),
        ("array_join(p_array_a = array_uniques(p_array_a = b, p_array_a = a, p_array_a = b))", '"ba"'),
        ("math_round(p_dec_n = $(n))", "3"),
        ("math_floor(p_dec_n = -$(n))", "-3"),
        ("normalizeDate(strDate = 1 March 70, pattern = d MMMM yy)", '"2070-03-01"'),
        ("normalizeDateTime(strDate = $(day), pattern = dd.MM.uu HH:mm)", '"2018-02-03T14:05:00"'),
        (MOMENT, '"2018-02-03T14:05:00"^^xsd:dateTime'),
        ("date_toDate(valueParameter = 2018W34, p_string_pattern = yyyy'W'D)", '"2018-02-03"^^xsd:date'),
        (f"date_datePart(p_date_d = {MOMENT}, p_string_unit = months)", "2"),
        (f"date_diff(p_datetime_d = {MOMENT}, p_datetime_d2 = 2018-01-01, p_string_timeunit = days)", "33"),
        ("lookup(str = $(id), inputFile = codes.csv, fromColumn = 1, toColumn = 0)", '"first"'),
        ("lookup(str = $(n), inputFile = codes.csv, fromColumn = 1, toColumn = 0)", None),
    ],
)
def test_a_function_gives_the_documented_value(call, expected):
    Path("codes.csv").write_text("other,y\nfirst,x\nsecond,x\n")
    check(mapped(call), f":x :p {expected} ." if expected else "")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("normalizeDate(strDate = 30.02.$(n), pattern = dd.MM.yy)", r"a.csv, line 2, column 'n'.*is not a date"),
        ("normalizeDate(strDate = $(day), pattern = yyyy-QQ)", r"line 9: normalizeDate: 'QQ' in the date pattern"),
        ("normalizeDateWithLang(strDate = $(day), pattern = yy MMM, lang = nl)", "only in English"),
        ("inRange(p_test = $(v), p_to = 1)", r"a.csv, line 2, column 'v'.*not an xsd:double"),
        ("string_contains(valueParameter = $(v), string_sub = '/a(?=b)/')", "line 9: .*regular expression"),
        ("string_substring(valueParameter = $(v), param_int_i_from = $(n))", "line 2.*'2.5' is not a position"),
        ("toUpperCase(valueParameter = a, valueParameter2 = b)", "has no parameter 'valueParameter2'"),
        ("lookup(str = a, inputFile = $(v), fromColumn = 0, toColumn = 1)", "'inputFile' must be fixed text"),
        ("lookup(str = a, inputFile = a.csv, fromColumn = 0, toColumn = 9)", "lacks column 0 or 9"),
        ("idlab-fn:readFile(path = a.csv)", "line 9: the function 'readFile' is not supported"),
    ],
)
def test_a_call_that_cannot_be_made_is_an_error_with_its_place(call, message):
    with pytest.raises(KgdriveError, match=message):
        mapped(call)


def test_an_option_may_differ_from_row_to_row():
    output = mapped(
        "string_split(valueParameter = $(v), p_string_sep = $(by))", "id,v,by\na,1-2.3,-\nb,1-2.3,.\nc,1,\n"
    )
    check(output, ':a :p "1", "2.3" . :b :p "1-2", "3" .')


def test_a_function_does_not_fail_on_a_row_that_a_condition_leaves_out():
    body = """
        s: ex:$(id)
        po:
          - p: ex:p
            o: {function: math_floor(p_dec_n = $(v))}
            condition: {function: 'notEqual(str1 = $(v), str2 = unknown)'}
    """
    check(run(body, a="id,v\na,unknown\nb,1.5\n"), ":b :p 1 .")


def test_a_list_gives_several_subjects_and_join_keys():
    split = "{fn: string_split, pms: [[valueParameter, $(v)], [p_string_sep, +]]}"
    body = f"""
        s: {{fn: concat, pms: [[str, 'ex:'], [otherStr, {split}]]}}
        po:
          - {{p: ex:in, o: {{mapping: room, condition: {{fn: equal, pms: [[str1, $(k)], [str2, {split}]]}}}}}}
    """
    output = run(body, others="room: {sources: [[b.csv~csv]], s: ex:$(id)}", a="v,k\na+b,1\nc,3\n", b="id,v\nr,2+1\n")
    check(output, ":a :in :r . :b :in :r .")


def test_a_list_parameter_takes_all_the_values_of_a_record():
    Path("a.json").write_text('[{"id": "a", "tags": [2, 1, 2], "n": [7, 8]}, {"id": "b", "tags": []}]')
    body = """
        s: ex:$(id)
        po:
          - [ex:n, $(n)]
          - {p: ex:all, o: {fn: 'array_join(p_array_a = $(tags[*]), p_string_sep = +)'}}
          - {p: ex:count, o: {fn: 'array_length(p_array_a = $(tags))'}}
    """
    check(run(body, "[a.json~jsonpath, '$[*]']"), ':a :n "7", "8"; :all "2+1+2"; :count 3 . :b :count 0 .')


def test_a_random_subject_is_new_for_each_row_and_the_same_in_a_join():
    body = """
        s: {fn: 'array_join(p_array_a = ex:, p_array_a = random())'}
        po: [{p: ex:same, o: {mapping: main, condition: {fn: equal, pms: [[str1, $(id)], [str2, $(id)]]}}}]
    """
    quads = list(parse(run(body, a="id\na\nb\n"), RdfFormat.N_QUADS))
    assert len({quad.subject for quad in quads}) == 2
    assert all(
        quad.subject == quad.object and re.fullmatch(r"http://e/[-\da-f]{36}", quad.subject.value) for quad in quads
    )


@given(st.lists(st.text("ab,é", max_size=6), min_size=1), st.integers(-3, 3))
def test_split_and_get_agree_with_python(texts, position):
    expected = [text.rstrip(",").split(",") for text in texts]
    split = lists.split(pa.array(["skipped", *texts]), ",").slice(1)
    assert split.to_pylist() == expected
    items = [each[position] if -len(each) <= position < len(each) else None for each in expected]
    assert lists.item_at(split, str(position)).to_pylist() == items


def test_the_docs_name_every_function_and_parameter():
    named = set(re.findall(r"\w+", (ROOT / "docs/mapping-functions.md").read_text()))
    assert {*FUNCTIONS, *(each.name for function in FUNCTIONS.values() for each in function.parameters)} <= named
