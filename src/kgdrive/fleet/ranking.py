"""Ranks a fleet: decides which drives are listed, and gives each its risk, verdict and reason."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_date, day_number, days_before
from kgdrive.evaluation.predictor import Predictor
from kgdrive.fleet import verdicts
from kgdrive.fleet.verdicts import GROWTH_DAYS, REPLACE, UNKNOWN, VERDICTS, Verdicts
from kgdrive.forecast.drift import model_warnings
from kgdrive.forecast.history import PLACES, FleetHistory
from kgdrive.forecast.occlusion import weigh_facts
from kgdrive.forecast.predictors import load_predictor
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import Card
from kgdrive.workspace.vocabulary import KG

STALE_DAYS = 2
_LISTED_DAYS = 30  # a drive that smartctl no longer sees is listed until this many later days have readings
_MAX_WEIGHED = 30


@dataclass(frozen=True)
class ScoredFleet:
    """A fleet's history and a model, loaded once, from which lists and explanations are made."""

    workspace: Workspace
    manifest: Manifest
    card: Card
    predictor: Predictor
    fleet: FleetHistory

    @classmethod
    def load(
        cls,
        workspace: Workspace,
        manifest: Manifest,
        model: str | None = None,
        device: str = "auto",
        history_days: int = 0,
        listed_only: bool = False,
    ) -> Self:
        """Loads a model, and enough days to rank the fleet and to score the `history_days` before the newest.

        `listed_only` loads fewer days where it can. A drive that has left the fleet may then lack the history that its
        risk needs.
        """
        require_readings(workspace, manifest)
        card, predictor = load_predictor(workspace, model, device)
        first, listed = days_before(max(manifest.days), history_days), _listed_from(manifest)
        if not listed_only or _has_smartctl_drives(workspace, manifest):
            first = min(first, listed)
        first = min(days_before(first, predictor.memory_days), days_before(min(first, listed), GROWTH_DAYS))
        fleet = FleetHistory.load(workspace, manifest, first)
        return cls(workspace, manifest, card, predictor, fleet.with_peers(predictor.settings))

    @cached_property
    def disks(self) -> Timeline:
        return self.fleet.hard_disks()

    def disk_rows(self, rows: Ints) -> Ints:
        """Converts row numbers of the whole fleet to row numbers of `disks`, with -1 for other rows."""
        known = self.fleet.hard_disk_rows
        places = np.searchsorted(known, rows)
        return np.where(np.searchsorted(known, rows, side="right") > places, places, -1)

    def risk(self, rows: Ints) -> Floats:
        """Returns the risk of each of `rows`, or NaN where it is not a reading of a hard disk."""
        places, risk = self.disk_rows(rows), np.full(len(rows), np.nan, np.float32)
        if (scored := places >= 0).any():
            first = self.disks.day[places[scored]].min()
            needed = self.disks.day >= first - self.predictor.memory_days
            if needed.mean() > 0.5:  # leaving out the rest would cost more than it saves
                risk[scored] = self.predictor.risk(self.disks, day_date(first))[places[scored]]
            else:
                found = self.predictor.risk(self.disks.select(needed), day_date(first))
                risk[scored] = found[(np.cumsum(needed) - 1)[places[scored]]]
        return risk

    def ranking(self, today: date | None = None, stale_days: int = STALE_DAYS) -> pd.DataFrame:
        """Lists the working drives, worst first. Silence is counted up to `today`, by default the newest day."""
        timeline, newest = self.fleet.timeline, max(self.manifest.days)
        last = timeline.starts + timeline.lengths - 1
        failed = pa.array({serial for day in self.manifest.days.values() for serial in day.failed}, pa.string())
        has_failed = pc.is_in(self.fleet.names(self.fleet.serials, last), failed).to_numpy(zero_copy_only=False)
        # A daily table lists every drive, so one that it lacks has left. One that smartctl no longer sees stays listed.
        from_smartctl, silence = self.fleet.has("devicePath")[last], day_number(newest) - timeline.day[last]
        awaited = from_smartctl & (timeline.day[last] >= day_number(_listed_from(self.manifest))) & ~self._swapped(last)
        left = last[~has_failed & ~from_smartctl & (silence > 0) & (silence <= GROWTH_DAYS)]
        ranked = self.latest_verdicts(last[~has_failed & ((silence == 0) | awaited)], today or newest, stale_days)
        ranked.attrs["left"] = len(left)
        return ranked

    def latest_verdicts(self, last: Ints, today: date, stale_days: int = STALE_DAYS) -> pd.DataFrame:
        """Lists drives as they stand `today`, given each one's `last` row.

        A drive that has gone silent keeps a verdict of replace or watch, but ok becomes unknown.
        """
        timeline = self.fleet.timeline
        read = timeline.last_row_where(~self._unread, within=2**20)[last] if self._unread.any() else last
        rows = np.where(read < 0, last, read)
        risk = self.risk(rows)
        judged = self._judge(rows, risk)
        self._name_causes(rows, risk, judged)
        causes = self.fleet.names(timeline.links.get("unread"), last)
        stale = day_number(today) - timeline.day[last] > stale_days
        for drive in np.flatnonzero((read >= 0) & (stale | (read != last))):
            day, cause = day_date(timeline.day[rows[drive]]), causes[drive].as_py()
            silence = f"{cause}, last read on {day}" if cause else f"no report since {day}"
            found, flagged = judged.reason[drive], judged.verdict[drive] < UNKNOWN
            judged.reason[drive] = f"{found}; {silence}" if flagged else f"{silence}; then, {found}"
            judged.verdict[drive] = min(judged.verdict[drive], UNKNOWN)
        return self._frame(rows, risk, judged, np.zeros(len(rows), int))

    def readings(self, since: date) -> pd.DataFrame:
        """Lists every reading from a day on, day by day and then worst first."""
        rows = np.flatnonzero(self.fleet.timeline.day >= day_number(since))
        risk = self.risk(rows)
        return self._frame(rows, risk, self._judge(rows, risk), self.fleet.timeline.day[rows])

    @cached_property
    def notes(self) -> list[str]:
        return list(model_warnings(self.card, self.disks, self.manifest, day_date(self.fleet.timeline.day.max())))

    @cached_property
    def _unread(self) -> Mask:
        return self.fleet.has("unread")

    def _swapped(self, last: Ints) -> Mask:
        """Marks the drives whose host and path a new drive has taken. A known drive may only have moved at boot."""
        timeline = self.fleet.timeline
        if "host" not in timeline.links:
            return np.zeros(len(last), bool)

        def slots(rows: Ints) -> list[pa.Array]:
            return [self.fleet.names(timeline.links.get(path), rows).to_pylist() for path in ("host", "devicePath")]

        first = timeline.starts[~self._unread[timeline.starts]]
        first = first[np.argsort(timeline.day[first])]
        arrivals = dict(zip(zip(*slots(first), strict=True), timeline.day[first], strict=True))
        # A collection that replaces the day's earlier one leaves both drives with a reading of that day.
        newest = [arrivals.get(slot, -1) if all(slot) else -1 for slot in zip(*slots(last), strict=True)]
        return (newest >= timeline.day[last]) & (newest > timeline.day[timeline.starts])

    def _judge(self, rows: Ints, risk: Floats) -> Verdicts:
        timeline, unread = self.fleet.timeline, self._unread[rows]
        judged = Verdicts(np.full(len(rows), UNKNOWN), np.empty(len(rows), object), np.zeros(len(rows), bool))
        judged.reason[unread] = self.fleet.names(timeline.links.get("unread"), rows[unread]).to_pylist()
        chances = risk if self.card.is_probability else np.full(len(rows), np.nan)
        places = rows[~unread] - np.searchsorted(np.flatnonzero(self._unread), rows[~unread])
        found = verdicts.judge(timeline.select(~self._unread), places, chances[~unread], self.card.horizon)
        judged.verdict[~unread], judged.reason[~unread] = found.verdict, found.reason
        judged.alarmed[~unread] = found.alarmed
        return judged

    def _name_causes(self, rows: Ints, risk: Floats, judged: Verdicts) -> None:
        """Where no error counter explains a high risk, takes the reason from the fact that raises it most."""
        drives = np.flatnonzero(judged.reason == verdicts.NO_ERRORS_AT_RISK)
        if (drives := drives[np.argsort(-risk[drives])[:_MAX_WEIGHED]]).size:
            weighed = weigh_facts(self.card, self.predictor, self.disks, self.disk_rows(rows[drives]))
            for drive, facts in zip(drives, weighed, strict=True):
                if facts and facts[0].effect > 0:
                    judged.reason[drive] = f"no errors, but {facts[0].text}"

    def _frame(self, rows: Ints, risk: Floats, judged: Verdicts, group: Ints) -> pd.DataFrame:
        # A drive without a risk is sorted by a stand-in for its verdict.
        stand_in = np.array([np.inf, verdicts.over_days(verdicts.WATCH_RISK, self.card.horizon), -1, -2])
        urgency = np.where(np.isnan(risk), stand_in[judged.verdict], risk)
        order = np.lexsort((-urgency, judged.verdict != REPLACE, ~judged.alarmed, group))
        fleet, timeline, rows = self.fleet, self.fleet.timeline, rows[order]
        columns = {
            "date": pa.array(timeline.day[rows].astype(np.int32)).cast(pa.date32()),
            "serial_number": fleet.names(fleet.serials, rows),
            "risk": pa.array(risk[order], from_pandas=True),
            "model": fleet.names(fleet.models, rows),
            "verdict": pa.array(VERDICTS).take(judged.verdict[order]),
            "reason": pa.array(judged.reason[order], pa.string()),
        }
        columns |= {name: fleet.names(timeline.links[p], rows) for name, p in PLACES.items() if p in timeline.links}
        week_ago = timeline.oldest_within(rows, GROWTH_DAYS)
        for name in (name for name in ERROR_COUNTERS if name in timeline.values):
            now, before = timeline.values[name][rows], verdicts.filled_at(timeline, name, week_ago, GROWTH_DAYS)
            for column, values in ((name, now), (f"{name}_growth_{GROWTH_DAYS}d", now - before)):
                columns[column] = pa.array(values, from_pandas=True).cast(pa.int64(), safe=False)
        frame = pa.table(columns).to_pandas(date_as_object=False, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        frame.attrs = {
            "model": self.card.name,
            "horizon": self.card.horizon,
            "is_probability": self.card.is_probability,
            "simulated": self.manifest.simulated,
            "day": str(max(self.manifest.days)),
            "notes": self.notes,
        }
        return frame


def _listed_from(manifest: Manifest) -> date:
    return min(sorted(manifest.days)[-_LISTED_DAYS:])


def _has_smartctl_drives(workspace: Workspace, manifest: Manifest) -> bool:
    """Tells whether smartctl reported lately. Only then can a listed drive lack a reading of the newest day."""
    first = _listed_from(manifest)
    files = (workspace.read(entry.triples_file) for day, entry in manifest.days.items() if day >= first)
    return any(KG + "devicePath" in name for file in files for name in pq.read_schema(pa.BufferReader(file)).names)
