"""`load_task`: drive failure as a task on the graph, for a model of the user's own."""

from datetime import date

import numpy as np

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.evaluation.labels import Outcomes, scored_rows
from kgdrive.experiments.compare_setup import check_positive, forward_dates
from kgdrive.forecast.history import SPEC, FleetHistory
from kgdrive.forecast.task_graph import READING, task_graph
from kgdrive.graph.convert import convert
from kgdrive.graph.hetero import hetero_data
from kgdrive.graph.task import Task
from kgdrive.graph.timeline import Timeline
from kgdrive.workspace.context_leaks import refuse_leaks
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.vocabulary import is_input

_VALIDATION_SHARE = 0.2


def load_task(
    *,
    horizon: int = 30,
    until: DateLike | None = None,
    since: DateLike | None = None,
    validation_days: int | None = None,
    workspace: PathLike | None = None,
) -> Task:
    """Loads the question that kgdrive's own models answer: will this hard disk fail within `horizon` days?

    Args:
        horizon: A row's label is 1 if its drive first fails 1 to this many days later.
        until: The last day to learn from. Training and validation labels depend on no later day. The default is that
            of `compare`, about two thirds of the way through the history.
        since: The first day of the test rows, by default the day after `until`.
        validation_days: How many of the last days with labels are for validation, by default a fifth of them. With 0,
            every row up to `until` is for training.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        A `Task` with a row for each drive and day up to the drive's first failure, sorted by day.
    """
    check_positive(horizon=horizon)
    last, first, folder = as_date(until, "until"), as_date(since, "since"), Workspace(workspace)
    manifest = folder.manifest()
    require_readings(folder, manifest)
    refuse_leaks(folder, manifest)
    data = hetero_data(convert(folder.triple_tables(manifest), SPEC, may_repeat=False, wanted=is_input))
    fleet = FleetHistory.of(data, manifest)
    readings, every = fleet.hard_disk_rows, fleet.timeline
    disks = Timeline(every.entity, every.day, every.failed, {}, {}, failure_delay=every.failure_delay).take(readings)
    serials = fleet.names(fleet.serials, readings[disks.starts])
    del fleet, every
    last, first = forward_dates(disks, last, first, horizon)
    split = _splits(disks.day, day_number(last), day_number(first), horizon, validation_days)
    outcomes = Outcomes.of(disks)
    is_row = (split >= 0) & (outcomes.days_left >= 0)
    label, duration, event = _labels(disks, outcomes, last, horizon)

    failed = np.flatnonzero(disks.failed)
    failed = failed[disks.failure_day[failed] == (disks.day + outcomes.days_left)[failed]]
    graph, to_drive = task_graph(data, readings, failed, disks.failure_day[failed])
    source, drive = graph[READING].pop("source").numpy(), np.empty(len(disks), np.int32)
    from_readings, to_drives = graph[to_drive].edge_index.numpy()
    drive[source[from_readings]] = to_drives
    rows = source[is_row[source]]
    return Task(
        graph,
        to_drive[2],
        node=drive[rows],
        time=disks.day[rows],
        label=label[rows],
        split=split[rows],
        duration=duration[rows],
        event=event[rows],
        names=serials.take(np.argsort(drive[disks.starts])).to_pylist(),
        headings=("serial_number", "date"),
    )


def _splits(day: Ints, until: int, since: int, horizon: int, validation_days: int | None) -> Ints:
    """Returns each reading's place in `SPLITS`, or -1 for a day between `until` and `since`."""
    last_labelled = int(day[day <= until].max()) - horizon
    labelled_days = last_labelled - int(day.min()) + 1
    if labelled_days < 1:
        raise KgdriveError(f"No reading is followed by {horizon} days up to `until`. Give a later day or less horizon.")
    if validation_days is None:
        validation_days = int(_VALIDATION_SHARE * labelled_days)
    if not 0 <= validation_days < labelled_days:
        raise KgdriveError(f"validation_days must be 0 to {labelled_days - 1}, as {labelled_days} days have labels.")
    last_to_train = last_labelled - validation_days if validation_days else until
    return np.select([day <= last_to_train, day <= until, day >= since], np.arange(3, dtype=np.int8), -1)


def _labels(disks: Timeline, outcomes: Outcomes, until: date, horizon: int) -> tuple[Floats, Ints, Mask]:
    """Returns each reading's label, duration and event. Up to `until`, they are what was known on that day."""
    label, duration, event = np.empty(len(disks), np.float32), np.empty(len(disks), np.int32), outcomes.fails.copy()
    past, is_past = disks.until(until), disks.day <= day_number(until)
    for rows, timeline, known in ((slice(None), disks, outcomes), (is_past, past, Outcomes.of(past))):
        label[rows] = np.where(scored_rows(timeline, known, 0, horizon), known.positive(horizon), np.nan)
        duration[rows], event[rows] = known.days_left, known.fails
    return label, duration, event
