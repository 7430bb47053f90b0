"""What `compare` needs around the training: its options, the forward split, and the names of the saved predictors."""

import logging
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import chain, count

from kgdrive._common.days import day_date, day_number
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation import splits
from kgdrive.evaluation.metrics import ScoredRows
from kgdrive.evaluation.predictor import Predictor
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import Card, load_model, model_names, save_model

log = logging.getLogger(__name__)

_NOTE = "Saved by `kgdrive compare`, whose next run replaces it."


@dataclass
class ComparisonPlan:
    """What to compare, under either protocol. `skipped` collects the reason for each kind that could not be run."""

    workspace: Workspace
    kinds: list[str]
    seeds: int
    time_limit: int | None
    device: str
    failure_rate: float | None
    skipped: dict[str, str] = field(default_factory=dict)

    def skip(self, kind: str, reason: str) -> None:
        log.warning("Leaving out %s. %s", kind, reason)
        self.skipped[kind] = reason


def check_positive(**options: int | None) -> None:
    """Refuses an option that is below 1. None stands for an option that was not given."""
    for name, number in options.items():
        if number is not None and number < 1:
            raise KgdriveError(f"--{name.replace('_', '-')} {number} is out of range. Give 1 or more.")


def forward_dates(timeline: Timeline, until: date | None, since: date | None, horizon: int) -> tuple[date, date]:
    """Checks the last day to learn from and the first day to score, and fills in any that is missing."""
    if not len(timeline):
        raise KgdriveError("The workspace holds no readings of ATA hard disks. Add some with `kgdrive build-kg`.")
    first, last = day_date(timeline.day.min()), day_date(timeline.day.max())
    for option, day, earliest in (("until", until, first), ("since", since, first + timedelta(1))):
        if day and not earliest <= day <= last:
            raise KgdriveError(f"--{option} {day} leaves nothing on one side. The readings run from {first} to {last}.")
    if until and since and since <= until:
        raise KgdriveError(f"--since {since} would score days that were learned from. Give a day after {until}.")
    if not until and not since:
        if (cut := splits.backtest_cut(timeline, horizon)) is None:
            raise KgdriveError(
                f"{first} to {last} is too little to compare forward in time: {splits.backtest_needs(horizon)}. "
                "Add more history with `kgdrive build-kg`, or try a shorter --horizon or --protocol paper."
            )
        until = day_date(cut)
    until = until or (since or last) - timedelta(1)
    return until, since or until + timedelta(1)


def rows_to_score(timeline: Timeline, since: date, horizon: int) -> ScoredRows:
    if (scored := ScoredRows.of(timeline, day_number(since), horizon)) is None:
        last = day_date(timeline.day.max())
        raise KgdriveError(
            f"No failure can be scored from {since}. The readings end on {last}, and their last {horizon} days only "
            "tell what became of the drives. Give an earlier --until or --since, or add later readings."
        )
    return scored


def save_compared(workspace: Workspace, card: Card, predictor: Predictor) -> str:
    """Saves a predictor under its kind's name, or another if a model of the user's has that. Returns the name."""
    kind, taken = card.kind, model_names(workspace)
    names = chain([kind, f"compare-{kind}"], (f"compare-{kind}-{number}" for number in count(2)))
    name = next(name for name in names if name not in taken or _is_replaceable(workspace, name))
    if name != kind:
        log.info("Your model %r stays as it is. This one is saved as %r.", kind, name)
    if name in taken:
        log.info("Replacing %r, which an earlier comparison saved.", name)
    elif name == "rgcn":
        log.info("`predict` now uses this 'rgcn'. To learn from the later days too, run `kgdrive train-rgcn`.")
    save_model(workspace, card.model_copy(update={"name": name, "notes": [_NOTE, *card.notes]}), predictor.save())
    return name


def _is_replaceable(workspace: Workspace, name: str) -> bool:
    """Returns whether an earlier comparison saved this model. A model that cannot be read is left alone."""
    try:
        return _NOTE in load_model(workspace, name)[0].notes
    except KgdriveError:
        return False
