"""`build-kg --remap`: moves a workspace to another mapping, by mapping its stored rows anew.

The rows keep the columns that the new mapping does not use, so moving back loses nothing.
"""

import logging
import re
from datetime import date

from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive._common.progress import progress_bar
from kgdrive.ingest.context_checks import refuse_overwriting
from kgdrive.ingest.drive_mapping import DriveMapping
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import FactAccumulator, store_facts
from kgdrive.mapping.tables import TripleTable
from kgdrive.sources.derived_columns import OPTIONAL_COLUMNS
from kgdrive.sources.readings import column_in_file, is_standard
from kgdrive.workspace.day_files import day_slices
from kgdrive.workspace.manifest import DayEntry
from kgdrive.workspace.parts import read_table
from kgdrive.workspace.selection import triples_with
from kgdrive.workspace.vocabulary import KG

log = logging.getLogger(__name__)


def remap_days(old: StoredDays, mapping: DriveMapping) -> list[str]:
    """Maps all days with a new mapping, and enters them in the manifest. Returns the columns that need their files.

    Those are the columns that only the new mapping uses and that files had, unless every day has them stored.
    """
    workspace, manifest = old.workspace, old.manifest
    for name, context in manifest.contexts.items():
        refuse_overwriting(workspace.table(context.triples_file), mapping, f"The workspace's context {name!r}")
    new, facts, days = StoredDays(workspace, mapping, manifest), FactAccumulator(), sorted(manifest.days)
    added = set(mapping.schema.names) - set(old.mapping.schema.names)
    # A packed column is mostly empty, and is then not stored. So its raw column speaks for it.
    added = {name for name in added if name == column_in_file(name) or column_in_file(name) not in added}
    lacking, stored = set[str](), set[str]()

    def remap_group(group: list[date]) -> tuple[list[set[str]], dict[date, DayEntry], list[TripleTable]]:
        rows = old.readings(group)
        kept = rows.select(sorted(added.intersection(rows.column_names)))
        parts = (kept.slice(*span) for span in day_slices(rows["date"]).values())
        filled = [{name for name in part.column_names if part[name].null_count < len(part)} for part in parts]
        return filled, *new.write(rows)

    with progress_bar("Mapping anew", len(days)) as advance:
        for filled, entries, group_facts in in_threads(remap_group, old.groups(days)):
            manifest.days.update(entries)
            facts.add(group_facts)
            lacking |= {column_in_file(name) for columns in filled for name in added - columns}
            stored.update(*filled)
            advance(len(entries))
    store_facts(workspace, manifest, facts.merged())
    if manifest.derived.events and not triples_with(read_table(workspace, manifest.facts), KG + "serialNumber"):
        raise KgdriveError(
            f"The mapping {mapping.stored.name} gives drives no kg:serialNumber, so their recorded failures, "
            "retirements and acknowledgements would be lost. Add that line, as in the default mapping."
        )
    manifest.mapping = mapping.stored
    if manifest.format_1_sources:  # Format 1 did not record which columns its files had.
        lacking -= OPTIONAL_COLUMNS
    else:
        unseen = lacking - stored - OPTIONAL_COLUMNS - set(manifest.file_columns)
        if unknown := sorted(name for name in unseen if not is_standard(name)):
            log.warning("No file so far had the column(s) %s. Check the mapping's spelling.", ", ".join(unknown))
        lacking &= set(manifest.file_columns)
    return sorted(lacking, key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(3), name))
