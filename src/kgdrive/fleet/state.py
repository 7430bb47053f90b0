"""Works out each drive's state and verdict on a day. The list, the check, the metrics, the pages and `explain` read it.

A drive is judged by its own last reading, however long ago that was. An alarm (`replace` or `watch`) ends only by a
better reading, by a person, or when the drive goes from its table. docs/predict.md describes the states.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask, ranges
from kgdrive._common.days import day_date, day_number
from kgdrive.fleet import verdicts
from kgdrive.fleet.acknowledgement import RISK_SIGNS, has_larger_sign, stays_acknowledged
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.steady import SteadyJudge, dated, put, take
from kgdrive.fleet.verdicts import GROWTH_DAYS, OK, REPLACE, UNKNOWN, VERDICTS, Verdicts
from kgdrive.forecast.occlusion import Fact, weigh_facts
from kgdrive.forecast.words import name_of
from kgdrive.graph.neighbours import NEIGHBOURS
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.workspace.derived import Acknowledged

STATES = ("in service", "silent", "gone", "retired", "failed")
IN_SERVICE, SILENT, GONE, RETIRED, FAILED = range(5)
# A listed drive's verdict is one that the rules give, or else "acknowledged".
VERDICT_NAMES = (*VERDICTS, "acknowledged")
ACKNOWLEDGED = len(VERDICTS)

_AFTER_FAILURE = "read after its failure"  # a sign, like those that the rules find
_MAX_WEIGHED = 30


@dataclass(frozen=True)
class DriveStates:
    """Some drives on one day. Each array has an entry for each drive.

    Attributes:
        drives: Their positions in the census.
        rows: The row of each one's last reading in the fleet's timeline.
        risk: The risk on that row, or NaN.
        state: Positions in STATES.
        judged: The verdicts, as positions in VERDICT_NAMES, and their reasons.
        left_on: The day on which it went from its table, or NEVER.
        unacknowledged: The verdicts that the drives would have if none were acknowledged.
    """

    drives: Ints
    rows: Ints
    risk: Floats
    state: Ints
    judged: Verdicts
    left_on: Ints
    unacknowledged: Ints


def has_old_counters(census: Census, drives: Ints) -> Mask:
    """Marks the drives whose readings have lacked error counters for over a week, though earlier ones had some."""
    counted = census.counted[drives]
    return (counted != NEVER) & (census.read[drives] - counted > max(GROWTH_DAYS, census.stale_days))


class LastReadings:
    """What the last readings say of some of the census's drives. `on` adds what depends on the day."""

    def __init__(self, scored: ScoredFleet, drives: Ints) -> None:
        self._scored, self._census, self._judge = scored, scored.census, SteadyJudge(scored)
        rows = scored.rows_on(drives, self._census.shown[drives])
        self._drives, self._rows = drives[rows >= 0], rows[rows >= 0]  # A mapping may leave some rows out.
        self._risk, self._judged = self._judge(self._rows)
        self._name_causes()
        self._keep_unanswered_alarms(self._apply_later_values())
        failed = self._census.failed[self._drives]
        self._is_back = (failed != NEVER) & ~self._census.is_out[self._drives]
        self._is_accepted, self._is_silence_accepted = np.zeros((2, len(self._drives)), bool)
        self._apply_acknowledgements()

    def on(self, today: date) -> DriveStates:
        census, drives, timeline = self._census, self._drives, self._scored.fleet.timeline
        judged, read = take(self._judged, np.arange(len(drives))), timeline.day[self._rows]
        for drive in np.flatnonzero(self._is_back):
            failed, answered = (day_date(days[drives[drive]]) for days in (census.failed, census.answered))
            judged.reason[drive] = f"failed on {failed}, but read again on {answered}; {judged.reason[drive]}"
            judged.verdict[drive] = REPLACE

        for drive in np.flatnonzero(has_old_counters(census, drives) & (judged.verdict == OK)):
            judged.reason[drive] += f"; its error counters were last read on {day_date(census.counted[drives[drive]])}"

        has_answered = census.answered[drives] != NEVER
        is_silent = day_number(today) - np.where(has_answered, read, census.first[drives]) > census.stale_days
        is_quiet = self._is_accepted & (~is_silent | self._is_silence_accepted)
        state = np.where(is_silent, SILENT, IN_SERVICE)
        has_alarm = (judged.verdict < UNKNOWN) & ~self._is_accepted
        state[(census.paths.taken_on[drives] != NEVER) & ~has_alarm] = GONE
        left_on = census.whole_tables.gone_on[drives]
        left_on = np.where(has_alarm | (census.tables.gone_on[drives] == NEVER), left_on, census.tables.gone_on[drives])
        state[left_on != NEVER] = GONE
        if census.has_ended(today):
            state[census.whole_tables.is_missing[drives] | census.tables.is_missing[drives]] = GONE
        is_out = census.is_out[drives]
        state[is_out] = np.where(census.failed[drives] == NEVER, RETIRED, FAILED)[is_out]

        tried = self._scored.rows_on(drives, census.tried[drives])
        causes = self._scored.fleet.names(timeline.links.get("unread"), np.maximum(tried, self._rows)).to_pylist()
        for drive in np.flatnonzero(has_answered & ((state != IN_SERVICE) | (tried > self._rows))):
            day, cause, found = day_date(read[drive]), causes[drive], judged.reason[drive]
            silence = f"{cause}, last read on {day}" if cause else f"no report since {day}"
            if state[drive] == RETIRED:
                silence = f"retired on {day_date(census.retired[drives[drive]])}"
            elif not cause and tried[drive] > self._rows[drive]:
                silence = f"last read on {day}, and later rows do not tell its health"
            if state[drive] != IN_SERVICE and judged.verdict[drive] >= UNKNOWN:
                judged.verdict[drive], judged.reason[drive] = UNKNOWN, f"{silence}; then, {found}"
            elif cause or state[drive] != IN_SERVICE:
                judged.reason[drive] = f"{found}; {silence}"
        for drive in np.flatnonzero(~has_answered & (census.tried[drives] == NEVER) & (judged.verdict == OK)):
            judged.verdict[drive], judged.reason[drive] = UNKNOWN, "its only readings are dated after tomorrow"

        unacknowledged = judged.verdict.copy()
        for drive in np.flatnonzero(is_quiet & (judged.verdict != OK)):
            event = census.acknowledgements[drives[drive]]
            note = f" ({event.note})" if event.note else ""
            judged.reason[drive] += f"; acknowledged on {event.day}{note}"
            judged.verdict[drive], judged.alarmed[drive] = ACKNOWLEDGED, False
        return DriveStates(drives, self._rows, self._risk, state, judged, left_on, unacknowledged)

    def as_acknowledged(self, drive: int = 0) -> Acknowledged:
        """Returns what a person accepts by acknowledging a drive, which is given by its position in `drives`."""
        signs = self._judged.signs[drive] | ({_AFTER_FAILURE: 1} if self._is_back[drive] else {})
        read_on = day_date(self._scored.fleet.timeline.day[self._rows[drive]])
        return Acknowledged(read_on=read_on, verdict=VERDICTS[self._judged.verdict[drive]], signs=signs)

    def _apply_later_values(self) -> Ints:
        """Lets a row that is no reading, such as a temperature, ease an alarm that the same column raised.

        Such a row has the last known value of every other column, but no risk to trust. So it eases no alarm that the
        risk raised, and none that is being held. Returns each drive's last row that can ease an alarm, or -1.
        """
        census, judged = self._census, self._judged
        answered = census.answered[self._drives]
        is_believed = ~np.isin(np.stack([census.shown[self._drives], answered]), list(map(day_number, census.strays)))
        current, later = np.where(is_believed[0], self._rows, -1), self._scored.rows_on(self._drives, answered)
        drives = np.flatnonzero(is_believed[1] & (later > self._rows))
        drives = drives[np.argsort(later[drives])]
        drives = drives[[judged.signs[drive].keys().isdisjoint(RISK_SIGNS) for drive in drives]]
        drives = drives[self._judge.without_risk(self._rows[drives]).verdict == judged.verdict[drives]]
        current[drives], now = later[drives], self._judge.without_risk(later[drives])
        eased = np.flatnonzero((judged.verdict[drives] < UNKNOWN) & (now.verdict > judged.verdict[drives]))
        put(judged, drives[eased], take(now, eased))
        return current

    def _keep_unanswered_alarms(self, current: Ints) -> None:
        """Takes over a worse alarm from a row that the `current` rows do not answer (`Census.unanswered_days`)."""
        days = self._census.unanswered_days()[:, self._drives]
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
        last = self._rows[drives]
        first = self._scored.rows_on(self._drives[drives], np.array([day_number(each.read_on) for each in accepted]))
        first = np.where(first < 0, timeline.oldest_within(last, 2**20), first + 1)
        rows = ranges(first, np.maximum(last + 1 - first, 0))
        rows = rows[self._judge.is_reading[rows]]
        since = self._judge(rows)[1]
        for drive, event, then in zip(drives, events, accepted, strict=True):
            own = np.flatnonzero(timeline.entity[rows] == timeline.entity[self._rows[drive]])
            now = self.as_acknowledged(int(drive))
            self._is_accepted[drive] = stays_acknowledged(then, take(since, own), now)
            was_silent = now.read_on <= then.read_on and (event.day - now.read_on).days > census.stale_days
            self._is_silence_accepted[drive] = was_silent or census.answered[self._drives[drive]] == NEVER

    def _name_causes(self) -> None:
        """Where no error counter explains a high risk, takes the reason from the fact that raises it most."""
        scored, drives = self._scored, np.flatnonzero(self._judged.reason == verdicts.NO_ERRORS_AT_RISK)
        if (drives := drives[np.argsort(-self._risk[drives])[:_MAX_WEIGHED]]).size:
            weighed = weigh_facts(scored.card, scored.predictor, scored.disks, scored.disk_rows(self._rows[drives]))
            for drive, facts in zip(drives, weighed, strict=True):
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
