"""The second stage of a build: merges each day's new rows with its stored ones, maps them and stores the tables.

Small days are handled a group at a time. The groups are independent of each other, so they run in threads or on a Dask
cluster. `build.py` commits the result.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import stack_rows
from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive._common.progress import progress_bar
from kgdrive.ingest.checkpoint import Checkpoint
from kgdrive.ingest.cluster import Cluster
from kgdrive.ingest.known_rows import KnownRows
from kgdrive.ingest.misdated_days import refuse_misdated
from kgdrive.ingest.read_file import LABELS, REPEATED
from kgdrive.ingest.read_sources import NewRows
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import FactAccumulator
from kgdrive.mapping.tables import TripleTable
from kgdrive.sources.merging import merge_rows, reading_keys
from kgdrive.sources.readings import decode_by_model
from kgdrive.sources.simulated import simulated_days
from kgdrive.workspace.day_files import day_slices, on_days
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry

_MOST_GROUPS_PER_TASK = 16


@dataclass(frozen=True)
class _GroupResult:
    simulated: dict[date, bool]
    known_rows: dict[date, str]
    outdated: int
    conflicts: int = 0
    entries: dict[date, DayEntry] = field(default_factory=dict)  # of the days that the new rows have changed


def map_days(
    new_rows: Sequence[NewRows], stored: StoredDays, checkpoint: Checkpoint, cluster: Cluster | None
) -> FactAccumulator:
    """Maps the days that the checkpoint does not have yet, and records them in it. Returns all new days' facts."""
    mapped, facts = checkpoint.progress.mapped, FactAccumulator()
    facts.add(checkpoint.saved_facts(mapped))
    groups = [rows for rows in new_rows if rows.days[0] > mapped.last_day]
    if stored.manifest.days:
        mapped.simulated = stored.manifest.simulated
    if cluster:  # each task merges the facts of several groups, or merging them all here would be the bottleneck
        size = min(len(groups) // (2 * cluster.threads) + 1, _MOST_GROUPS_PER_TASK)
        batches = [groups[start : start + size] for start in range(0, len(groups), size)]
        on_worker = replace(stored, workspace=Workspace(stored.workspace.root.absolute()))
        tasks = cluster.map(partial(_add_groups, on_worker), batches)
    else:
        batches = [[rows] for rows in groups]
        tasks = in_threads(partial(_add_groups, stored), batches)
    with progress_bar("Mapping", sum(len(rows.days) for rows in groups)) as advance, closing(tasks):
        for batch, (results, new_facts) in zip(batches, tasks, strict=True):
            for rows, result in zip(batch, results, strict=True):
                for day, simulated in result.simulated.items():
                    if mapped.simulated not in (None, simulated):
                        table = rows.table()
                        raise KgdriveError(
                            f"{rows.locate(table, pc.index(table['date'], day).as_py())}: real and simulated drives "
                            f"cannot share {stored.workspace.root}. Name another workspace with -w."
                        )
                    mapped.simulated = simulated
                mapped.last_day = rows.days[-1]
                mapped.conflicts += result.conflicts
                mapped.outdated += result.outdated
                mapped.known_rows.update(result.known_rows)
                mapped.days.update(result.entries)
                advance(len(rows.days))
            facts.add(new_facts)
            checkpoint.save(facts)
    return facts


def _add_groups(stored: StoredDays, groups: Sequence[NewRows]) -> tuple[list[_GroupResult], list[TripleTable]]:
    """Runs one task. Returns each group's result, and the undated facts of all its days."""
    facts = FactAccumulator()
    results = [_add_days(stored, rows, facts) for rows in groups]
    return results, [facts.merged()] if len(groups) > 1 or len(groups[0].days) > 1 else facts.tables()


def _add_days(stored: StoredDays, new: NewRows, all_facts: FactAccumulator) -> _GroupResult:
    """Merges, maps and stores one group of days, and adds their undated facts to `all_facts`."""
    rows, old_days = new.table(), [day for day in new.days if day in stored.manifest.days]
    old = stored.readings(old_days) if old_days else None
    known = KnownRows.load(stored.workspace, stored.manifest, new.days)
    is_known, outdated = known.mark(rows, old, new.sources)
    simulated = simulated_days(rows)
    result = _GroupResult(
        {day: day in simulated for day in new.days}, known.write(stored.workspace), 0 if new.again else outdated
    )
    rows = rows.set_column(rows.column_names.index(REPEATED), REPEATED, pa.array(is_known))
    if is_known.any() and not new.again:
        rows = rows.filter(~is_known)
    if not len(rows):
        return result
    refuse_misdated(rows, stored, new.locate)
    rows, conflicts = merge_rows(decode_by_model(_in_order_of_arrival(rows, old)), LABELS)
    if old is not None:
        rows = _of_changed_days(rows, old)
    if not len(rows):
        return replace(result, conflicts=conflicts)
    entries, facts = stored.write(rows.drop_columns(list(LABELS)), partial(new.locate, rows))
    all_facts.add([_dictionary_encoded(table) for table in facts])
    return replace(result, conflicts=conflicts, entries=entries)


def _in_order_of_arrival(rows: pa.Table, old: pa.Table | None) -> pa.Table:
    """Puts the stored rows after the rows that are read a second time, and before the new ones.

    So a row that was added before only fills in what is missing, and undoes no correction.
    """
    if old is None:
        return rows
    repeated, new = rows.filter(rows[REPEATED]), rows.filter(pc.invert(rows[REPEATED]))
    # If the stored row lacks the failure flag of a repeated row, then a person has taken that flag back.
    keys = reading_keys(stack_rows([table.select(["date", "serial_number"]) for table in (repeated, old)]))
    flags = pc.if_else(pc.is_in(keys[: len(repeated)], keys[len(repeated) :]), 0, repeated["failure"])
    return stack_rows([repeated.set_column(rows.column_names.index("failure"), "failure", flags), old, new])


def _of_changed_days(rows: pa.Table, old: pa.Table) -> pa.Table:
    """Leaves out the days on which the merged rows are the same as the stored ones."""
    both, now = stack_rows([old, rows.drop_columns(list(LABELS))]), day_slices(rows["date"])
    before, after = both.slice(0, len(old)), both.slice(len(old))
    same = [d for d, span in day_slices(old["date"]).items() if before.slice(*span).equals(after.slice(*now[d]))]
    return rows.filter(pc.invert(on_days(rows["date"], same))) if same else rows


def _dictionary_encoded(facts: TripleTable) -> TripleTable:
    """Saves memory while several days' facts wait to be merged. Their links mostly repeat a few long IRIs."""
    objects = [(kind, cells if kind.datatype else cells.dictionary_encode()) for kind, cells in facts.objects]
    return replace(facts, objects=objects)
