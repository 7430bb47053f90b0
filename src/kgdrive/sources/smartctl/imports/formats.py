"""Recognises the format of another tool's history by the start of its text, whatever the file is called."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kgdrive._common.files import TextReader
from kgdrive.formats.table import TableFile, readable
from kgdrive.sources.smartctl.imports import ceph, exporter, smartd, text
from kgdrive.sources.smartctl.lookup import Values
from kgdrive.sources.smartctl.reading import CEPH, EXPORTER, SMARTD, TEXT

_HEAD_CHARACTERS = 1 << 16


def _line_start(content: bytes, position: int) -> int:
    return content.rfind(b"\n", 0, position) + 1


@dataclass(frozen=True)
class HistoryFormat:
    """One kind of file that can be imported.

    Attributes:
        source: The name that its readings get as `imported_from`.
        mark: A pattern that fits the start of such a file.
        read: Takes a file's text and name, and yields each output with its line. It adds to the list of problems that
            it is given, and raises a `KgdriveError` if the file cannot be read at all.
        resume_at: Takes a file that has grown and its earlier size, and returns the position from which to read it.
    """

    source: str
    mark: str
    read: Callable[[str, str, list[str]], Iterator[tuple[int, Values]]]
    resume_at: Callable[[bytes, int], int] = _line_start


_ATTRIBUTE_LOG = HistoryFormat(SMARTD, smartd.MARK, smartd.read_attribute_log)
_FORMATS = (
    HistoryFormat(CEPH, ceph.MARK, ceph.read_health_metrics),
    HistoryFormat(EXPORTER, r'\s*\{(?=.{0,400}"(resultType|errorType|metric)")', exporter.read_query),
    _ATTRIBUTE_LOG,
    HistoryFormat(TEXT, rf"(?!\s*(\{{|\[\s*\{{)).*?^[> \t]*({text.MARK})", text.read_reports, text.resume_at),
    HistoryFormat(EXPORTER, r".*?^(# (HELP|TYPE) )?smartctl_device\w*[{ ]", exporter.read_scrape),
)


def format_of(content: str, name: str) -> HistoryFormat | None:
    """Returns the format of a file's text, or None for smartctl's own JSON and for anything else.

    An attribute log may be empty, or begin with damaged lines, so the name that smartd gave it counts too.
    """
    head = content.lstrip()[:_HEAD_CHARACTERS]
    by_name = _ATTRIBUTE_LOG if "attrlog." in name and smartd.drive_in_name(name) else None
    return next((each for each in _FORMATS if re.match(each.mark, head, re.DOTALL | re.MULTILINE)), by_name)


def head_of(file: TableFile) -> str:
    """Returns enough of the start of a file for `format_of`."""
    with readable(file), TextReader(file.open(), "utf-8", errors="replace") as stream:
        return stream.read(_HEAD_CHARACTERS)
