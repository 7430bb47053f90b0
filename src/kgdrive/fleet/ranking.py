"""Turns the drives' states (`state.py`) into the list that `predict` returns, worst first."""

from dataclasses import replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.days import day_date, day_number
from kgdrive.fleet import verdicts
from kgdrive.fleet.clock import shown_day
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.groups import DriveGroups, SharedRows, assumption
from kgdrive.fleet.kept_findings import fleet_findings
from kgdrive.fleet.list_columns import HEALTH_VALUES, reading_columns
from kgdrive.fleet.notices import drive_notices, fleet_notices, gone_this_week, group_notices
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.state import GONE, IN_SERVICE, SILENT, STATES, VERDICT_NAMES, DriveStates, Findings
from kgdrive.fleet.steady import SteadyJudge, take
from kgdrive.fleet.unseen import fleet_notes
from kgdrive.fleet.verdicts import REPLACE, UNKNOWN, Verdicts


class Ranker:
    """Makes lists of a fleet. The drives are scored once, however many lists are made."""

    def __init__(self, scored: ScoredFleet) -> None:
        self._scored = scored

    @cached_property
    def _found(self) -> tuple[Findings, pa.Table]:
        return fleet_findings(self._scored)

    def states(self, today: date) -> DriveStates:
        return self._found[0].on(self._scored.census, today)

    def drives(self, today: date | None = None) -> pd.DataFrame:
        """Lists the drives that are in service or silent on `today`, which by default is that of `shown_day`.

        `attrs["context"]` names the columns that come from contexts. `attrs["groups"]` has the fields of a `GroupRisk`
        for each pool or array, and `attrs["group_assumption"]` says what their chances take for granted.
        """
        census = self._scored.census
        today = today or shown_day(census.newest)
        states = self.states(today)
        shown, successors = self._with_unread_successors(states, today)
        listed = np.flatnonzero(shown.state <= SILENT)
        columns, risk, judged = self._found[1].take(listed), shown.risk[listed], take(shown.judged, listed)
        ranked = self._frame(columns, risk, judged, np.zeros(len(listed), int), shown.state[listed])
        is_device, predecessors = ranked["serial_number"].isin(successors), {}
        for row, about in zip(ranked.index[is_device], ranked[is_device].to_dict("records"), strict=True):
            name = ":".join(about[part] for part in ("host", "device") if isinstance(about.get(part), str))
            predecessors[name] = about["serial_number"]
            ranked.loc[row, ["serial_number", "model"]] = name, None
        context = self._scored.context.columns(ranked)
        ranked[context.columns] = context
        groups = DriveGroups(self._scored.context, census).risks(states, self._scored.card)
        is_gone = (census.whole_tables.gone_on != NEVER) & ~census.is_out
        is_gone[states.drives[states.state == GONE]] = True
        has_failed = census.failed != NEVER
        totals = [(shown.state == state).sum() for state in range(GONE)]
        totals += [is_gone.sum(), (census.is_out & ~has_failed).sum(), (census.is_out & has_failed).sum()]
        ranked.attrs |= {
            "today": str(today),
            "stale_days": census.stale_days,
            "states": dict(zip(STATES, map(int, totals), strict=True)),
            "left": gone_this_week(census, states),
            "is_collecting": bool(day_number(today) - census.read.max() <= census.stale_days),
            "predecessors": predecessors,
            "notices": [*fleet_notices(census, today), *drive_notices(census, states), *group_notices(groups)],
            "context": list(context.columns),
            "groups": SharedRows(group.model_dump() for group in groups),
            "group_assumption": assumption(self._scored.card.horizon),
        }
        return ranked

    def _with_unread_successors(self, states: DriveStates, today: date) -> tuple[DriveStates, list[str]]:
        """Puts an unknown device in the place of each drive that `has_unread_successor`, and names those drives."""
        census = self._scored.census
        places = np.flatnonzero(census.has_unread_successor[states.drives])
        drives, judged = states.drives[places], take(states.judged, np.arange(len(states.drives)))
        risk, state = states.risk.copy(), states.state.copy()
        risk[places] = np.nan
        state[places] = np.where(day_number(today) - census.ended[drives] > census.stale_days, SILENT, IN_SERVICE)
        judged.verdict[places], judged.alarmed[places] = UNKNOWN, False
        serials = census.serials.take(drives).to_pylist()
        causes = self._found[0].unread.take(places).to_pylist()
        judged.reason[places] = [
            f"{cause}; no drive has been read here since {serial} was taken out on {day_date(day)}"
            for cause, serial, day in zip(causes, serials, census.ended[drives], strict=True)
        ]
        return replace(states, risk=risk, state=state, judged=judged), serials

    def readings(self, since: date) -> pd.DataFrame:
        """Lists every reading from a day on, day by day and then worst first."""
        timeline = self._scored.fleet.timeline
        rows = np.flatnonzero(timeline.day >= day_number(since))
        risk, judged = SteadyJudge(self._scored)(rows)
        columns = pa.table(reading_columns(self._scored, rows, ~np.isnan(risk)))
        return self._frame(columns, risk, judged, timeline.day[rows])

    def _frame(
        self, read: pa.Table, risk: Floats, judged: Verdicts, group: Ints, state: Ints | None = None
    ) -> pd.DataFrame:
        """Joins the columns from the readings with the verdicts, and sorts the rows of each `group`, worst first."""
        scored, card = self._scored, self._scored.card
        # A drive without a risk is sorted by a stand-in for its verdict.
        stand_in = np.array([np.inf, verdicts.over_days(verdicts.WATCH_RISK, card.horizon), -1, -2, -1])
        urgency = np.where(np.isnan(risk), stand_in[judged.verdict], risk)
        order = np.lexsort((-urgency, judged.verdict != REPLACE, ~judged.alarmed, group))
        columns = {"date": read["date"], "serial_number": read["serial_number"]}
        columns |= {"risk": pa.array(risk, from_pandas=True), "model": read["model"]}
        columns["verdict"] = pa.array(VERDICT_NAMES).take(judged.verdict)
        columns["reason"] = pa.array(judged.reason, pa.string())
        is_filled = {name: read[name].null_count < len(read) for name in read.column_names}
        others = [name for name in is_filled if name not in (*columns, *HEALTH_VALUES)]
        columns |= {name: read[name] for name in others if name != "unseen" or is_filled[name]}
        if state is not None:
            columns["state"] = pa.array(STATES).take(state)
            columns |= {name: read[name] for name in HEALTH_VALUES if is_filled.get(name)}
        # One of Arrow's threads could still hold these NumPy arrays when Python exits, which aborts the process.
        integers = {pa.int64(): pd.Int64Dtype()}.get
        frame = pa.table(columns).take(order).to_pandas(date_as_object=False, types_mapper=integers, use_threads=False)
        frame.attrs = {
            "model": card.name,
            "horizon": card.horizon,
            "is_probability": card.is_probability,
            "simulated": scored.manifest.simulated,
            "day": str(scored.census.newest),
            "notes": [*scored.notes, *fleet_notes(frame)],
            "notices": [],
            "context": [],
            "groups": [],
        }
        return frame
