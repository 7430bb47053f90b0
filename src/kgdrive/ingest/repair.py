"""Restores a workspace's missing or damaged tables from its other tables, for `build-kg --again`.

A day's triples follow from its rows, and its rows from its triples. The facts follow from all days, and a context from
the facts that it was merged into. Rules and events are worked out anew. Only what has lost both of its copies needs
its files again.
"""

import logging
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

import pyarrow as pa

from kgdrive._common.columns import stack_rows
from kgdrive._common.errors import KgdriveError
from kgdrive.ingest.rows_from_triples import rows_from_triples
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import facts_from_readings, store_facts, without
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.day_files import by_file
from kgdrive.workspace.derived import Derived
from kgdrive.workspace.manifest import DayEntry, Manifest
from kgdrive.workspace.parts import read_day

log = logging.getLogger(__name__)


@dataclass
class Repair:
    """What `repair` found.

    Attributes:
        tables: The number of tables that were missing or damaged.
        days: The earlier entry of each day whose triples could not be restored exactly.
        contexts: The contexts that could not be restored, and were taken out of the manifest.
    """

    tables: int = 0
    days: dict[date, DayEntry] = field(default_factory=dict)
    contexts: list[str] = field(default_factory=list)

    def require_complete(self, manifest: Manifest) -> None:
        """Raises an error unless the files that were read since the repair have made up for what it left."""
        short = [
            day
            for day, was in self.days.items()
            if day not in manifest.days or manifest.days[day].triples < was.triples
        ]
        needed = [f"all files of {', '.join(self._spans(short))}"] if short else []
        needed += [f"--context with the mapping of {name!r}" for name in self.contexts if name not in manifest.contexts]
        if needed:
            raise KgdriveError(
                "Some damaged tables cannot be restored from the others. Copy them from a backup, or give "
                f"`build-kg --again` {' and '.join(needed)}. To go on without them, run `kgdrive remove --damaged`."
            )

    def _spans(self, days: list[date]) -> list[str]:
        """Names some of `self.days`, with those that shared a file as one span."""
        files = by_file((day, self.days[day].triples_file) for day in days)
        return [f"{held[0]} to {held[-1]}" if len(held) > 1 else str(held[0]) for _, held in files]


def warn_of_lost_rows(manifest: Manifest) -> None:
    """Names the days whose rows are not what they were before they were damaged. Call it after the commit."""
    # Within a run of consecutive days, a day's number minus its place in the list stays the same.
    numbered = enumerate(sorted(manifest.lost_rows))
    for _, run in groupby(numbered, lambda pair: pair[1].toordinal() - pair[0]):
        days = [day for _, day in run]
        log.warning(
            "Some values of %s are lost, so a drive that has not been read since is not ok, but unknown. If you have "
            "all the files of that time, %sname them in one `kgdrive build-kg --again`, with corrections last.",
            f"{days[0]} to {days[-1]}" if len(days) > 1 else days[0],
            f"run `kgdrive remove --since {days[0]} --until {days[-1]}` and then " if days[0] in manifest.days else "",
        )


def repair(stored: StoredDays) -> Repair:
    """Restores what it can, and takes the rest out of the manifest. The caller must then run `update_derived`."""
    workspace, manifest = stored.workspace, stored.manifest
    damaged = set(workspace.damaged(manifest))
    result = Repair(len(damaged))
    if not damaged:
        return result
    manifest.known_rows = {day: name for day, name in manifest.known_rows.items() if name not in damaged}
    all_facts = manifest.facts.triples_file if manifest.facts else None
    own_facts = manifest.facts.own_file or all_facts if manifest.facts else None  # the same, without the contexts
    sound = next((name for name in (all_facts, own_facts) if name and name not in damaged), None)
    facts = workspace.table(sound) if sound else compact([])
    result.days = _restore_days(stored, damaged, facts)
    if result.days or own_facts in damaged:
        from_readings = stored.facts_of_days(list(manifest.days))
    else:
        from_readings = facts_from_readings(workspace, manifest)

    lost = [name for name, entry in manifest.contexts.items() if entry.triples_file in damaged]
    if len(lost) == 1 and all_facts not in damaged:  # The triples of two lost contexts could not be told apart.
        others = [workspace.table(entry.triples_file) for name, entry in manifest.contexts.items() if name not in lost]
        table = without(facts, [from_readings, *others])
        manifest.contexts[lost[0]].triples_file = workspace.write("context", table.to_parquet())
    else:
        result.contexts = lost
        manifest.contexts = {name: entry for name, entry in manifest.contexts.items() if name not in lost}
    store_facts(workspace, manifest, from_readings)
    _forget_derived(manifest.derived, damaged)
    return result


def _restore_days(stored: StoredDays, damaged: set[str], facts: TripleTable) -> dict[date, DayEntry]:
    """Restores the days that have a damaged table. Returns the earlier entry of each whose triples now differ."""
    entries, differing = stored.manifest.days, {}
    hurt = [(day, e) for day, e in entries.items() if not damaged.isdisjoint((e.readings_file, e.triples_file))]
    for _, pairs in groupby(hurt, lambda pair: (pair[1].readings_file, pair[1].triples_file)):
        before = dict(pairs)
        stored.replace(before, _rows_of(stored, list(before), damaged, facts))
        for day, was in before.items():
            if was.readings_file in damaged and (day not in entries or entries[day].readings_file != was.readings_file):
                stored.manifest.lost_rows.setdefault(day, was.readings_file)
            if day not in entries or entries[day].triples_file != was.triples_file:
                differing[day] = was
    return differing


def _rows_of(stored: StoredDays, days: list[date], damaged: set[str], facts: TripleTable) -> pa.Table:
    """Returns the rows of days that share both of their files, from whichever of the two is sound, or no rows."""
    entries = stored.manifest.days
    if entries[days[0]].readings_file not in damaged:
        return stored.readings(days)
    if entries[days[0]].triples_file in damaged:
        return pa.table({})
    triples = {day: read_day(stored.workspace, entries[day], day) for day in days}
    return stack_rows([rows_from_triples(stored.mapping, d, triples[d], facts, entries[d].failed) for d in days])


def _forget_derived(derived: Derived, damaged: set[str]) -> None:
    """Takes damaged tables of derived triples out of the manifest, so that `update_derived` makes them anew."""
    if derived.lasting and derived.lasting.triples_file in damaged:
        derived.lasting, derived.digests = None, {}
    for day in [day for day, part in derived.days.items() if part.triples_file in damaged]:
        del derived.days[day]
        derived.digests.pop(day, None)
    if derived.hindsight and derived.hindsight.triples_file in damaged:
        derived.hindsight, derived.hindsight_digest = None, ""
    for name, risks in list(derived.risks.items()):
        if {risks.triples_file, derived.predictors[risks.predictor].triples_file} & damaged:
            log.warning("Dropping the damaged risks of %s. `kgdrive predict --store` stores them again.", name)
            del derived.risks[name]
