"""Works out what is at stake in each pool or array: its chance of losing its redundancy, and of losing data."""

from collections.abc import Collection, Iterator
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.fleet.census import Census
from kgdrive.fleet.departures import NEVER
from kgdrive.fleet.drive_context import DriveContext
from kgdrive.fleet.last_readings import LastReadings
from kgdrive.fleet.scored import ScoredFleet, worth_judging
from kgdrive.fleet.state import ACKNOWLEDGED, GONE, DriveStates
from kgdrive.fleet.verdicts import REPLACE, REPLACE_RISK, UNKNOWN, WATCH, WATCH_RISK, over_days
from kgdrive.workspace.models import Card

USUAL_YEARLY_RISK = 0.015  # assumed for a drive that has neither a risk nor an alarm
_OVERLAP_DAYS = 30  # A replacement may join a group this long before the old drive leaves.


class GroupRisk(BaseModel):
    """One pool or array on one day.

    Attributes:
        group: Its name.
        drives: The number of its drives that work.
        redundancy: How many lost drives it survives when it is whole. None if no context says so.
        lost: How many drives it has lost, and not yet replaced.
        is_degraded: Whether its machine reports that loss. Otherwise `lost` follows from the drives' states.
        alarms: How many of its listed drives are to replace or to watch, acknowledged or not.
        acknowledged: How many of those alarms a person has acknowledged.
        risk: The chance that it has no redundancy left within the horizon. It is 1 if it has none now.
        data_loss_risk: The chance that it loses more drives than it survives. Both are None without `redundancy`.
        members: The serial numbers of its listed drives.
        alarmed: The serial numbers of those with an alarm.
    """

    group: str
    drives: int
    redundancy: int | None
    lost: int
    is_degraded: bool
    alarms: int
    acknowledged: int
    risk: float | None
    data_loss_risk: float | None
    members: list[str]
    alarmed: list[str]

    @property
    def has_several_alarms(self) -> bool:
        """Tells whether two or more drives have alarms, of which at least one is not acknowledged."""
        return self.alarms > max(1, self.acknowledged)


class SharedRows(list[dict[str, Any]]):
    """Rows for a data frame's `attrs`. pandas copies those in every operation, which is slow, so these are shared."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


def assumption(horizon: int) -> str:
    """Says in a sentence what the groups' chances take for granted."""
    return (
        f"A group's chances assume that its drives fail independently, and that none is replaced within {horizon} "
        "days. Drives of one batch fail together more often than that, and a quick replacement lowers the chances. "
        f"A drive without a risk counts as {USUAL_YEARLY_RISK:.1%} a year, and one to watch or replace as at least "
        f"{over_days(WATCH_RISK, horizon):.0%} or {over_days(REPLACE_RISK, horizon):.0%}."
    )


def chance_of_at_least(losses: int, risks: Floats) -> float:
    """Returns the chance that at least `losses` drives fail, if each fails independently with its own risk."""
    exactly = np.ones(1)  # the chance of each number of failures among the drives so far
    for risk in risks:
        exactly = np.convolve(exactly, [1 - risk, risk])
    return min(float(exactly[losses:].sum()), 1) if losses > 0 else 1.0


class DriveGroups:
    """Which drives are in which groups, on the census's last day."""

    def __init__(self, context: DriveContext, census: Census) -> None:
        self._census, rows = census, context.of("group")
        drives = pc.index_in(pa.array(rows["thing"], pa.string()), census.nodes).fill_null(-1).to_numpy()
        dropped, bays = context.of("droppedFrom"), context.of("bay").groupby("thing")["text"].first()
        is_dropped = (rows["thing"] + " " + rows["value"]).isin(dropped["thing"] + " " + dropped["value"])
        rows = rows.assign(drive=drives, is_dropped=is_dropped, bay=rows["thing"].map(bays))
        self._members = rows[(drives >= 0) & (census.shown[drives] != NEVER)]
        self._numbers = {}
        for name in ("redundancy", "groupSize", "lostDrives"):
            stated = context.of(name)
            numbers = pd.to_numeric(stated["value"], errors="coerce").groupby(stated["thing"]).min().dropna()
            self._numbers[name] = {group: int(number) for group, number in numbers.items()}

    def with_fellows(self, drive: int) -> Ints:
        """Returns a drive and all that share a group with it, as ascending positions in the census."""
        fellows = self._groups_of(drive)["drive"].to_numpy(int)
        return np.union1d(fellows[worth_judging(self._census)[fellows]], [drive])

    def risks(self, states: DriveStates, card: Card) -> list[GroupRisk]:
        """Returns the groups that have a listed drive, with the most endangered first."""
        return self._ranked(self._members, states, card)

    def of_drive(self, drive: int, scored: ScoredFleet, today: date) -> list[GroupRisk]:
        """Returns the groups of one drive. `scored` must hold the drives that `with_fellows` names."""
        if (members := self._groups_of(drive)).empty:
            return []
        return self._ranked(members, LastReadings(scored, self.with_fellows(drive)).on(today), scored.card)

    def _groups_of(self, drive: int) -> pd.DataFrame:
        members = self._members
        return members[members["value"].isin(members["value"][members["drive"] == drive])]

    def _ranked(self, members: pd.DataFrame, states: DriveStates, card: Card) -> list[GroupRisk]:
        listed, size = states.state < GONE, len(self._census.serials)
        risks, (has_alarm, is_quiet) = np.full(size, np.nan), np.zeros((2, size), bool)
        risks[states.drives[listed]] = _assumed_risks(states, card)[listed]
        has_alarm[states.drives[listed]] = (states.unacknowledged < UNKNOWN)[listed]
        is_quiet[states.drives] = states.judged.verdict == ACKNOWLEDGED
        found = list(self._each_group(members, risks, has_alarm, has_alarm & is_quiet, card.horizon))
        return sorted(found, key=lambda each: (-(each.data_loss_risk or 0), -each.alarms, each.group))

    def _each_group(
        self, members: pd.DataFrame, risks: Floats, has_alarm: Mask, is_acknowledged: Mask, horizon: int
    ) -> Iterator[GroupRisk]:
        """The arrays have an entry for each drive of the census. The risk of a drive that is not listed is NaN."""
        census, serials = self._census, self._census.serials.to_numpy(zero_copy_only=False)
        columns = {name: members[name].to_numpy() for name in ("drive", "is_dropped", "day", "bay", "text")}
        for node, rows in members.groupby("value").indices.items():
            drives, is_dropped, days, bays, names = (column[rows] for column in columns.values())
            if not (is_listed := ~np.isnan(risks[drives])).any():
                continue
            working = drives[is_listed & ~is_dropped]
            redundancy, size, lost = (self._numbers[name].get(node) for name in self._numbers)
            is_degraded = bool(lost)
            if lost is None:
                is_bay_taken = np.array([not pd.isna(bay) and bay in set(bays[is_listed]) for bay in bays])
                ended = census.answered[drives[~is_listed & ~is_bay_taken]]
                lost = int((is_listed & is_dropped).sum()) + _unreplaced(ended, np.maximum(census.first[drives], days))
            # A drive that died without a word is still listed, but its machine has counted it as lost already.
            count = len(working) if size is None else max(size - lost, 0)
            working = working[np.lexsort((-risks[working], -census.answered[working]))][:count]
            chances = np.append(risks[working], np.full(count - len(working), _usual_risk(horizon)))
            alarmed = sorted(serials[drives[has_alarm[drives]]])
            yield GroupRisk(
                group=names[0],
                drives=count,
                redundancy=redundancy,
                lost=lost,
                is_degraded=is_degraded,
                alarms=len(alarmed),
                acknowledged=int(is_acknowledged[drives].sum()),
                risk=None if redundancy is None else chance_of_at_least(redundancy - lost, chances),
                data_loss_risk=None if redundancy is None else chance_of_at_least(redundancy - lost + 1, chances),
                members=sorted(serials[drives[is_listed]]),
                alarmed=alarmed,
            )


def _usual_risk(horizon: int) -> float:
    return 1 - (1 - USUAL_YEARLY_RISK) ** (horizon / 365)


def _assumed_risks(states: DriveStates, card: Card) -> Floats:
    """Returns each drive's risk, raised to the threshold of its alarm: the model does not read every warning sign."""
    risks = np.where(np.isnan(states.risk) | (not card.is_probability), _usual_risk(card.horizon), states.risk)
    for verdict, least in ((WATCH, WATCH_RISK), (REPLACE, REPLACE_RISK)):
        risks = np.where(states.unacknowledged == verdict, np.maximum(risks, over_days(least, card.horizon)), risks)
    return risks


def _unreplaced(ended: Collection[int], joined: Ints) -> int:
    """Counts the drives that left a group on the days `ended`, and for which no other has joined it."""
    newcomers, count = sorted(joined[joined > joined.min()]), 0
    for day in sorted(ended):
        newcomers = [arrival for arrival in newcomers if arrival >= day - _OVERLAP_DAYS]
        count += not newcomers
        newcomers = newcomers[1:]
    return count
