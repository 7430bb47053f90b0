"""Reads XML as a table of text, with a row for each record and a column for each XPath.

Where the paths stay inside their record, the file is streamed: each piece is parsed, read and dropped. Otherwise the
whole document is held in memory. Nothing outside the file is ever read, and a file that declares entities is refused.
"""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from lxml import etree

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.formats.records import SAMPLED_RECORDS, RecordChunk, Records
from kgdrive.formats.table import RawTable, TableFile, readable
from kgdrive.formats.xml_path import DEFAULT_PREFIX, XPaths, from_document, is_field, streaming_depth

log = logging.getLogger(__name__)

_PIECE_BYTES = 4 << 20
_HEAD_PIECE_BYTES = 1 << 16
_RECORDS_AT_ONCE = 20_000
# With "internal", an entity that the file does not define itself is an error. With False it would be left out unsaid.
_Parser = partial(etree.XMLPullParser, resolve_entities="internal", load_dtd=False, no_network=True, huge_tree=False)


def open_xml(
    file: TableFile,
    iterator: str,
    paths: Collection[str],
    together: Collection[frozenset[str]] = (),
    *,
    keep_all: bool = False,
    namespaces: Mapping[str, str] | None = None,
) -> RawTable:
    """Opens the records that an XPath selects.

    Args:
        file: An XML file.
        iterator: The XPath that selects the records, which must be elements. With "/", the document is one record.
        paths: The XPaths to read from each record. If no record has one, that is an error for the plain name of a
            child or an attribute, as it is for a column of a table, and otherwise a warning.
        together: The sets of paths whose values are used together, as in `Records`.
        keep_all: Whether the first records' other attributes and simple children become columns too.
        namespaces: The IRI of each prefix that the start of the file does not declare itself.

    Returns:
        A table with a column for each path.
    """
    root_tag, declared = _read_head(file)
    declared.update(namespaces or {})
    xpaths = XPaths(file.name, {prefix or DEFAULT_PREFIX: iri for prefix, iri in declared.items()})
    is_document = iterator in ("/", ".")
    start = "/*" if is_document else from_document(iterator)
    depth = None if is_document else streaming_depth(start, list(paths))
    records_of = partial(_record_chunks, file, root_tag, xpaths, start, depth)
    warned: set[str] = set()

    def warn(message: str) -> None:
        if message not in warned:  # A file may be read several times.
            log.warning("%s", message)
        warned.add(message)

    def chunks(wanted: Sequence[str]) -> Iterator[RecordChunk]:
        absent, fields = set(wanted), None
        written = [from_document(path) if is_document else path for path in wanted]
        for records in records_of():
            found = xpaths.values(written, records)
            cells = {path: found[xpath] for path, xpath in zip(wanted, written, strict=True)}
            absent = {path for path in absent if cells[path].count(None) == len(records)}
            fields = _fields(records) if fields is None else fields
            yield RecordChunk([record.sourceline for record in records], cells)
        if fields is None:
            warn(f"{file.name} holds nothing at the iterator {iterator!r}, so that source gives no triple.")
            return
        for path in sorted(absent):
            if is_field(path):
                raise KgdriveError(f"No record of {file.name} has {path!r}. {suggest(path, fields) if fields else ''}")
            warn(f"No record of {file.name} has {path!r}, so that reference gives no triple.")

    others = _fields(next(records_of(), [])) if keep_all and not is_document else []
    named = {path.removeprefix("./").removesuffix("/text()") for path in paths}
    return Records(file.name, chunks, [*paths, *(name for name in others if name not in named)], together).table()


def _read_head(file: TableFile) -> tuple[str, dict[str, str]]:
    """Returns the root element's name and the prefixes that are declared near it. Refuses a file with entities."""
    parser, size = _Parser(events=("start", "start-ns")), 0
    with _well_formed(file), file.open() as stream:
        while size <= limits.LINE_BYTES:
            piece = stream.read(_HEAD_PIECE_BYTES)
            size += len(piece)
            if piece:
                parser.feed(piece)
            else:
                parser.close()
            events: list[tuple[str, Any]] = list(parser.read_events())
            if (root := next((node for event, node in events if event == "start"), None)) is not None:
                if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():
                    raise _has_entities(file)
                declared = dict(reversed([pair for event, pair in events if event == "start-ns"]))
                return root.tag, {prefix: iri for prefix, iri in (declared | {"": root.nsmap.get(None)}).items() if iri}
    raise KgdriveError(f"{file.name} has no element in its first {limits.LINE_BYTES >> 20} MB. Shorten its DOCTYPE.")


def _record_chunks(file: TableFile, root_tag: str, xpaths: XPaths, iterator: str, depth: int | None) -> Iterator[Any]:
    """Yields lists of the records' elements. `depth` is that of the records, or None to keep the whole document."""

    def records(unfinished: Any = None) -> Iterator[list[Any]]:
        [found] = xpaths.select(iterator, [root])
        if not isinstance(found, list) or not all(map(etree.iselement, found)):
            raise KgdriveError(f"{file.name}: the iterator {iterator!r} must select elements. Correct the mapping.")
        if found and found[-1] is unfinished:
            found.pop()
        return (found[start : start + _RECORDS_AT_ONCE] for start in range(0, len(found), _RECORDS_AT_ONCE))

    parser, root, held = _Parser(events=("start",), tag=root_tag), None, 0
    with _well_formed(file), file.open() as stream:
        while piece := stream.read(_PIECE_BYTES):
            held += len(piece)
            if max(held, 0 if depth else file.size) > limits.XML_BYTES:
                raise KgdriveError(
                    f"{file.name} needs over {limits.XML_BYTES >> 20} MB of XML in memory at once. Split it, or use an "
                    "iterator such as /disks/disk and references that stay inside their record."
                )
            parser.feed(piece)
            for _, element in parser.read_events():
                root = element if root is None else root
            if depth and root is not None:
                open_elements = [root]  # the last element at each level, which the next piece may still add to
                while len(open_elements) < depth and len(open_elements[-1]):
                    open_elements.append(open_elements[-1][-1])
                yield from records(open_elements[-1])
                for parent in open_elements[: depth - 1]:
                    if len(parent) > 1:
                        del parent[:-1]
                        held = len(piece)
        root = parser.close()
    yield from records()


@contextmanager
def _well_formed(file: TableFile) -> Iterator[None]:
    """Turns libxml2's errors, which include those for its own limits, into messages for the user."""
    try:
        with readable(file):
            yield
    except etree.XMLSyntaxError as error:
        place, problem = f"{file.name}, line {error.lineno or 1}", error.msg.split(", line ")[0].strip()
        if "Excessive depth" in problem:
            raise KgdriveError(f"{place}: the XML is nested over {limits.XML_DEPTH} deep. Flatten it.") from None
        if re.search("entity (amplification|nesting|reference loop)|^Entity '", problem):
            raise _has_entities(file) from None
        if "XML_PARSE_HUGE" in problem:
            raise KgdriveError(f"{place}: a text or attribute is longer than 10 MB. Shorten it.") from None
        raise KgdriveError(f"{place}: not valid XML ({problem}). Correct it.") from None


def _has_entities(file: TableFile) -> KgdriveError:
    return KgdriveError(
        f"{file.name} has XML entities other than the five standard ones, such as &amp;. "
        "If you trust the file, write them out with `xmllint --noent --loaddtd --dropdtd`."
    )


def _fields(records: Sequence[Any]) -> list[str]:
    """Returns XPaths for the first records' attributes and for those of their children that hold only text."""
    names: dict[str, None] = {}
    for record in records[:SAMPLED_RECORDS]:
        names |= dict.fromkeys(f"@{name}" for name in record.attrib if not name.startswith("{"))
        default = record.getroottree().getroot().nsmap.get(None)
        tags = (etree.QName(child) for child in record.iterchildren(etree.Element) if not len(child))
        names |= dict.fromkeys(tag.localname for tag in tags if tag.namespace == default)
    return list(names)
