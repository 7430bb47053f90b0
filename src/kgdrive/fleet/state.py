"""Works out each drive's state and verdict on a day. The list, the check, the metrics, the pages and `explain` read it.

A drive is judged by its own last reading, however long ago that was. An alarm (`replace` or `watch`) ends only by a
better reading, by a person, or when the drive goes from its table. docs/predict.md describes the states.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_date, day_number
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.steady import take
from kgdrive.fleet.verdicts import GROWTH_DAYS, OK, REPLACE, UNKNOWN, VERDICTS, Verdicts

STATES = ("in service", "silent", "gone", "retired", "failed")
IN_SERVICE, SILENT, GONE, RETIRED, FAILED = range(5)
# A listed drive's verdict is one that the rules give, or else "acknowledged".
VERDICT_NAMES = (*VERDICTS, "acknowledged")
ACKNOWLEDGED = len(VERDICTS)


@dataclass(frozen=True)
class DriveStates:
    """Some drives on one day. Each array has an entry for each drive.

    Attributes:
        drives: Their positions in the census.
        risk: The risk on each one's last reading, or NaN.
        state: Positions in STATES.
        judged: The verdicts, as positions in VERDICT_NAMES, and their reasons.
        left_on: The day on which it went from its table, or NEVER.
        unacknowledged: The verdicts that the drives would have if none were acknowledged.
    """

    drives: Ints
    risk: Floats
    state: Ints
    judged: Verdicts
    left_on: Ints
    unacknowledged: Ints


def has_old_counters(census: Census, drives: Ints) -> Mask:
    """Marks the drives whose readings have lacked error counters for over a week, though earlier ones had some."""
    counted = census.counted[drives]
    return (counted != NEVER) & (census.read[drives] - counted > max(GROWTH_DAYS, census.stale_days))


def is_back(census: Census, drives: Ints) -> Mask:
    """Marks the drives that have answered since they failed."""
    return (census.failed[drives] != NEVER) & ~census.is_out[drives]


@dataclass(frozen=True)
class Findings:
    """What `LastReadings` found, whatever day it is today. Each array has an entry for each drive.

    Attributes:
        drives: Their positions in the census.
        read: The day of each one's last reading.
        risk: The risk on that reading, or NaN.
        judged: The verdicts and their reasons.
        is_accepted: Marks those that have become no worse since they were acknowledged.
        is_silence_accepted: Marks those that were silent when they were acknowledged.
        has_later_row: Marks those with a later row that is no reading.
        unread: Why smartctl got no answer on each one's last row, or null.
    """

    drives: Ints
    read: Ints
    risk: Floats
    judged: Verdicts
    is_accepted: Mask
    is_silence_accepted: Mask
    has_later_row: Mask
    unread: pa.Array

    def on(self, census: Census, today: date) -> DriveStates:
        """Adds what depends on the day."""
        drives, read, judged = self.drives, self.read, take(self.judged, np.arange(len(self.drives)))
        for drive in np.flatnonzero(is_back(census, drives)):
            failed, answered = (day_date(days[drives[drive]]) for days in (census.failed, census.answered))
            judged.reason[drive] = f"failed on {failed}, but read again on {answered}; {judged.reason[drive]}"
            judged.verdict[drive] = REPLACE

        for drive in np.flatnonzero(has_old_counters(census, drives) & (judged.verdict == OK)):
            judged.reason[drive] += f"; its error counters were last read on {day_date(census.counted[drives[drive]])}"

        for drive in np.flatnonzero((read <= census.last_loss) & (judged.verdict == OK)):
            judged.verdict[drive] = UNKNOWN
            judged.reason[drive] = f"values of {day_date(census.last_loss)} were lost with a damaged table"

        has_answered = census.answered[drives] != NEVER
        is_silent = day_number(today) - np.where(has_answered, read, census.first[drives]) > census.stale_days
        is_quiet = self.is_accepted & (~is_silent | self.is_silence_accepted)
        state = np.where(is_silent, SILENT, IN_SERVICE)
        has_alarm = (judged.verdict < UNKNOWN) & ~self.is_accepted
        state[(census.paths.taken_on[drives] != NEVER) & ~has_alarm] = GONE
        left_on = census.whole_tables.gone_on[drives]
        left_on = np.where(has_alarm | (census.tables.gone_on[drives] == NEVER), left_on, census.tables.gone_on[drives])
        state[left_on != NEVER] = GONE
        if census.has_ended(today):
            state[census.whole_tables.is_missing[drives] | census.tables.is_missing[drives]] = GONE
        is_out = census.is_out[drives]
        state[is_out] = np.where(census.failed[drives] == NEVER, RETIRED, FAILED)[is_out]

        for drive in np.flatnonzero(has_answered & ((state != IN_SERVICE) | self.has_later_row)):
            day, cause, found = day_date(read[drive]), self.unread[drive].as_py(), judged.reason[drive]
            silence = f"{cause}, last read on {day}" if cause else f"no report since {day}"
            if state[drive] == RETIRED:
                silence = f"retired on {day_date(census.retired[drives[drive]])}"
            elif not cause and self.has_later_row[drive]:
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
        return DriveStates(drives, self.risk, state, judged, left_on, unacknowledged)
