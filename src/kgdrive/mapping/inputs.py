"""Finds the rows of each of a mapping's sources: in a file, in the user's database, or in a table in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.formats.database import SourceDatabase
from kgdrive.formats.dates import DateOrder
from kgdrive.formats.delimited import Dialect
from kgdrive.formats.frames import open_frame
from kgdrive.formats.opening import open_file
from kgdrive.formats.sql_table import open_sql, unquoted
from kgdrive.formats.table import RawTable, TableFile
from kgdrive.mapping.rules import Join, MappingRules, Source
from kgdrive.mapping.term_rules import references_in


@dataclass(frozen=True)
class Inputs:
    """What the user gives a mapping to read. The mapping itself can name only local files.

    Attributes:
        folder: The folder to which the paths of files are relative.
        date_order: How to read dates such as 01/02/2018, where their column does not show it.
        database: The database that holds the mapping's tables, and runs its queries.
        frames: Tables in memory, each by the name of the file or database table that it stands in for.
    """

    folder: Path
    date_order: DateOrder | None = None
    database: SourceDatabase | None = None
    frames: Mapping[str, Any] = field(default_factory=dict)

    def check_frames(self, *mappings: MappingRules) -> None:
        """Refuses a table in memory that no mapping reads, since a file would be read in its place."""
        known = {name for mapping in mappings for source in mapping.sources for name in _frame_names(source)}
        for name in sorted(self.frames.keys() - known):
            raise KgdriveError(f"The mapping has no source named {name!r}. {suggest(name, known) if known else ''}")

    def file_of(self, source: Source) -> Path | None:
        """Returns the file that holds a source's rows, or None if they are in memory or on a server."""
        if self._frame_name(source):
            return None
        if source.format == "sql":
            return self.database.file if self.database else None
        return self.folder / source.access

    def name_of(self, source: Source) -> str:
        """Returns what to call a source in a message."""
        if name := self._frame_name(source) or source.table:
            return f"the table {name}"
        return f"the query at {source.place}" if source.query else str(self.folder / source.access)

    def open(self, source: Source, mapping: MappingRules, keep_all: bool) -> RawTable:
        """Opens a source. With `keep_all`, JSON and XML have columns for the values that the mapping does not use."""
        if name := self._frame_name(source):
            return open_frame(self.frames[name], name)
        if source.format == "dataframe":
            raise KgdriveError(f"{source.place}: pass {source.access!r} from Python, in the `tables` of `map_tables`.")
        if source.format == "sql":
            if self.database is None:
                raise KgdriveError(f"{source.place}: this source is in a database. Name it with --database URL.")
            return open_sql(self.database, source.table, source.query, source.place, self.name_of(source))
        if not (path := self.folder / source.access).is_file():
            raise KgdriveError(f"{source.place}: there is no file {path}. Source paths are relative to the mapping.")
        file, used = TableFile.at(path), list(dict.fromkeys(use.column for use in mapping.references(source)))
        together = _used_together(mapping, source) if source.format in ("json", "xml") else set()
        if source.format == "json":
            from kgdrive.formats.json_records import open_json  # Most sources are tables, and skip these slow imports.

            return open_json(file, source.iterator, used, together, keep_all=keep_all, typed=source.typed_json)
        if source.format == "xml":
            namespaces = dict(source.namespaces)
            from kgdrive.formats.xml_records import open_xml

            return open_xml(file, source.iterator, used, together, keep_all=keep_all, namespaces=namespaces)
        advice = f"Save it as CSV in UTF-8, or declare its `encoding` at {source.place}."
        return open_file(file, used, Dialect(source.delimiter, source.encoding, advice))

    def _frame_name(self, source: Source) -> str | None:
        return next((name for name in _frame_names(source) if name in self.frames), None)


def _frame_names(source: Source) -> list[str]:
    """Returns the names under which a table in memory stands in for a source."""
    if source.format == "sql":
        return [unquoted(source.table) or source.table] if source.table else []
    return [source.access, PurePath(source.access).stem] if source.format not in ("json", "xml") else []


def _used_together(mapping: MappingRules, source: Source) -> set[frozenset[str]]:
    """Returns, for each statement on a source, the columns that one of its triples can depend on."""
    rules = [rule for rule in mapping.maps.values() if source in rule.sources]
    joins = [line.object for rule in mapping.maps.values() for line in rule.statements if isinstance(line.object, Join)]

    def subject_of(name: str) -> list[Any]:
        return [*mapping.maps[name].subjects, *mapping.maps[name].conditions]

    groups = [
        [*subject_of(join.parent), *(key for _, key in join.keys)]
        for join in joins
        if source in mapping.maps[join.parent].sources
    ]
    for rule in rules:
        for line in rule.statements:
            same_row = subject_of(join.parent) if isinstance(join := line.object, Join) and not join.keys else []
            groups.append([*subject_of(rule.name), *line.own_parts, *same_row])
    return {frozenset(use.column for item in group for use in references_in(item) if not use.whole) for group in groups}
