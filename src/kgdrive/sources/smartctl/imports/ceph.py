"""Reads the output of `ceph device get-health-metrics`, which holds smartctl's JSON under the time of each sample.

`ceph device query-daemon-health-metrics` prints the same under each device's ID, and is read too.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.json_text import json_values
from kgdrive.sources.smartctl.clock import believed_moment, local_time
from kgdrive.sources.smartctl.lookup import Values, find, text

# The first key is a time, or a device's ID: its vendor, model and serial number, in which Ceph keeps the capitals.
MARK = r'\s*\{\s*"(\d{8}-\d{6}|(?=[^"]*[A-Z])[^"\s]+_[^"\s]+)"\s*:\s*\{'


def read_health_metrics(content: str, name: str, problems: list[str]) -> Iterator[tuple[int, Values]]:
    for line, samples in json_values(content, name):
        if not isinstance(samples, dict):
            problems.append(f"{name}, line {line}: passed over, since it is not an output of Ceph.")
            continue
        outputs = [_output(key, sample) for key, sample in samples.items() if isinstance(sample, dict)]
        # A failed call names only a path. A history is that of one device, so the other samples say which drive it is.
        serials = {text(output, "serial_number") for output in outputs} - {None}
        is_history = len(serials) == 1 and all(map(_sample_time, samples))
        drive = {"serial_number": serials.pop()} if is_history else {}
        yield from ((line, drive | output) for output in outputs)


def _output(key: str, sample: Values) -> Values:
    output = _failed_call(sample) if "error" in sample else sample
    if (time := _sample_time(key)) and not believed_moment(output):
        return output | {"local_time": local_time(time)}
    return output


def _sample_time(key: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(key, "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
    return None


def _failed_call(sample: Values) -> Values:
    """Returns the output that Ceph quotes in its note of a failed call, or else one that only gives the error.

    Some releases of Ceph take any exit status but 0 for a failed call, and a failing drive gives such a status.
    """
    quoted = text(sample, "smartctl_output") or text(sample, "output") or ""
    if start := re.search(r"\{", quoted):
        with suppress(KgdriveError):
            _, output = next(json_values(quoted[start.start() :], "Ceph's note"))
            if find(output, dict, "smartctl"):
                return dict(output)
    message = {"string": text(sample, "error"), "severity": "error"}
    return {"device": {"name": text(sample, "dev")}, "smartctl": {"messages": [message]}}
