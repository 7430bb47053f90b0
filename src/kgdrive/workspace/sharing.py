"""Moves days into the files that they share, just before a commit. No row, triple or version changes.

Which days share a file depends only on their numbers of readings, so a workspace has the same files however its days
arrived. The query engines read whole files, so a committed file of triples never holds a day that has been replaced.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import date

import pyarrow as pa

from kgdrive._common.columns import flat, stack_rows
from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace import day_files
from kgdrive.workspace.day_files import Read, Write, by_file, day_count
from kgdrive.workspace.manifest import Manifest

_Files = Sequence[tuple[date, str]]  # days in order, each with its file


def share_files(manifest: Manifest, read: Read, write: Write) -> None:
    """Rewrites the files whose days have changed, and enters the new ones in the manifest."""
    days = manifest.days
    groups = day_files.group_days({day: entry.readings for day, entry in days.items()})

    def join_rows(files: _Files) -> str:
        rows = stack_rows([day_files.read_rows(read, name, held) for name, held in by_file(files)])
        return day_files.write_rows(write, _kind(files), [day for day, _ in files], rows)

    def join_triples(files: _Files) -> str:
        table = _stacked(list(day_files.read_triples(read, files)))
        return day_files.write_triples(write, _kind(files), [day for day, _ in files], table)

    for day, name in _moved({day: entry.readings_file for day, entry in days.items()}, groups, join_rows).items():
        days[day] = days[day].model_copy(update={"readings_file": name})
    for day, name in _moved({day: entry.triples_file for day, entry in days.items()}, groups, join_triples).items():
        days[day] = days[day].model_copy(update={"triples_file": name})
    manifest.known_rows = dict(sorted((manifest.known_rows | _moved(manifest.known_rows, groups, join_rows)).items()))
    for parts in manifest.derived.of_readings():
        for day, name in _moved({day: part.triples_file for day, part in parts.items()}, groups, join_triples).items():
            parts[day].first_file, parts[day].triples_file = parts[day].version, name


def _moved(files: Mapping[date, str], groups: list[list[date]], join: Callable[[_Files], str]) -> dict[date, str]:
    """Gives each group of days a file that holds just those days. Returns the new file of each day that has moved."""
    uses = Counter(files.values())

    def move(group: _Files) -> dict[date, str]:
        try:
            name = join(group)
        except KgdriveError:  # A damaged file stops a change only if a day has to be taken out of it.
            if any(uses[name] < day_count(name) for _, name in group):
                raise
            return {}
        return {day: name for day, _ in group}

    present = ([(day, files[day]) for day in group if day in files] for group in groups)
    misplaced = [group for group in present if group and not _has_own_file(group)]
    return {day: name for moved in in_threads(move, misplaced) for day, name in moved.items()}


def _has_own_file(group: _Files) -> bool:
    return len({name for _, name in group}) == 1 and day_count(group[0][1]) == len(group)


def _kind(files: _Files) -> str:
    """Returns the word that the files' names begin with, such as "triples"."""
    return files[0][1].partition("-")[0]


def _stacked(tables: Sequence[TripleTable]) -> TripleTable:
    """Returns the rows of the tables, one table after another."""
    batches = [table.to_arrow() for table in tables]
    rows = stack_rows([pa.table(list(map(flat, batch.columns)), batch.schema.names) for batch in batches])
    if "graph" in rows.column_names:
        rows = rows.set_column(rows.column_names.index("graph"), "graph", rows["graph"].fill_null(""))
    return TripleTable.from_arrow(rows)
