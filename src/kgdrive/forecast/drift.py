"""Warns when a model may not fit the fleet: it is old, its inputs are missing, or their values have drifted."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from kgdrive._common.days import day_number
from kgdrive.forecast.predictors import STARTER
from kgdrive.forecast.words import figure, name_of
from kgdrive.graph.peers import PEERS
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import ERROR_COUNTERS, USAGE_COUNTERS
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.models import Card

_OLD_DAYS = 180
_DRIFTED_SHARE = 0.25  # of the drives, beyond a bound that 1% of the training readings passed
_MIN_DRIVES = 20


def model_warnings(card: Card, disks: Timeline, manifest: Manifest, day: date) -> Iterator[str]:
    """Yields sentences for the operator. `disks` has the rows of `day`, and all columns that came lately."""
    if not card.is_probability:
        return
    yield from card.warnings
    if card.name == STARTER:
        yield (
            "These risks come from the starter model, which learned from Backblaze's drives. "
            "`kgdrive train-rgcn` fits one to yours, once some have failed."
        )
    else:
        if card.data.simulated and not manifest.simulated:
            yield "This model was trained on simulated drives. Its risks say nothing about real ones."
        if (age := (day - card.data.last_day).days) > _OLD_DAYS:
            yield f"The model is old: it has not seen the last {age:,} days. Train it again."
        # A card of format 1 lists the error counters even if training lacked them, and a link that a rule makes
        # may be absent only because the rule did not fire. Neither counts as missing.
        others = [] if any(rule.feeds for rule in manifest.derived.rules) else card.inputs
        needed = dict.fromkeys([*card.profile, *(name for name in others if name not in ERROR_COUNTERS)])
        present = disks.values.keys() | disks.links.keys()
        if missing := [name for name in needed if name not in present and not name.startswith(PEERS)]:
            yield f"The model reads {', '.join(missing)}, which these readings lack."
    if drifts := list(_drifts(card, disks, day)):
        yield f"The inputs have drifted from what the model learned on: {'; '.join(drifts)}. Its risks are less sure."


def _drifts(card: Card, disks: Timeline, day: date) -> Iterator[str]:
    today = np.flatnonzero(disks.day == day_number(day))
    for name in card.profile:
        values = disks.values[name][today] if name in disks.values else np.zeros(0)
        if len(values := values[~np.isnan(values)]) < _MIN_DRIVES:
            continue
        low, high = (card.quantile(name, level, values) for level in (0.01, 0.99))
        if name in USAGE_COUNTERS:  # These only rise, so every fleet outgrows the range that its model learned on.
            high = np.inf
        values = values.astype(np.float64)
        for side, bound, share in (("below", low, np.mean(values < low)), ("above", high, np.mean(values > high))):
            if share > _DRIFTED_SHARE:
                yield f"{name_of(name)} {side} {figure(bound)} on {share:.0%} of drives, against 1% then"
