"""Keeps the scored fleet in memory for the web server, and reloads it when the workspace changes.

A background thread loads the new state. Until it is done, requests are answered from the old one.
"""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from kgdrive._common.errors import KgdriveError
from kgdrive.fleet.census import Census
from kgdrive.fleet.clock import current_day
from kgdrive.fleet.explain import HISTORY_DAYS
from kgdrive.fleet.former_drives import former_drives
from kgdrive.fleet.lives import drive_lives
from kgdrive.fleet.plan import Planner
from kgdrive.fleet.prometheus import metrics_text
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.rates import failure_rates
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.web.drive_list import DriveList
from kgdrive.workspace.folder import Workspace, is_workspace

log = logging.getLogger(__name__)

_POLL_SECONDS = 2
_WAIT_SECONDS = 0.5  # A request waits this long for a reload, which is enough for a small fleet.


@dataclass(frozen=True)
class FleetSnapshot:
    """The fleet at one moment: its scores, its drives, its failure rates by model and by place, and its plans."""

    scored: ScoredFleet
    ranker: Ranker
    drives: DriveList
    rates: dict[str, pd.DataFrame]
    planner: Planner

    @cached_property
    def metrics(self) -> str:
        return metrics_text(self.ranker.drives(current_day()))


class LiveWorkspace:
    """A workspace, with the newest `FleetSnapshot` of it that could be loaded."""

    def __init__(self, workspace: Workspace, model: str | None, device: str, stale_days: int | None = None) -> None:
        self.workspace, self._model, self._device, self._stale_days = workspace, model, device, stale_days
        self.problem = ""  # why the last reload failed, if it did
        self._changed = threading.Condition()
        self._is_closed = False
        self._loaded_versions = self._file_versions()
        self._snapshot = self._load()

    def snapshot(self) -> FleetSnapshot | None:
        """Returns the loaded fleet, or None while the workspace has no readings."""
        with self._changed:
            if self.is_behind():
                self._changed.notify_all()
                self._changed.wait_for(lambda: not self.is_behind(), _WAIT_SECONDS)
            return self._snapshot

    def is_behind(self) -> bool:
        """Says whether the workspace has changed since it was last loaded."""
        return self._file_versions() != self._loaded_versions

    def follow(self) -> None:
        """Reloads the workspace whenever it changes, until `close` is called. It runs in its own thread."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or self.is_behind(), _POLL_SECONDS)
            if self._is_closed:
                return
            if (versions := self._file_versions()) != self._loaded_versions:
                self._reload(versions)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _reload(self, versions: list[object]) -> None:
        try:
            snapshot, problem = self._load(), ""
        except Exception as error:  # The thread must survive any error, so that it can load the next change.
            snapshot, problem = self._snapshot, f"The workspace has changed, and cannot be loaded: {error}"
            log.warning("%s", problem, exc_info=not isinstance(error, KgdriveError | OSError))
        with self._changed:
            self._snapshot, self.problem, self._loaded_versions = snapshot, problem, versions
            self._changed.notify_all()

    def _load(self) -> FleetSnapshot | None:
        if not is_workspace(self.workspace.root) or not (manifest := self.workspace.manifest()).days:
            return None
        log.info("Loading the fleet as of %s.", max(manifest.days))
        census = Census(self.workspace, manifest, stale_days=self._stale_days)
        scored = ScoredFleet.load(self.workspace, manifest, self._model, self._device, HISTORY_DAYS, census=census)
        scored.past.blocks.holds_all = True  # Each drive's page reads half a year of them.
        ranked, lives = (ranker := Ranker(scored)).drives(), drive_lives(self.workspace, manifest, census)
        drives = DriveList(ranked, former_drives(scored, ranked, lives))
        rates = failure_rates(scored.fleet, ranked, HISTORY_DAYS)
        return FleetSnapshot(scored, ranker, drives, rates, Planner(scored, ranked, lives))

    def _file_versions(self) -> list[object]:
        """Returns a value that changes whenever the manifest or a model's card is replaced, and at midnight."""
        versions: list[object] = [current_day()]  # Drives fall silent without any file changing.
        for path in sorted([*self.workspace.root.glob("*manifest.json"), *self.workspace.models.glob("*/card.json")]):
            with suppress(FileNotFoundError):
                status = path.stat()
                versions.append((path, status.st_ino, status.st_mtime_ns))
        return versions
