"""The workspace as the pages show it. A newer state is loaded beside the old one, which serves until then."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from kgdrive._common.errors import KgdriveError
from kgdrive.fleet.explain import HISTORY_DAYS
from kgdrive.fleet.prometheus import metrics_text
from kgdrive.fleet.ranking import ScoredFleet
from kgdrive.fleet.rates import failure_rates
from kgdrive.fleet.similar import LOOKBACK_DAYS
from kgdrive.web.listing import Listing
from kgdrive.workspace.folder import Workspace, is_workspace

log = logging.getLogger(__name__)

_POLL_SECONDS = 2
_PATIENCE_SECONDS = 0.5  # a small fleet loads within this, so its pages are never behind


@dataclass(frozen=True)
class Snapshot:
    forecast: ScoredFleet
    listing: Listing
    rates: dict[str, pd.DataFrame]

    @cached_property
    def metrics(self) -> str:
        return metrics_text(self.listing.ranked)


class Live:
    def __init__(self, workspace: Workspace, model: str | None, device: str) -> None:
        self.workspace, self.problem = workspace, ""
        self._model, self._device = model, device
        self._changed, self._is_closed = threading.Condition(), False
        self._loaded = self._stamp()
        self._snapshot = self._load()

    def snapshot(self) -> Snapshot | None:
        """None while the workspace has no readings."""
        with self._changed:
            if self.is_behind():
                self._changed.notify_all()
                self._changed.wait_for(lambda: not self.is_behind(), _PATIENCE_SECONDS)
            return self._snapshot

    def is_behind(self) -> bool:
        return self._stamp() != self._loaded

    def follow(self) -> None:
        """Keep up with the workspace until `close`."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or self.is_behind(), _POLL_SECONDS)
            if self._is_closed:
                return
            if (stamp := self._stamp()) != self._loaded:
                self._reload(stamp)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _reload(self, stamp: list[object]) -> None:
        try:
            snapshot, problem = self._load(), ""
        except Exception as error:  # whatever it is, the thread has to live for the next change
            snapshot, problem = self._snapshot, f"The workspace has changed, and cannot be loaded: {error}"
            log.warning("%s", problem, exc_info=not isinstance(error, KgdriveError | OSError))
        with self._changed:
            self._snapshot, self.problem, self._loaded = snapshot, problem, stamp
            self._changed.notify_all()

    def _load(self) -> Snapshot | None:
        if not is_workspace(self.workspace.root) or not (manifest := self.workspace.manifest()).days:
            return None
        log.info("Loading the fleet as of %s.", max(manifest.days))
        forecast = ScoredFleet.load(self.workspace, manifest, self._model, self._device, history_days=LOOKBACK_DAYS)
        ranked = forecast.ranking()
        return Snapshot(forecast, Listing(ranked), failure_rates(forecast.fleet, ranked, HISTORY_DAYS))

    def _stamp(self) -> list[object]:
        """Changes when the manifest or a model's card is replaced."""
        stamp: list[object] = []
        for path in sorted([*self.workspace.root.glob("*manifest.json"), *self.workspace.models.glob("*/card.json")]):
            with suppress(FileNotFoundError):
                status = path.stat()
                stamp.append((path, status.st_ino, status.st_mtime_ns))
        return stamp
