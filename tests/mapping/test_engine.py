from datetime import date
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import SHARED, dataset, needs_shared
from hypothesis import given
from hypothesis import strategies as st
from mapping_helpers import check, run
from pyoxigraph import RdfFormat, parse

from kgdrive import KgdriveError, map_tables

RML_CASES = sorted((SHARED / "data/rml-test-cases").glob("RML*"))


@needs_shared
@pytest.mark.parametrize("case", RML_CASES, ids=lambda case: case.name)
def test_the_rml_test_suite(case):
    if (case / "error").exists():
        with pytest.raises(KgdriveError, match=r"mapping.yml, line \d+"):
            map_tables(case / "mapping.yml", "out.nq")
        assert not Path("out.nq").exists()
    else:
        map_tables(case / "mapping.yml", "out.nq")
        assert dataset(Path("out.nq").read_bytes()) == dataset((case / "expected.nq").read_bytes())


def test_templates_constants_datatypes_and_languages():
    body = """
        s: ex:$(id)
        po:
          - [a, ex:T]
          - [ex:n, $(n), xsd:integer]
          - [ex:text, "$(id) no"]
          - [ex:fixed, 007]
          - [ex:name, [[$(id), en~lang], [$(id), $(lang)~lang]]]
          - [ex:$(lang), {value: $(n), datatype: xsd:$(type)}]
    """
    check(
        run(body, a="\ufeffid,n,lang,type\nx,9007199254740993,fr,long\ny,2.0,,\n"),
        """:x a :T; :n 9007199254740993; :text "x no"; :fixed "007"; :name "x"@en, "x"@fr;
              :fr "9007199254740993"^^xsd:long .
           :y a :T; :n 2; :text "y no"; :fixed "007"; :name "y"@en .""",
    )


def test_an_empty_cell_or_a_null_marker_gives_no_triple():
    source = "{access: a.csv, referenceFormulation: csv, delimiter: ';', encoding: latin-1, nullValues: [NIL]}"
    body = "s: ex:$(id)\npo: [[ex:p, $(v)], [ex:q, ex:$(v)~iri]]"
    output = run(body, source, a="id;v\n;1\nb;\nc;NIL\nd;é\ne;NA\n".encode("latin-1"))
    check(output, ':d :p "é"; :q :é . :e :p "NA"; :q :NA .')


def test_a_join_gives_every_matching_pair_once():
    body = """
        s: ex:$(id)
        po:
          - p: ex:in
            i: ex:has
            o: {mapping: room, condition: {function: equal, parameters: [[str2, $(k), s], [str1, $(key), o]]}}
    """
    room = "room: {sources: [[b.csv~csv]], s: ex:$(name)}"
    output = run(body, others=room, a="id,k\na,1\nb,1\nc,2\nd,\na,1\n", b="name,key\nr,1\ns,1\nt,\nr,1\n")
    check(output, ":a :in :r, :s . :b :in :r, :s . :r :has :a, :b . :s :has :a, :b .")


def test_conditions_functions_graphs_and_blank_nodes():
    body = """
        s: {value: $(id), type: blank}
        condition: {function: notEqual, parameters: [[str1, $(id)], [str2, skip]]}
        po:
          - p: ex:loud
            o:
              function: grel:toUpperCase
              parameters:
                - parameter: grel:valueParameter
                  value:
                    fn: grel:string_replace
                    pms: [[valueParameter, $(id)], [p_string_find, " "], [p_string_replace, _]]
            graphs: [ex:$(g), rr:defaultGraph]
          - p: ex:n
            o: [[$(n), xsd:integer]]
            condition: {function: grel:string_startsWith, parameters: [[valueParameter, $(id)], [string_sub, a]]}
    """
    check(
        run(body, a="id,g,n\na b,g,1\nc,,not checked\nskip,g,3\n"),
        '_:1 :loud "A_B"; :n 1 . _:2 :loud "C" . :g { _:1 :loud "A_B" }',
    )


def test_external_references_inline_calls_and_other_short_forms():
    body = r"""
        s: $(_stem)$(id)
        po:
          - [dc:title, [$(_site)/$(id), $(\_site), $(_other)]]
          - &link {p: ex:knows, i: ex:knownBy, o: ex:y, type: iri}
          - {<<: *link, o: ex:z}
          - {p: ex:loud, o: {fn: 'grel:toUpperCase(valueParameter = grel:string_trim(valueParameter = " a, $(id)"))'}}
          - p: ex:state
            o:
              function: grel:controls_if
              parameters: [[bool_b, $(up)], [any_true, ex:up/$(_other)], [any_false, ex:down]]
              type: iri
    """
    check(
        run(body, top="external: {site: Ghent, stem: 'ex:'}\nauthor: a team", a="id,_site,_other,up\nx,own,a b,true\n"),
        """:x <http://purl.org/dc/terms/title> "Ghent/x", "own", "a b"; :knows :y, :z; :loud "A, X";
              :state <http://e/up/a%20b> . :y :knownBy :x . :z :knownBy :x .""",
    )


def test_a_mapping_without_a_subject_makes_a_blank_node_for_each_row():
    check(run("po: [[ex:p, $(v)]]", a="v\n1\n1\n"), '[] :p "1" . [] :p "1" .')


def test_parquet_columns_keep_their_types():
    pq.write_table(pa.table({"id": [1], "d": [date(2018, 1, 2)], "x": [float("nan")], "b": [True]}), "a.parquet")
    output = run("s: ex:$(id)\npo: [[ex:p, [$(id), $(d), $(x), $(b)]]]", "[a.parquet~parquet]")
    check(output, ':1 :p 1, "2018-01-02"^^xsd:date, true .')


@given(st.lists(st.text(min_size=1), min_size=1, max_size=5))
def test_any_text_survives_in_iris_literals_and_blank_nodes(texts):
    pq.write_table(pa.table({"t": texts}), "a.parquet")
    output = run("s: ex:x/$(t)\npo: [[ex:text, $(t)], [ex:node, $(t)~blank]]", "[a.parquet~parquet]")
    quads = list(parse(output, RdfFormat.N_QUADS))
    pairs = {(unquote(q.subject.value[11:]), q.object.value) for q in quads if q.predicate.value.endswith("text")}
    assert pairs == {(text, text) for text in texts}
    assert len({quad.object for quad in quads}) == 2 * len(set(texts))


@pytest.mark.parametrize(
    ("content", "message"),
    [('id,v\na,1\nb,"x\nc,2\n', "line 3: a quote opens here"), ("id,ID,id\na,1,2\n", "two columns"), ("", "is empty")],
)
def test_a_broken_table_is_refused(content, message):
    with pytest.raises(KgdriveError, match=message):
        run("s: ex:$(id)", a=content)


def test_a_quoted_cell_may_hold_line_breaks():
    check(run("s: ex:$(id)\npo: [[ex:p, $(v)]]", a='id,v\na,"x\ny, z"\n'), r':a :p "x\ny, z" .')


def test_a_join_to_another_source_needs_no_condition_only_if_one_side_has_a_single_subject():
    body, room = "s: ex:$(id)\npo: [[ex:in, {mapping: room}]]", "room: {sources: [[b.csv~csv]], s: ex:$(id)}"
    check(run(body, others=room, a="id\na\nb\n", b="id\nr\nr\n"), ":a :in :r . :b :in :r .")
    check(run(body, others=room, a="id\na\n", b="id\nr\ns\n"), ":a :in :r, :s .")
    with pytest.raises(KgdriveError, match="line 6: 'room' reads another source, so this join needs a condition"):
        run(body, others=room, a="id\na\nb\n", b="id\nr\ns\n")


def test_a_blank_node_without_a_value_is_new_for_each_row_and_shared_by_its_predicates():
    output = run("s: ex:$(id)\npo: [{p: [ex:p, ex:q], o: {type: blank}}]", a="id\na\nb\n")
    check(output, ":a :p _:1; :q _:1 . :b :p _:2; :q _:2 .")


def test_a_valid_spelling_of_a_double_is_kept():
    output = run("s: ex:a\npo: [[ex:p, $(v), xsd:double]]", a="v\n1.50\n3E1\ninf\n")
    check(output, ':a :p "1.50"^^xsd:double, "3E1"^^xsd:double, "INF"^^xsd:double .')
