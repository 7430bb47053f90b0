import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapping_helpers import check, run

from kgdrive import KgdriveError
from kgdrive._common import limits
from kgdrive.formats import xml_records
from kgdrive.formats.table import TableFile
from kgdrive.formats.xml_records import open_xml

HOSTS = """<hosts site="ams" xmlns:hw="http://hw/" {}>
  <host id="h1" xml:lang="nl"><disk slot="1">a</disk><disk slot="2">b &amp; c</disk><hw:cpu hw:cores="8">x</hw:cpu>
    <note> <b>very</b><!-- unseen --> <![CDATA[<hot>]]></note><and>1</and></host>
</hosts>"""


def rows_of(text, iterator, *paths, **options):
    Path("a.xml").write_bytes(text if isinstance(text, bytes) else text.encode())
    table = open_xml(TableFile.at(Path("a.xml")), iterator, paths, [frozenset(paths)], **options)
    return [tuple(row.values()) for batch, _ in table.batches(paths) for row in batch.to_pylist()]


@pytest.mark.parametrize("default_namespace", ["", 'xmlns="http://hosts/"'])
@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("@id", ["h1"]),
        ("@xml:lang", ["nl"]),
        ("disk", ["a", "b & c"]),
        ("./disk/@slot", ["1", "2"]),
        ("disk[@slot='2']/text()", ["b & c"]),
        ("note", [" very <hot>"]),
        ("hw:cpu", ["x"]),
        ("hw:cpu/@hw:cores", ["8"]),
        ("../@site", ["ams"]),
        ("/hosts/attribute::site", ["ams"]),
        ("count(child::disk) * and div 4", ["0.5"]),
        ("count(disk)", ["2"]),
        ("disk and and", ["true"]),
        ("concat(@id, ' disk ', disk[last()])", ["h1 disk b & c"]),
    ],
)
def test_a_reference_is_any_xpath(path, values, default_namespace):
    assert rows_of(HOSTS.format(default_namespace), "/hosts/host", path) == [(value,) for value in values]


@pytest.mark.parametrize(
    ("iterator", "path"),
    [("//disk[2]", "@slot"), ("hosts/*/disk[. != 'a']", "@slot"), ("/", "count(hosts/host/disk)")],
)
def test_an_iterator_is_any_xpath(iterator, path):
    assert rows_of(HOSTS.format(""), iterator, path) == [("2",)]


def test_the_document_can_be_the_record_and_the_mapping_can_declare_a_prefix():
    assert rows_of(HOSTS.format(""), "/", "hosts/host/my:cpu", namespaces={"my": "http://hw/"}) == [("x",)]


RECORD = st.lists(st.sampled_from(["<v>1</v>", "<v>é<i>2</i></v>", "<v/>", "<r><v>3</v></r>", " "]), max_size=3)
GROUP = st.lists(RECORD.map(lambda parts: f"<r>{''.join(parts)}</r>") | st.sampled_from(["<x/>", "\n", "<!---->"]))


@given(st.lists(GROUP, max_size=3), st.integers(1, 40))
def test_streaming_in_pieces_of_any_size_reads_what_xpath_does_on_the_whole(groups, size):
    text = "<all><g><r><v>0</v></r></g>" + "".join(f"<g>{''.join(group)}</g><all/>" for group in groups) + "</all>"
    whole = rows_of(text, "/all/g/r[true()]", "child::v")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xml_records, "_PIECE_BYTES", size)
        assert rows_of(text, "/all/g/r", "v") == whole


def test_only_a_document_that_cannot_be_streamed_is_limited_in_size(monkeypatch):
    monkeypatch.setattr(xml_records, "_PIECE_BYTES", 100)
    monkeypatch.setattr(limits, "XML_BYTES", 1000)
    text = "<a n='1'>" + "<other/>" * 200 + "<b c='2'/>" * 200 + "</a>"
    assert rows_of(text, "/a/b", "@c") == [("2",)] * 200
    with pytest.raises(KgdriveError, match="of XML in memory at once"):
        rows_of(text, "/a/b", "../@n")


def test_xml_is_mapped_in_its_own_encoding_with_datatypes_and_lines():
    text = '<?xml version="1.0" encoding="latin1"?>\n<a><b id="é"><n>\n 7 </n></b>\n<b id="x"><n>{}</n></b></a>'
    body, source = "s: ex:$(@id)\npo: [[ex:n, $(n), xsd:integer]]", "[a.xml.gz~xpath, /a/b]"
    Path("a.xml.gz").write_bytes(gzip.compress(text.format("").encode("latin1")))
    check(run(body, source), ":é :n 7 .")
    Path("a.xml.gz").write_bytes(gzip.compress(text.format("1.7").encode("latin1")))
    with pytest.raises(KgdriveError, match=r"a.xml.gz, line 4, record 2, column 'n': '1.7'"):
        run(body, source)


@pytest.mark.parametrize(
    ("text", "iterator", "path", "message"),
    [
        ("<a><b><id/></b></a>", "/a/b", "ids", "No record of a.xml has 'ids'. Did you mean 'id'"),
        ("<a><b/></a>", "/a/b", "x:id", "the XPath 'x:id' cannot be read"),
        ("<a><b/></a>", "/a/b", "id[", "cannot be read"),
        ("<a b='1'/>", "/a/@b", ".", "must select elements"),
        ("<a>\n<b></a>", "/a/b", ".", "line 2: not valid XML"),
        ("<a><b>cut", "/a/b", ".", "not valid XML"),
        ("", "/a", ".", "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "/a", ".", "has XML entities"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><a>&e;</a>', "/a", ".", "has XML entities"),
        ('<!DOCTYPE a [<!ENTITY % e SYSTEM "other.dtd"> %e;]><a>&x;</a>', "/a", ".", "has XML entities"),
        ('<!DOCTYPE a SYSTEM "other.dtd"><a>&x;</a>', "/a", ".", "has XML entities"),
        ('<!DOCTYPE a SYSTEM "other.dtd"><a>' + " " * 99_999 + '<b c="&x;"/></a>', "/a", ".", "has XML entities"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_xml_is_refused_by_name(text, iterator, path, message):
    Path("other.txt").write_text("another file")
    Path("other.dtd").write_text('<!ENTITY x "another file">')
    with pytest.raises(KgdriveError, match=message):
        rows_of(text, iterator, path)


def test_xml_is_read_up_to_its_depth():
    def nested(depth):
        return "<!DOCTYPE a SYSTEM 'absent.dtd'>" + "<a>" * depth + "x" + "</a>" * depth

    assert rows_of(nested(limits.XML_DEPTH), "/a", ".") == [("x",)]
    with pytest.raises(KgdriveError, match=f"nested over {limits.XML_DEPTH} deep"):
        rows_of(nested(limits.XML_DEPTH + 1), "/a", ".")


def test_a_path_that_selects_nothing_gives_a_warning(caplog):
    assert rows_of("<a/>", "/a/b", "id") == []
    assert rows_of("<a><b/></a>", "/a/b", "c[@k='x']") == [(None,)]
    assert "holds nothing at the iterator '/a/b'" in caplog.messages[0]
    assert "No record of a.xml has \"c[@k='x']\"" in caplog.messages[1]
