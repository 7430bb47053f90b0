import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest
from helpers import dataset
from mapping_helpers import trig
from pyoxigraph import RdfFormat, parse

from kgdrive import KgdriveError, map_tables

BOTH = ':a :name "A" . :b :name "B" .'


def mapped(body, output="out/main.nq", table="id,name,site\na,A,x\nb,B,../y\na,A,x\n", top=""):
    Path("out").mkdir(exist_ok=True)
    Path("a.csv").write_text(table)
    Path("m.yml").write_text(
        f"prefixes: {{ex: 'http://e/'}}\nmappings:\n  m: {{sources: [[a.csv~csv]], {body}}}\n{top}"
    )
    return map_tables("m.yml", output)


def to(target):
    return f"s: {{value: ex:$(id), targets: [{target}]}}, po: [[ex:name, $(name)]]"


def quads(content, kind=RdfFormat.N_QUADS):
    content = Path(content).read_bytes() if isinstance(content, str) else content
    found = list(parse(content, kind))
    assert len(found) == len(set(found))
    return dataset("".join(f"{quad} .\n" for quad in found))


@pytest.mark.parametrize("name", ["a.ttl", "a.ttl.gz", "a.nt.gz", "a.NQ", "a.trig", "a.jsonld", "a.rdf"])
def test_the_suffix_chooses_the_format_of_the_main_output(name):
    assert mapped("s: ex:$(id), po: [[ex:name, $(name)]]", name) == 2
    content = gzip.decompress(Path(name).read_bytes()) if name.endswith(".gz") else Path(name).read_bytes()
    assert quads(content, RdfFormat.from_extension(name.split(".")[1].lower())) == trig(BOTH)
    assert ".ttl" not in name or b"ex:a ex:name" in content


def test_a_triple_goes_to_the_targets_of_all_its_terms_and_the_others_to_the_main_output():
    body = """s: ex:$(id), po: [[ex:id, $(id)], {p: {value: a, targets: [one, one]}, o: {value: ex:T, targets: two}},
        {p: ex:name, o: {value: $(name), language: {value: en, targets: one}}},
        {p: ex:site, o: here, g: [{value: ex:g, targets: two}, ex:h]}]"""
    top = "targets: {one: [deep/one.ttl~void, turtle], two: {access: two.nq, compression: gzip}}"
    assert mapped(body, table="id,name\na,A\na,A\n", top=top) == 6
    assert quads("out/main.nq") == trig(':a :id "a" . :h { :a :site "here" }')
    assert quads("out/deep/one.ttl", RdfFormat.TURTLE) == trig(':a a :T; :name "A"@en .')
    assert quads(gzip.decompress(Path("out/two.nq").read_bytes())) == trig(':a a :T . :g { :a :site "here" }')
    assert {path.name for path in Path("out").iterdir()} == {"main.nq", "deep", "two.nq"}


def test_a_target_may_be_an_archive_or_the_main_output():
    mapped(to("[t.nq.zip], [t.nt.tar.xz, ntriples, tarxz], [./main.nq]"))
    with zipfile.ZipFile("out/t.nq.zip") as zipped, tarfile.open("out/t.nt.tar.xz") as archive:
        assert quads(zipped.read("t.nq")) == quads(archive.extractfile("t.nt").read()) == trig(BOTH)
    assert quads("out/main.nq") == trig(BOTH)


def test_a_column_names_the_file_and_cannot_lead_to_another_folder():
    mapped(to("[$(site).nq]"), table="id,name,site\na,A,x\nb,B,../y\nc,C,\n")
    assert quads("out/x.nq") == trig(':a :name "A" .')
    assert quads("out/..%2Fy.nq") == trig(':b :name "B" .')
    assert quads("out/main.nq") == trig(':c :name "C" .')


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("[../t.nq]", "line 3: the target '../t.nq' is outside the output folder"),
        ("['HERE/t.nq']", "outside the output folder"),
        ("[link/t.nq]", "outside the output folder"),
        ("[$(site)/t.nq]", "outside the output folder"),
        ("[notes.txt]", "must end in .nq"),
        ("['http://127.0.0.1:9/t.nq']", "line 3: a target must be a local file"),
        ("[t.nq~sd]", "line 3: a target of the type 'sd' is not supported"),
        ("[t.nq, hdt]", "line 3: the serialization 'hdt' is not supported"),
        ("[t.nq], [t.nq, turtle]", "two formats"),
        ("{access: t.nq, ldes: {}}", "line 3: the key 'ldes' is not supported"),
        ("other", "line 3: there is no target 'other'"),
    ],
)
def test_a_target_that_cannot_be_written_is_refused_and_nothing_is_written(target, message):
    Path("out").mkdir()
    Path("out/link").symlink_to(Path.cwd())
    with pytest.raises(KgdriveError, match=message):
        mapped(to(target.replace("HERE", str(Path.cwd()))), table="id,name,site\na,A,x\nb,B,..\n")
    assert [path.name for path in Path("out").iterdir()] == ["link"]
    assert not Path("t.nq").exists()


def test_targets_need_an_output_folder_and_turtle_holds_no_graphs():
    with pytest.raises(KgdriveError, match="Name that output with -o"):
        mapped(to("[t.nq]"), io.BytesIO())
    with pytest.raises(KgdriveError, match="named graphs, which Turtle cannot hold"):
        mapped("g: ex:g, " + to("[t.ttl, turtle]"))


@pytest.mark.parametrize(
    ("pair", "problem"), [("ex:7, x", "does not end in a name"), ("ex:name, $(name)", "control character")]
)
def test_what_rdf_xml_cannot_hold_is_refused(pair, problem):
    with pytest.raises(KgdriveError, match=f"of <http://e/a>: .*{problem}"):
        mapped(f"s: ex:$(id), po: [[{pair}]]", "out/a.rdf", "id,name\na,x\x01y\n")
    assert not list(Path("out").iterdir())
