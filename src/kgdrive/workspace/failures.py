"""Lists the drives' failures, whether a table flagged them or `record-failure` recorded them."""

from datetime import date

from kgdrive.workspace.manifest import Manifest


def failure_days(manifest: Manifest, last: date = date.max) -> dict[str, list[date]]:
    """Returns the days up to `last` on which each failed drive failed, in order, by serial number."""
    flagged = {(day, serial) for day, entry in manifest.days.items() for serial in entry.failed}
    recorded = {(event.day, event.serial) for event in manifest.derived.events if event.kind == "failed"}
    days: dict[str, list[date]] = {}
    for day, serial in sorted(flagged | recorded):
        if day <= last:
            days.setdefault(serial, []).append(day)
    return days
