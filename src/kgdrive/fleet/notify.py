"""`notify`: sends each change in the fleet (`changes.py`) once to each receiver.

The workspace keeps an outbox for each receiver. A change is written to it before it is sent, and taken out only when
the receiver has accepted it. So neither a receiver that is down nor a crash loses one.
"""

import secrets
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, make_folder, replacing
from kgdrive._common.options import DateLike, as_date
from kgdrive.fleet.census import Census
from kgdrive.fleet.changes import Change, changes_between
from kgdrive.fleet.clock import current_day, last_day_known
from kgdrive.fleet.messages import Message, messages
from kgdrive.fleet.receivers import Receiver, receivers
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.standing import FleetStanding, standing_of
from kgdrive.workspace.checked_files import Versioned, read_versioned
from kgdrive.workspace.folder import Workspace, require_readings

_CHANGES = TypeAdapter(list[Change])
_TEST = Message("kgdrive: test", "This is a test. Changes in your drives will be sent here.", "info")


@dataclass(frozen=True)
class Delivery:
    """What `notify` did for one receiver.

    Attributes:
        receiver: Which URL it was, and its kind of service, such as "URL 1 (E-Mail)".
        sent: The number of changes that it accepted.
        waiting: The number that will be tried again on the next run.
        problem: Why a message could not be sent, or None if all were.
    """

    receiver: str
    sent: int
    waiting: int
    problem: str | None


class Outbox(Versioned):
    """A receiver's file: the fleet at its last run, and the changes up to then that it has not accepted yet."""

    standing: FleetStanding
    waiting: list[Change]


def notify(
    *urls: str,
    url_file: PathLike | None = None,
    test: bool = False,
    model: str | None = None,
    today: DateLike | None = None,
    stale_days: int | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> list[Delivery]:
    """Sends what has changed since the last run to each receiver. A new receiver first hears of the standing alarms.

    Args:
        *urls: Apprise URLs, such as "ntfy://TOPIC". They are never logged or stored.
        url_file: A file with more URLs, one on each line.
        test: Whether to send just a test message. That needs no workspace, and changes none.
        model: As for `predict`.
        today: The day to send the changes up to, for replaying a history. The default is today.
        stale_days: As for `predict`.
        device: "cuda" scores on a GPU. "auto" and "cpu" score on the CPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        For each receiver, how many changes were sent and how many wait. A failed send raises no error: see `problem`.
    """
    targets, asked, folder = receivers(urls, url_file), as_date(today, "today"), Workspace(workspace)
    if test:
        return [Delivery(receiver.name, 0, 0, receiver.send(_TEST)) for receiver in targets]
    if asked and asked > current_day():
        raise KgdriveError(f"--date {asked} is in the future, when every drive would seem silent.")
    require_readings(folder, folder.manifest())
    make_folder(outboxes := folder.root / "outboxes")
    # The workspace's own locks record the command line, which may hold a URL.
    with FileLock(outboxes / ".lock"):
        manifest = folder.manifest()
        census = Census(folder, manifest, last_day_known(asked), stale_days)
        now = standing_of(ScoredFleet.load(folder, manifest, model, device, census=census), asked or current_day())
        salt = _salt(outboxes / "salt")
        paths = [outboxes / f"{receiver.key(salt)}.json" for receiver in targets]
        filled = [_filled(path, now, is_replay=asked is not None) for path in paths]
        return [_deliver(*each, manifest.simulated) for each in zip(targets, filled, paths, strict=True)]


def _filled(path: Path, now: FleetStanding, is_replay: bool) -> Outbox:
    """Returns a receiver's outbox, with the changes since its last run added."""
    if not path.exists():
        return Outbox(standing=now, waiting=changes_between(None, now))
    old = read_versioned(path, Outbox, "Delete it, and its receiver will hear of all standing alarms again.")
    if is_replay and now.day < old.standing.day:
        raise KgdriveError(f"Changes up to {old.standing.day} have been sent already. Give no earlier --date.")
    return Outbox(standing=now, waiting=old.waiting + changes_between(old.standing, now))


def _deliver(receiver: Receiver, outbox: Outbox, path: Path, simulated: bool) -> Delivery:
    """Sends the waiting changes in order, up to the first message that fails."""
    total, problem = len(outbox.waiting), None
    # The file is saved after each message. A large fleet's standing is slow to encode, so that is done only once.
    start = outbox.model_dump_json(exclude={"waiting"}).removesuffix("}").encode() + b',"waiting":'

    def save() -> None:
        with replacing(path, "outbox") as file:
            file.writelines([start, _CHANGES.dump_json(outbox.waiting), b"}"])

    save()
    for message in messages(outbox.waiting, simulated):
        if problem := receiver.send(message):
            break
        sent = set(map(id, message.changes))
        outbox.waiting = [change for change in outbox.waiting if id(change) not in sent]
        save()
    return Delivery(receiver.name, total - len(outbox.waiting), len(outbox.waiting), problem)


def _salt(path: Path) -> bytes:
    if not path.exists():
        with replacing(path, "salt") as file:
            file.write(secrets.token_bytes(16))
    return path.read_bytes()
