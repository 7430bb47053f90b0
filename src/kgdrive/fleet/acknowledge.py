"""`acknowledge`: a person accepts a drive's warning signs as they are now."""

import logging
from datetime import date

from kgdrive._common.files import PathLike
from kgdrive.fleet.clock import current_day
from kgdrive.fleet.last_readings import LastReadings
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.verdicts import OK
from kgdrive.ingest.events import changing_events, drop_events, first_undone
from kgdrive.workspace.derived import Event
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)


def acknowledge(
    serial: str, *, note: str = "", undo: bool = False, model: str | None = None, workspace: PathLike | None = None
) -> date:
    """Keeps a drive quiet until one of its warning signs grows or a new one appears.

    Args:
        serial: The drive's serial number, as the workspace lists it.
        note: Text to show beside the drive, such as the number of a ticket.
        undo: Whether to take the acknowledgement back instead.
        model: The saved model whose verdict is accepted. The default is the one that `predict` uses.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        The day of the acknowledgement that was recorded or taken back.
    """
    folder, today = Workspace(workspace), current_day()
    with changing_events(folder, serial) as manifest:
        earlier = drop_events(manifest, serial, "acknowledged")
        if undo:
            return first_undone(earlier, serial, "is not acknowledged")
        scored = ScoredFleet.load(folder, manifest, model, "cpu")
        drives = scored.census.find([serial])
        readings = LastReadings(scored.narrowed(drives), drives)
        if readings.on(today).judged.verdict[0] == OK:
            log.warning("%s is ok, so there is no alarm to keep quiet.", serial)
        event = Event(kind="acknowledged", serial=serial, day=today, note=note, acknowledged=readings.as_acknowledged())
        manifest.derived.events.append(event)
        return today
