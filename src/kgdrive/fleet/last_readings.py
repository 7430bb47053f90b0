"""Judges drives by their last readings, and by any earlier alarms that those readings do not answer."""

from datetime import date

import numpy as np

from kgdrive._common.arrays import Ints, ranges
from kgdrive._common.days import day_date, day_number
from kgdrive.fleet import verdicts
from kgdrive.fleet.acknowledgement import RISK_SIGNS, has_larger_sign, stays_acknowledged
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.state import DriveStates, Findings, is_back
from kgdrive.fleet.steady import SteadyJudge, dated, put, take
from kgdrive.fleet.verdicts import UNKNOWN, VERDICTS
from kgdrive.forecast.occlusion import Fact
from kgdrive.forecast.words import name_of
from kgdrive.graph.neighbours import NEIGHBOURS
from kgdrive.graph.timeline import ANY_AGE
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.workspace.derived import Acknowledged

_AFTER_FAILURE = "read after its failure"  # a sign, like those that the rules find
_MAX_WEIGHED = 30


class LastReadings:
    """What the last readings say of some of the census's drives.

    Attributes:
        rows: The row of each one's last reading in the fleet's timeline.
        tried_rows: Its very last row, even if that holds no answer.
        findings: The result, which no longer needs that timeline.
    """

    def __init__(self, scored: ScoredFleet, drives: Ints) -> None:
        self._scored, self._census, self._judge = scored, scored.census, SteadyJudge(scored)
        rows, fleet = scored.rows_on(drives, self._census.shown[drives]), scored.fleet
        self._drives, self.rows = drives[rows >= 0], rows[rows >= 0]  # A mapping may leave some rows out.
        self.tried_rows = np.maximum(scored.rows_on(self._drives, self._census.tried[self._drives]), self.rows)
        self._risk, self._judged = self._judge(self.rows)
        self._name_causes()
        self._keep_unanswered_alarms(self._apply_later_values())
        self._is_back = is_back(self._census, self._drives)
        self._is_accepted, self._is_silence_accepted = np.zeros((2, len(self._drives)), bool)
        self._apply_acknowledgements()
        self.findings = Findings(
            drives=self._drives,
            read=fleet.timeline.day[self.rows],
            risk=self._risk,
            judged=self._judged,
            is_accepted=self._is_accepted,
            is_silence_accepted=self._is_silence_accepted,
            has_later_row=self.tried_rows > self.rows,
            unread=fleet.names(fleet.timeline.links.get("unread"), self.tried_rows),
        )

    def on(self, today: date) -> DriveStates:
        return self.findings.on(self._census, today)

    def as_acknowledged(self, drive: int = 0) -> Acknowledged:
        """Returns what a person accepts by acknowledging a drive, which is given by its position in `drives`."""
        signs = self._judged.signs[drive] | ({_AFTER_FAILURE: 1} if self._is_back[drive] else {})
        read_on = day_date(self._scored.fleet.timeline.day[self.rows[drive]])
        return Acknowledged(read_on=read_on, verdict=VERDICTS[self._judged.verdict[drive]], signs=signs)

    def _apply_later_values(self) -> Ints:
        """Lets a row that is no reading, such as a temperature, ease an alarm that the same column raised.

        Such a row has the last known value of every other column, but no risk to trust. So it eases no alarm that the
        risk raised, and none that is being held. Returns each drive's last row that can ease an alarm, or -1.
        """
        census, judged = self._census, self._judged
        answered = census.answered[self._drives]
        is_believed = ~np.isin(np.stack([census.shown[self._drives], answered]), list(map(day_number, census.strays)))
        current, later = np.where(is_believed[0], self.rows, -1), self._scored.rows_on(self._drives, answered)
        drives = np.flatnonzero(is_believed[1] & (later > self.rows))
        drives = drives[np.argsort(later[drives])]
        drives = drives[[judged.signs[drive].keys().isdisjoint(RISK_SIGNS) for drive in drives]]
        drives = drives[self._judge.without_risk(self.rows[drives]).verdict == judged.verdict[drives]]
        current[drives], now = later[drives], self._judge.without_risk(later[drives])
        eased = np.flatnonzero((judged.verdict[drives] < UNKNOWN) & (now.verdict > judged.verdict[drives]))
        put(judged, drives[eased], take(now, eased))
        return current

    def _keep_unanswered_alarms(self, current: Ints) -> None:
        """Takes over a worse alarm from a row that the `current` rows do not answer (`Census.unanswered_days`)."""
        days = self._census.unanswered_days(self._drives)
        kinds, drives = np.nonzero(days != NEVER)
        rows, first = np.unique(self._scored.rows_on(self._drives[drives], days[kinds, drives]), return_index=True)
        if not (rows >= 0).any():
            return
        rows, drives = rows[rows >= 0], drives[first][rows >= 0]
        others = dated(self._judge(rows)[1], self._scored.fleet.timeline.day[rows])
        for other in np.flatnonzero(others.verdict < UNKNOWN):
            drive, signs = drives[other], others.signs[other]
            has_improved = rows[other] < current[drive] and has_larger_sign(signs, self._judged.signs[drive])
            if others.verdict[other] < self._judged.verdict[drive] and not has_improved:
                others.signs[other] = self._judged.signs[drive] | signs
                put(self._judged, drives[[other]], take(others, np.array([other])))

    def _apply_acknowledgements(self) -> None:
        """Marks the drives that have become no worse since they were acknowledged, and those that were silent then."""
        census, timeline = self._census, self._scored.fleet.timeline
        drives = np.flatnonzero(np.isin(self._drives, list(census.acknowledgements)))
        events = [census.acknowledgements[drive] for drive in self._drives[drives]]
        accepted = [event.acknowledged for event in events if event.acknowledged]
        if not accepted:
            return
        last = self.rows[drives]
        first = self._scored.rows_on(self._drives[drives], np.array([day_number(each.read_on) for each in accepted]))
        first = np.where(first < 0, timeline.oldest_within(last, ANY_AGE), first + 1)
        rows = ranges(first, np.maximum(last + 1 - first, 0))
        rows = rows[self._judge.is_reading[rows]]
        since = self._judge(rows)[1]
        for drive, event, then in zip(drives, events, accepted, strict=True):
            own = np.flatnonzero(timeline.entity[rows] == timeline.entity[self.rows[drive]])
            now = self.as_acknowledged(int(drive))
            self._is_accepted[drive] = stays_acknowledged(then, take(since, own), now)
            was_silent = now.read_on <= then.read_on and (event.day - now.read_on).days > census.stale_days
            self._is_silence_accepted[drive] = was_silent or census.answered[self._drives[drive]] == NEVER

    def _name_causes(self) -> None:
        """Where no error counter explains a high risk, takes the reason from the fact that raises it most."""
        scored, drives = self._scored, np.flatnonzero(self._judged.reason == verdicts.NO_ERRORS_AT_RISK)
        if (drives := np.sort(drives[np.argsort(-self._risk[drives])[:_MAX_WEIGHED]])).size:
            for drive, facts in zip(drives, scored.facts(self.rows[drives]), strict=True):
                if facts and facts[0].effect > 0:
                    self._judged.reason[drive] = _reason_without_errors(facts[0])


def _reason_without_errors(cause: Fact) -> str:
    """Words the fact that most raises the risk of a drive whose error counters are all 0."""
    if cause.input in ERROR_COUNTERS and cause.risk_if_steady is not None:  # The counter has had another value.
        return f"no errors now, but it had {name_of(cause.input)} lately"
    if cause.input.startswith(NEIGHBOURS):
        return f"no errors, but {cause.text}"
    if cause.input in (*ERROR_COUNTERS, "drive/capacity"):  # A count of 0 is no cause, and a size stands for a model.
        return verdicts.NO_ERRORS_AT_RISK
    return f"{verdicts.NO_ERRORS_AT_RISK} ({cause.text})"
