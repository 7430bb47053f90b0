"""Writes the list of drives in Prometheus's text format. docs/alerts.md lists the metrics."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from kgdrive.fleet.list_columns import TEMPERATURES
from kgdrive.fleet.state import VERDICT_NAMES
from kgdrive.fleet.verdicts import COUNTERS
from kgdrive.forecast.history import PLACES

_Samples = list[tuple[dict[str, str], Any]]  # each sample's labels, with its value or its drive's row
_WEAR = "percentageUsed"


def metrics_text(ranked: pd.DataFrame) -> str:
    """`ranked` is what `predict` returns without `since`."""
    return generate_latest(_Ranking(ranked)).decode()


@dataclass(frozen=True)
class _Ranking(Collector):
    ranked: pd.DataFrame

    def collect(self) -> Iterator[Metric]:
        ranked, about = self.ranked, self.ranked.attrs
        names = ranked.filter(["serial_number", "model", *PLACES, "bay", "group"]).rename(
            columns={"serial_number": "serial"}
        )
        drives = [
            ({str(key): text for key, text in labels.items() if isinstance(text, str)}, row)
            for labels, row in zip(names.to_dict("records"), ranked.to_dict("records"), strict=True)
        ]
        scored = [(labels, row["risk"]) for labels, row in drives if not pd.isna(row["risk"])]
        if about["is_probability"]:
            yield _gauge("drive_risk_ratio", "The chance of failure within the model's horizon.", scored)
            yield _gauge("expected_failures", "The sum of the drives' risks.", [({}, float(ranked["risk"].sum()))])
        else:
            yield _gauge("drive_score", "A rule's score. Higher is worse.", scored)
        yield _gauge(
            "drive_verdict",
            "1 for the drive's verdict: replace, watch, unknown, acknowledged or ok.",
            [(labels | {"verdict": row["verdict"]}, 1) for labels, row in drives],
        )
        yield _gauge(
            "drive_silent",
            "1 for a drive that has given no values for more than the stale days.",
            [(labels, 1) for labels, row in drives if row["state"] == "silent"],
        )
        # The reason is a metric of its own. As a label of the verdict, each changed count would restart the alert.
        yield _gauge(
            "drive_reason_info",
            "Why a drive is not ok.",
            [
                ({"serial": row["serial_number"], "reason": row["reason"]}, 1)
                for _, row in drives
                if row["verdict"] != "ok"
            ],
        )
        yield _gauge(
            "drive_last_reading_timestamp_seconds",
            "The start, in UTC, of the day of the drive's last reading.",
            [(labels, row["date"].timestamp()) for labels, row in drives],
        )
        yield from _health_gauges(drives, [name for name in COUNTERS if name in ranked and name != _WEAR])
        yield from _group_gauges(about["groups"])
        counts = [({"verdict": verdict}, int((ranked["verdict"] == verdict).sum())) for verdict in VERDICT_NAMES]
        yield _gauge("drives", "Listed drives, by verdict.", counts)
        states = [({"state": state}, number) for state, number in about["states"].items()]
        yield _gauge("drives_by_state", "All drives, by state.", states)
        yield _gauge("drives_left", "Drives that went from their tables in the last week.", [({}, about["left"])])
        yield _gauge("allowed_silence_seconds", "The stale days, in seconds.", [({}, about["stale_days"] * 86400)])
        notices = [({"text": text}, 1) for text in [*about["notices"], *about["notes"]]]
        yield _gauge("notice_info", "A notice about the fleet, or a doubt about the model.", notices)
        newest = pd.Timestamp(about["day"]).timestamp()
        yield _gauge("newest_reading_timestamp_seconds", "The start, in UTC, of the newest day.", [({}, newest)])
        model = {"name": about["model"], "horizon_days": str(about["horizon"])}
        yield _gauge("model_info", "The model in use.", [(model | {"simulated": str(about["simulated"]).lower()}, 1)])


def _health_gauges(drives: _Samples, counters: list[str]) -> Iterator[Metric]:
    # A temperature is soon out of date, unlike a count, so a silent drive has none.
    temperatures = [
        (labels, next((row[name] for name in TEMPERATURES if not pd.isna(row.get(name))), None))
        for labels, row in drives
        if row["state"] != "silent"
    ]
    yield _gauge("drive_temperature_celsius", "The temperature at the drive's last reading.", temperatures)
    for name, column, meaning in (
        ("drive_wear_ratio", _WEAR, "The share of an SSD's rated writes that it has used. It can exceed 1."),
        ("drive_spare_ratio", "availableSpare", "The share of an NVMe drive's spare blocks that are left."),
    ):
        yield _gauge(
            name, meaning, [(labels, row[column] / 100) for labels, row in drives if not pd.isna(row.get(column))]
        )
    errors = [({"serial": labels["serial"], "counter": name}, row[name]) for name in counters for labels, row in drives]
    yield _gauge("drive_errors", "An error counter at the drive's last reading. Some can fall.", errors)


def _group_gauges(groups: list[dict[str, Any]]) -> Iterator[Metric]:
    for name, field, meaning in (
        ("redundancy_risk_ratio", "risk", "The chance that a group has no redundancy left within the horizon."),
        ("data_loss_risk_ratio", "data_loss_risk", "The chance that a group loses more drives than it survives."),
        ("redundancy", "redundancy", "How many lost drives a group survives when it is whole."),
        ("lost_drives", "lost", "How many drives a group has lost and not replaced."),
        ("alarms", "alarms", "How many of a group's drives are to replace or to watch."),
        ("acknowledged_alarms", "acknowledged", "How many of a group's alarms are acknowledged."),
    ):
        yield _gauge(f"group_{name}", meaning, [({"group": group["group"]}, group[field]) for group in groups])


def _gauge(name: str, meaning: str, samples: Iterable[tuple[dict[str, str], float | None]]) -> Metric:
    """Makes a gauge, without the samples whose values are missing."""
    metric = Metric(f"kgdrive_{name}", meaning, "gauge")
    for labels, value in samples:
        if not pd.isna(value):
            metric.add_sample(metric.name, labels, value)
    return metric
