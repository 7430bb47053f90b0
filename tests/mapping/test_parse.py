import io
from pathlib import Path

import pytest
from helpers import SHARED, needs_shared
from mapping_helpers import check, run

from kgdrive import KgdriveError, map_tables


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("s: ex:$(id)\npo: [[ex:p, $(v), xsd:integer]]", r"a.csv, line 4, column 'v': '1.7' is not an xsd:integer"),
        ("s: ex:$(id)\npo: [[ex:p, $(v), xsd:date]]", r"a.csv, line 2, column 'v'.*m.yml, line 6"),
        ("s: ex:$(id)\npo: [[ex:p, $(vv)]]", r"m.yml, line 6: a.csv has no column 'vv'. Did you mean 'v'"),
        ("subjct: ex:$(id)", r"line 5: the key 'subjct'.*Did you mean 'subject'"),
        ("s: ex:a\ns: ex:b", r"line 6: 'subjects' is given twice"),
        ("s: eg:$(id)", r"line 5: the prefix 'eg' is unknown"),
        ("s: ex:$(id", r"line 5.*never closed"),
        ("s: ex:a b", r"line 5.*valid IRI"),
        ("s: $(id)", r"a.csv, line 2.*not a full IRI"),
        ("s: {value: ex:a, targets: out}", r"line 5: there is no target 'out'"),
        ("s: {function: ex:run}", r"line 5: the function 'http://e/run' is not supported"),
        ("s: {function: grel:toUpperCase}", r"line 5: toUpperCase needs the parameter"),
        ("po: [[ex:p, {mapping: other}]]", r"line 5: there is no mapping 'other'"),
        ("po: [[ex:p, ex:a~iri, xsd:date]]", r"line 5: only a literal takes a datatype"),
        ("po: [[ex:p, $(v), xsd:interger]]", r"line 5: xsd:interger is not a datatype. Did you mean 'integer'"),
        ("po: [[ex:p, $(v), en]]", r"line 5.*write en~lang"),
        ("po: [[ex:p, ex:a~uri]]", r"line 5: 'uri' is not a type of term. Did you mean 'iri'"),
        ("po: [{p: ex:p, o: [$(v), xsd:integer]}]", r"line 5: this reads as a second object"),
        ("po: [{p: ex:p, o: {quoted: main}}]", r"line 5: the key 'quoted' is not supported"),
        ("s: {function: grel:toUpperCase(a)}", r"line 5: expected function\(parameter = value"),
        ("s: !!python/object/apply:os.mkdir [made]", r"line 5: 'made' is not a full IRI"),
        ("po: [[ex:p]]", r"line 5: expected \[predicate, object\]"),
        ("po: [[ex:p, x]", r"m.yml, line \d: not valid YAML"),
        ("s: &a {value: *a}", r"an alias contains itself"),
    ],
)
def test_a_mistake_is_an_error_with_its_place(body, message):
    with pytest.raises(KgdriveError, match=message):
        run(body, a="id,v\na,1\n\nb,1.7\n")


@needs_shared
@pytest.mark.parametrize(
    ("name", "objects"),
    [
        ("prefix", ['"http://example.com/page/1"', '"http://example.com/Thing"', '"x:y"']),
        ("query", ["<https://example.com/watch?v=1>"]),
        ("regex", ['"4"']),
    ],
)
def test_the_listed_cases_give_their_objects(name, objects):
    map_tables(SHARED / f"cases/mappings/{name}.yml", output := io.BytesIO())
    assert set(objects) <= {line.split()[2] for line in output.getvalue().decode().splitlines()}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ex:$(id)", "http://e/a"),
        ("{function: toUpperCase(valueParameter = ex:b)}", "HTTP://E/B"),
        (r"ex\:$(id)", "ex:a"),
        (r'"ex\:\$\(id\)"', "ex:$(id)"),
        ("'ex: $(id)'", "ex: a"),
        ("ex:see http://f/", "ex:see http://f/"),
        ("unknown:$(id)", "unknown:a"),
        ("why?$(id)?", "why?a?"),
    ],
)
def test_a_literal_is_read_as_the_reference_parser_reads_it(text, value):
    check(run(f"s: ex:a\npo: [[ex:p, {text}]]", a="id\na\n"), f':a :p "{value}" .')


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("$(name())", "a"),
        ("($(concat(count(b), '-', b[last()]/text())))", "(2-y)"),
        (r"$(name(\)) ($(name\(\)))", "a (a)"),
    ],
)
def test_a_reference_ends_at_the_parenthesis_that_pairs_with_its_first(template, text):
    Path("a.xml").write_text("<a><b>x</b><b>y</b></a>")
    check(run(f"s: ex:a\npo:\n  - p: ex:p\n    o: {template}", "[a.xml~xpath, /a]"), f':a :p "{text}" .')
