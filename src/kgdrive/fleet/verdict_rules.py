"""The table of rules that give a drive its verdict. docs/verdicts.md shows it, and a test keeps the two alike."""

from collections.abc import Callable
from dataclasses import dataclass

from kgdrive._common.arrays import Mask
from kgdrive.fleet.recent_values import RecentValues
from kgdrive.sources.attributes import (
    CABLE_ERRORS,
    DAMAGE_COUNTERS,
    END_TO_END,
    OFFLINE_BAD,
    PENDING,
    REALLOCATED,
    SPIN_RETRIES,
    TEMPERATURE,
    UNCORRECTED,
)

VERDICTS = ("replace", "watch", "unknown", "ok")  # the worst first
REPLACE, WATCH, UNKNOWN, OK = range(4)

# Chances of failure within 30 days, chosen with benchmarks/verdicts.py.
REPLACE_RISK, WATCH_RISK = 0.10, 0.02

_MANY = 100  # One reading cannot show growth, but this many errors are a warning even if none is new.
_SPARE_MARGIN = 10  # percentage points above the drive's own threshold
_NVME_TOO_HOT = 2  # a bit of NVMe's critical warning
_HOTTEST = 125  # °C. A higher number is not a temperature.


@dataclass(frozen=True)
class VerdictRule:
    """One reason to replace or to watch a drive.

    Attributes:
        sign: The stable name of what the rule has found. `acknowledge` stores it.
        drives: The drives that report the values which the rule reads.
        verdict: `REPLACE` or `WATCH`.
        condition: When the rule applies, in words.
        applies: Marks the rows that it applies to.
        wording: The reason that is shown. `verdicts._FIELDS` fills in the parts in braces.
        can_grow: Whether the sign is a count, whose size is the value of the same name. Other signs have the size 1.
    """

    sign: str
    drives: str
    verdict: int
    condition: str
    applies: Callable[[RecentValues], Mask]
    wording: str
    can_grow: bool = False


def _counter(
    sign: str,
    drives: str,
    verdict: int = WATCH,
    *,
    growing: bool = False,
    at_least: int | None = None,
    wording: str = "{count}",
) -> VerdictRule:
    """Makes a rule that applies if a count is `growing`, or has reached `at_least`."""

    def applies(values: RecentValues) -> Mask:
        return (values.grew(sign) & growing) | (values.now(sign) >= (at_least or float("inf")))

    level = "is above 0" if at_least == 1 else f"is {at_least} or more"
    condition = ", or ".join(words for words, is_used in (("grew", growing), (level, at_least)) if is_used)
    return VerdictRule(sign, drives, verdict, f"It {condition}", applies, wording, can_grow=True)


def _status_failed(values: RecentValues) -> Mask:
    return values.now("smartPassed") == 0


def _status_failed_earlier(values: RecentValues) -> Mask:
    return (values.beside("anyStatusFailed", "smartPassed") == 1) & ~_status_failed(values)


def _self_test_failed(values: RecentValues) -> Mask:
    return (values.now("failedSelfTests") > 0) | (values.now("selfTestPassed") == 0)


def _high_risk_with_damage(values: RecentValues) -> Mask:
    return (values.risk >= REPLACE_RISK) & values.any(DAMAGE_COUNTERS, lambda count: count > 0)


def _few_spares(values: RecentValues) -> Mask:
    """Some drives set their threshold at 99%, and a virtual drive may report 0 for both numbers."""
    spare, threshold = values.now("availableSpare"), values.now("spareThreshold")
    return (spare <= threshold + _SPARE_MARGIN) & (spare < 100) & (spare + threshold > 0)


def _too_hot(values: RecentValues) -> Mask:
    return (values.now(TEMPERATURE) >= values.temperature_limit) & (values.now(TEMPERATURE) <= _HOTTEST)


RULES = (
    VerdictRule("smart_status", "Any", REPLACE, "Its own SMART status is failed",
                _status_failed, "SMART status failed"),
    _counter("criticalWarnings", "NVMe", REPLACE, at_least=1, wording="NVMe critical warning: {warnings}"),
    _counter("uncorrectedErrors", "SAS", REPLACE, growing=True),
    VerdictRule("high_risk", "ATA hard disk", REPLACE,
                f"A risk of {REPLACE_RISK:.0%} or more, with attribute 5, 187, 197 or 198 above 0",
                _high_risk_with_damage, "{disk_errors}"),
    VerdictRule("smart_status_earlier", "Any", WATCH, "Its SMART status failed, and passed later on the same day",
                _status_failed_earlier, "SMART status failed earlier that day"),
    _counter("failingAttributes", "ATA", at_least=1, wording="{attribute} is failing"),
    VerdictRule("failedSelfTests", "Any", WATCH, "A self-test failed, and no extended one has passed since",
                _self_test_failed, "{self_test}", can_grow=True),
    VerdictRule("risk", "ATA hard disk", WATCH, f"A risk of {WATCH_RISK:.0%} or more",
                lambda values: values.risk >= WATCH_RISK, "{disk_errors}"),
    _counter(REALLOCATED, "ATA", growing=True, at_least=_MANY, wording="{disk_errors}"),
    _counter(UNCORRECTED, "ATA", growing=True, at_least=_MANY, wording="{disk_errors}"),
    _counter(PENDING, "ATA", at_least=1, wording="{disk_errors}"),
    _counter(OFFLINE_BAD, "ATA", at_least=1, wording="{disk_errors}"),
    _counter(END_TO_END, "ATA", at_least=1),
    _counter(SPIN_RETRIES, "ATA hard disk", growing=True, at_least=10),
    _counter("heliumLost", "ATA hard disk", growing=True, at_least=10, wording="{size}% of its helium lost"),
    _counter(CABLE_ERRORS, "ATA", growing=True, wording="{count}: check the cable"),
    _counter("errorLogEntries", "ATA, NVMe", growing=True, at_least=_MANY),
    _counter("uncorrectedErrors", "SAS", at_least=1),
    _counter("grownDefects", "SAS", growing=True, at_least=_MANY),
    _counter("pendingDefects", "SAS, ATA", at_least=1),
    _counter("mediaErrors", "NVMe", growing=True, at_least=_MANY),
    VerdictRule("spareUsed", "NVMe", WATCH,
                f"Its spare blocks are within {_SPARE_MARGIN} points of its own threshold, and under 100%",
                _few_spares, "{spare}% of its spare blocks left", can_grow=True),
    _counter("percentageUsed", "Solid-state", at_least=90, wording="{size}% of its rated writes used"),
    VerdictRule("temperature", "NVMe", WATCH, "It warns of its temperature",
                lambda values: values.now("criticalWarning") // _NVME_TOO_HOT % 2 == 1,
                "NVMe critical warning: {warnings}", can_grow=True),
    VerdictRule("temperature", "Any", WATCH, "It is at or above its temperature limit",
                _too_hot, "temperature of {degrees} °C, with a limit of {limit} °C", can_grow=True),
)  # fmt: skip
