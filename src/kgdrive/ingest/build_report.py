"""The result of `build_kg`, which the stages of a build fill in."""

from dataclasses import dataclass, field

from kgdrive.ingest.context import ContextReport


@dataclass
class BuildReport:
    """What a call of `build_kg` changed.

    Attributes:
        files_read: The number of files that were read.
        files_known: The number of files that were skipped, because one with the same content was added before.
        days_changed: The number of days that are new or have changed.
        readings_added: How many more readings the workspace holds than before.
        conflicts: The number of drive-days that had differing rows. They were merged column by column.
        contexts: A report on each context that was given.
        files_grown: How many of the files that were read began with rows that were added before, and were skipped.
        rows_without_serial: The number of rows that were set aside, because they have no serial number.
        tables_restored: The number of missing or damaged tables that `again` dealt with.
        days_remapped: The number of days that `remap` mapped anew.
        columns_to_read: After `remap`, the new mapping's columns that only reading the files again can fill.
    """

    files_read: int = 0
    files_known: int = 0
    days_changed: int = 0
    readings_added: int = 0
    conflicts: int = 0
    contexts: list[ContextReport] = field(default_factory=list)
    files_grown: int = 0
    rows_without_serial: int = 0
    tables_restored: int = 0
    days_remapped: int = 0
    columns_to_read: list[str] = field(default_factory=list)
