import io
from pathlib import Path

import pyarrow as pa
import pytest
from mapping_helpers import check
from typer.testing import CliRunner

from kgdrive import KgdriveError, map_tables
from kgdrive.cli import app

HEAD = (
    "@prefix : <http://e/> . @prefix rml: <http://w3id.org/rml/> . @prefix csvw: <http://www.w3.org/ns/csvw#> . "
    "@prefix grel: <http://users.ugent.be/~bjdmeest/function/grel.ttl#> . "
    "@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n"
)


def write(objects='rml:object "x"', subject='rml:template "http://e/{id}"', source='"a.csv"', more=""):
    """The source is on line 2, the subject map on line 3, and the objects on line 5."""
    Path("a.csv").write_text("id,v\na,é ö\n")
    Path("m.ttl").write_text(
        f"{HEAD}<#m> rml:logicalSource [ rml:source {source} ] ;\n rml:subjectMap [ {subject} ] ;\n"
        f" rml:predicateObjectMap [ rml:predicate :p ;\n {objects}\n] .\n{more}"
    )


def mapped(*parts, base=None, **named):
    write(*parts, **named)
    map_tables("m.ttl", output := io.BytesIO(), base=base)
    return output.getvalue()


def call(function, **inputs):
    pairs = [f"[ rml:parameter grel:{name} ; rml:inputValueMap [ {value} ] ]" for name, value in inputs.items()]
    return f"rml:functionExecution [ rml:function grel:{function} ; rml:input {', '.join(pairs)} ]"


UPPER = call("toUpperCase", valueParam='rml:reference "v"')
SPACE = 'rml:constant " "'
NEVER = call("boolean_not", bool_b="rml:constant true")


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ('rml:object :o, "x"@en, 1.50, true, "0044"^^xsd:gYear', ':o, "x"@en, 1.50, true, "0044"^^xsd:gYear'),
        ('rml:objectMap [ rml:template "http://e/{v}" ]', ":é%20ö"),
        ('rml:objectMap [ rml:template "http://e/{v}" ; rml:termType rml:URI ]', ":%C3%A9%20%C3%B6"),
        ('rml:objectMap [ rml:template "{id}:b" ]', "<a:b>"),
        ('rml:objectMap [ rml:template "{id}/b" ; rml:language "en" ]', '"a/b"@en'),
        (r'rml:objectMap [ rml:template "\\{{id}\\\\" ; rml:termType rml:Literal ]', r'"{a\\"'),
        ("rml:objectMap [ rml:termType rml:BlankNode ], [ rml:termType rml:BlankNode ]", "[], []"),
        (f"rml:objectMap [ {UPPER} ; rml:return grel:stringOut ]", '"É Ö"'),
        (
            f"rml:objectMap [ {call('string_split', valueParam=UPPER, p_string_sep=SPACE)} ]",
            '"É", "Ö"',
        ),
        (
            f"rml:objectMap [ rml:constant 1 ; rml:condition [ {NEVER} ] ], [ rml:constant 2 ]",
            "2",
        ),
    ],
)
def test_an_object_map_gives_its_terms(objects, expected):
    check(mapped(objects), f":a :p {expected} .")


def test_the_base_comes_from_the_option_or_else_from_the_file():
    relative = {"subject": 'rml:reference "id"', "more": "@base <http://e/own/> ."}
    check(mapped(**relative), '<http://e/own/a> :p "x" .')
    result = CliRunner().invoke(app, ["map", "m.ttl", "--base", "http://e/", "-o", "out.nt"])
    assert result.exit_code == 0
    check(Path("out.nt").read_bytes(), ':a :p "x" .')
    with pytest.raises(KgdriveError, match="The base 'e/' is not a full IRI"):
        mapped(base="e/")


def test_a_csvw_table_gives_the_dialect_and_the_null_values():
    Path("b.txt").write_text("id;v\na;1,5\nb;NIL\n")
    source = '[ csvw:url "b.txt" ; csvw:null "NIL" ; csvw:dialect [ csvw:delimiter ";" ] ]'
    output = mapped('rml:objectMap [ rml:reference "v" ]', source=source + " ; rml:referenceFormulation rml:CSV")
    check(output, ':a :p "1,5" .')


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            {"objects": 'rml:objectMap [ rml:refrence "v" ]'},
            "line 5: the property 'refrence'.*Did you mean 'reference'",
        ),
        ({"objects": "rml:objectMap [ rml:gather () ]"}, "line 5: the property 'gather' is unknown or not supported"),
        ({"objects": 'rml:objectMap [ rml:reference "w" ]'}, "line 5: a.csv has no column 'w'"),
        ({"objects": 'rml:objectMap [ rml:reference "v" ; rml:template "a" ]'}, "line 5.*given twice"),
        ({"objects": 'rml:objectMap [ rml:reference "v" ; rml:language "en" ; rml:datatype :d ]'}, "one of the two"),
        ({"objects": 'rml:objectMap [ rml:reference "v" ; rml:datatype :d, :e ]'}, "line 5"),
        ({"objects": 'rml:objectMap [ rml:template "{v" ]'}, "line 5: the template '{v' has a stray '{'"),
        ({"objects": "rml:objectMap [ rml:parentTriplesMap <#other> ]"}, "line 5.*not a triples map"),
        ({"objects": "rml:object <relative>"}, "line 5: 'relative' is not a full IRI"),
        ({"objects": "rml:graph :g"}, "line 4: a predicate-object map needs a predicate and an object"),
        ({"objects": "rml:object oops:o"}, "line 5: not valid Turtle: Prefix"),
        ({"objects": 'rml:object "open'}, "line 5: not valid Turtle"),
        ({"objects": "rml:object " + "[ :p " * 500}, "line 5: not valid Turtle: nested over"),
        ({"objects": "rml:object " + "( " * 5000}, "line 5: not valid Turtle"),
        ({"objects": f"rml:objectMap [ {call('run', code='rml:constant 1')} ]"}, "line 5: the function 'run' is not"),
        (
            {
                "objects": "rml:objectMap :loop",
                "more": ":loop rml:functionExecution [ rml:input [ rml:parameter :a ; rml:inputValueMap :loop ] ] .",
            },
            "line 7: too many function calls, or a call contains itself",
        ),
        ({"subject": 'rml:reference "v" ; rml:termType rml:Literal'}, "line 3: a subject cannot be a literal"),
        ({"subject": 'rml:constant "School"'}, "line 3: 'School' is not a full IRI"),
        ({"subject": 'rml:template "http://e/{v}" ; rml:termType rml:UnsafeIRI'}, "a.csv, line 2.*not a valid IRI"),
        (
            {"subject": 'rml:constant :s ; rml:graphMap [ rml:reference "v" ; rml:termType rml:Literal ]'},
            "graph cannot",
        ),
        ({"source": '"http://127.0.0.1:9/a.csv"'}, "line 2: a source must be a local file"),
        ({"source": "[ a :Stream ]"}, "line 2: this kind of source is not supported"),
        ({"source": '[ csvw:url "a.csv" ; csvw:dialect [ csvw:header false ] ]'}, "line 2: 'csvw:header' is supported"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(parts, message):
    with pytest.raises(KgdriveError, match=message):
        mapped(**parts)


def test_a_dataframe_is_named_as_in_morph_kgc():
    write(source='[ <https://w3id.org/okn/o/sd#name> "disks" ] ; rml:referenceFormulation rml:DataFrame')
    map_tables("m.ttl", output := io.BytesIO(), tables={"disks": pa.table({"id": ["b"]})})
    check(output.getvalue(), ':b :p "x" .')


def test_a_query_on_a_file_is_refused():
    with pytest.raises(KgdriveError, match="line 2: SQL on a file"):
        mapped(source='"a.csv" ; rml:query "SELECT * FROM a"')
