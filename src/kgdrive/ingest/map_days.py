"""The second stage of a build: merges each day's new rows with its stored ones, maps them and stores the tables.

The days are independent of each other, so they run in threads or on a Dask cluster. `build.py` commits the result.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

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
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.sources.merging import merge_rows, stack_rows
from kgdrive.sources.readings import decode_by_model
from kgdrive.sources.simulated import is_simulated
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry

_MOST_DAYS_PER_TASK = 16


@dataclass(frozen=True)
class _DayResult:
    simulated: bool
    known_rows_file: str | None
    outdated: int
    conflicts: int = 0
    entry: DayEntry | None = None  # None if the new rows changed nothing
    lost_a_fact: bool = False


def map_days(
    new_rows: Sequence[NewRows], stored: StoredDays, checkpoint: Checkpoint, cluster: Cluster | None
) -> FactAccumulator:
    """Maps the days that the checkpoint does not have yet, and records them in it. Returns all new days' facts."""
    mapped, facts = checkpoint.progress.mapped, FactAccumulator()
    facts.add(checkpoint.saved_facts(mapped))
    days = [rows for rows in new_rows if rows.day > mapped.last_day]
    if stored.manifest.days:
        mapped.simulated = stored.manifest.simulated
    if cluster:  # each task merges the facts of several days, or merging them all here would be the bottleneck
        size = min(len(days) // (2 * cluster.threads) + 1, _MOST_DAYS_PER_TASK)
        batches = [days[start : start + size] for start in range(0, len(days), size)]
        on_worker = replace(stored, workspace=Workspace(stored.workspace.root.absolute()))
        tasks = cluster.map(partial(_add_days, on_worker), batches)
    else:
        batches = [[rows] for rows in days]
        tasks = in_threads(partial(_add_days, stored), batches)
    with progress_bar("Mapping", len(days)) as advance, closing(tasks):
        for batch, (results, new_facts) in zip(batches, tasks, strict=True):
            for rows, result in zip(batch, results, strict=True):
                if mapped.simulated not in (None, result.simulated):
                    raise KgdriveError(
                        f"{rows.locate(rows.table(), 0)}: real and simulated drives cannot share "
                        f"{stored.workspace.root}. Name another workspace with -w."
                    )
                mapped.last_day, mapped.simulated = rows.day, result.simulated
                mapped.conflicts += result.conflicts
                mapped.outdated += result.outdated
                if result.known_rows_file:
                    mapped.known_rows[rows.day] = result.known_rows_file
                mapped.lost_a_fact |= result.lost_a_fact
                if result.entry:
                    mapped.days[rows.day] = result.entry
            facts.add(new_facts)
            checkpoint.save(facts)
            advance(len(batch))
    return facts


def _add_days(stored: StoredDays, days: Sequence[NewRows]) -> tuple[list[_DayResult], list[TripleTable]]:
    """Runs one task. Returns each day's result, and the undated facts of all its days."""
    facts = FactAccumulator()
    results = [_add_day(stored, rows, facts) for rows in days]
    return results, [facts.merged()] if len(days) > 1 else facts.tables()


def _add_day(stored: StoredDays, new: NewRows, all_facts: FactAccumulator) -> _DayResult:
    """Merges, maps and stores one day, and adds its undated facts to `all_facts`."""
    rows = new.table()
    old = stored.readings(new.day) if new.day in stored.manifest.days else None
    known = KnownRows.load(stored.workspace, stored.manifest, new.day)
    is_known, outdated = known.mark(rows, old, new.sources)
    result = partial(_DayResult, is_simulated(rows), known.write(stored.workspace), 0 if new.again else outdated)
    rows = rows.set_column(rows.column_names.index(REPEATED), REPEATED, pa.array(is_known))
    if is_known.any() and not new.again:
        rows = rows.filter(~is_known)
    if not len(rows):
        return result()
    refuse_misdated(new.day, rows, stored, new.locate)
    rows, conflicts = merge_rows(decode_by_model(_in_order_of_arrival(rows, old)), LABELS)
    readings = stored.mapping.arranged(rows.drop_columns(list(LABELS)))
    if old is not None and readings.equals(old):
        return result(conflicts)
    entry, facts = stored.write(new.day, readings, partial(new.locate, rows))
    all_facts.add([_dictionary_encoded(table) for table in facts])
    if old is None:
        return result(conflicts, entry)
    _, old_facts = stored.mapping.apply(new.day, old)
    lost_a_fact = compact(facts + old_facts).triple_count > compact(facts).triple_count
    return result(conflicts, entry, lost_a_fact)


def _in_order_of_arrival(rows: pa.Table, old: pa.Table | None) -> pa.Table:
    """Puts a day's stored rows after the rows that are read a second time, and before the new ones.

    So a row that was added before only fills in what is missing, and undoes no correction.
    """
    if old is None:
        return rows
    repeated, new = rows.filter(rows[REPEATED]), rows.filter(pc.invert(rows[REPEATED]))
    # If the stored row lacks the failure flag of a repeated row, then a person has taken that flag back.
    flags = pc.if_else(pc.is_in(repeated["serial_number"], old["serial_number"]), 0, repeated["failure"])
    return stack_rows([repeated.set_column(rows.column_names.index("failure"), "failure", flags), old, new])


def _dictionary_encoded(facts: TripleTable) -> TripleTable:
    """Saves memory while several days' facts wait to be merged. Their links mostly repeat a few long IRIs."""
    objects = [(kind, cells if kind.datatype else cells.dictionary_encode()) for kind, cells in facts.objects]
    return replace(facts, objects=objects)
