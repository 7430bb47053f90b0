"""Keeps the findings on all of a fleet's drives in the cache, so that its list needs neither history nor model."""

import numpy as np
import pyarrow as pa

from kgdrive.fleet.clock import latest_possible_day
from kgdrive.fleet.last_readings import LastReadings
from kgdrive.fleet.list_columns import health_values, reading_columns
from kgdrive.fleet.scored import ScoredFleet, worth_judging
from kgdrive.fleet.state import Findings
from kgdrive.fleet.verdicts import Verdicts
from kgdrive.tabular.h2o_process import shared_h2o
from kgdrive.workspace.cache import Arrays

_COLUMN = "column:"
_PLAIN = ("read", "risk", "is_accepted", "is_silence_accepted", "has_later_row")
_JUDGED = ("verdict", "reason", "alarmed")


def fleet_findings(scored: ScoredFleet) -> tuple[Findings, pa.Table]:
    """Returns the findings on every drive that is `worth_judging`, and a row of the list's columns for each.

    The verdicts come without their `signs`, which only `acknowledge` reads.
    """
    census = scored.census
    events = [event.model_dump_json() for event in scored.manifest.derived.events if event.day <= census.last]
    doubts = [(day, day > latest_possible_day(), day in census.misdated) for day in census.strays]
    key = scored.card.model_dump_json(), census.stale_days, events, doubts
    if not (arrays := census.cache.get(census.last_stored, "findings", *key)):
        arrays = _worked_out(scored)
        census.cache.put(census.last_stored, "findings", *key, arrays=arrays)
    found = {name: arrays[name].to_numpy(zero_copy_only=False) for name in (*_PLAIN, *_JUDGED)}
    verdict, reason, alarmed = (found.pop(name) for name in _JUDGED)
    judged = Verdicts(verdict, reason, alarmed, signs=np.full(len(verdict), {}))
    drives = census.roster.from_stored(arrays["drive"])
    columns = {name.removeprefix(_COLUMN): arrays[name] for name in arrays if name.startswith(_COLUMN)}
    return Findings(drives=drives, judged=judged, unread=arrays["unread"], **found), pa.table(columns)


@shared_h2o()
def _worked_out(scored: ScoredFleet) -> Arrays:
    census = scored.census
    scored.past.blocks.hold_newest()
    readings = LastReadings(scored, np.flatnonzero(worth_judging(census)))
    found = readings.findings
    # Such a drive is never listed itself. Its last row is that of the unknown device in its place.
    is_succeeded = census.has_unread_successor[found.drives]
    rows = np.where(is_succeeded, readings.tried_rows, readings.rows)
    columns = reading_columns(scored, rows, ~np.isnan(found.risk) & ~is_succeeded) | health_values(scored, rows)
    return {
        "drive": pa.array(census.roster.to_stored(found.drives)),
        "unread": found.unread,
        **{name: pa.array(getattr(found, name)) for name in _PLAIN},
        **{name: pa.array(getattr(found.judged, name)) for name in _JUDGED},
        **{_COLUMN + name: cells for name, cells in columns.items()},
    }
