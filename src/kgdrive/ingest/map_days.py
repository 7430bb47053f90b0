"""The second half of a build: each day's new rows are merged into its stored ones, mapped and stored."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError
from kgdrive._common.parallel import in_threads
from kgdrive._common.progress import progress_bar
from kgdrive.ingest.checkpoint import MappedDays
from kgdrive.ingest.read_file import ORIGIN
from kgdrive.ingest.read_sources import NewRows, SourceReader
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import FactAccumulator
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.sources.readings import merge_repeats
from kgdrive.sources.simulated import is_simulated
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry

if TYPE_CHECKING:
    from kgdrive.ingest.cluster import Cluster

_MOST_DAYS_PER_TASK = 16


@dataclass(frozen=True)
class _NewDay:
    simulated: bool
    conflicts: int
    entry: DayEntry | None = None  # unless the day is as it was
    lost_a_fact: bool = False


def map_days(
    intake: SourceReader, stored: StoredDays, mapped: MappedDays, cluster: "Cluster | None"
) -> FactAccumulator:
    """Brings `mapped` up to date, and gives the undated facts that the new days state."""
    notebook, pile = intake.notebook, FactAccumulator()
    pile.add(notebook.facts(mapped))
    days = [rows for rows in intake.arrivals() if rows.day > mapped.last_day]
    if stored.manifest.days:
        mapped.simulated = stored.manifest.simulated
    size, spread, theirs = 1, in_threads, stored
    if cluster:  # a worker merges several days' facts, or this machine would be the bottleneck
        size = min(len(days) // (2 * cluster.threads) + 1, _MOST_DAYS_PER_TASK)
        spread, theirs = cluster.map, replace(stored, workspace=Workspace(stored.workspace.root.absolute()))
    runs = [days[start : start + size] for start in range(0, len(days), size)]
    with progress_bar("Mapping", len(days)) as advance, closing(spread(partial(_add_days, theirs), runs)) as work:
        for run, (results, facts) in zip(runs, work, strict=True):
            for rows, new in zip(run, results, strict=True):
                if mapped.simulated not in (None, new.simulated):
                    raise KgdriveError(
                        f"{rows.locate(rows.table(), 0)}: real and simulated drives cannot share "
                        f"{stored.workspace.root}. Name another workspace with -w."
                    )
                mapped.last_day, mapped.simulated = rows.day, new.simulated
                mapped.conflicts += new.conflicts
                mapped.lost_a_fact |= new.lost_a_fact
                if new.entry:
                    mapped.days[rows.day] = new.entry
            pile.add(facts)
            notebook.note(pile)
            advance(len(run))
    return pile


def _add_days(stored: StoredDays, days: Sequence[NewRows]) -> tuple[list[_NewDay], list[TripleTable]]:
    pile = FactAccumulator()
    return [_add_day(stored, rows, pile) for rows in days], [pile.merged()] if len(days) > 1 else pile.tables()


def _add_day(stored: StoredDays, new: NewRows, pile: FactAccumulator) -> _NewDay:
    day, rows = new.day, new.table()
    old, simulated = stored.readings(day) if day in stored.manifest.days else None, is_simulated(rows)
    if old is not None:
        replaced = pc.is_in(old["serial_number"], pa.array(sorted(new.replaced), pa.string()))
        rows = pa.concat_tables([old.filter(pc.invert(replaced)), rows], promote_options="default")
    rows, conflicts = merge_repeats(rows, [name for name in rows.column_names if name not in ORIGIN])
    readings = rows.drop_columns(list(ORIGIN)).combine_chunks()
    if old is not None and readings.equals(old):
        return _NewDay(simulated, conflicts)
    entry, facts = stored.write(day, readings, partial(new.locate, rows))
    pile.add([_smaller(table) for table in facts])
    lost = old is not None and compact(facts + stored.facts_of(day, old)).triple_count > compact(facts).triple_count
    return _NewDay(simulated, conflicts, entry, lost)


def _smaller(facts: TripleTable) -> TripleTable:
    """Several days' facts wait in memory, and their links mostly repeat a few long IRIs."""
    objects = [(kind, cells if kind.datatype else cells.dictionary_encode()) for kind, cells in facts.objects]
    return replace(facts, objects=objects)
