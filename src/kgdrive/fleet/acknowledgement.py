"""Decides whether an acknowledgement still holds: it ends when one of the drive's signs grows or a new one appears."""

from collections.abc import Mapping

from kgdrive.fleet.verdicts import COUNTERS, OK, UNKNOWN, VERDICTS, Verdicts
from kgdrive.workspace.derived import Acknowledged

RISK_SIGNS = ("risk", "high_risk")  # The risk drifts even if nothing happens, so it counts only through the verdict.
_MARGINS = {"temperature": 4}  # A temperature wavers, so it has grown only if it is more than this many °C higher.


def stays_acknowledged(then: Acknowledged, since: Verdicts, now: Acknowledged) -> bool:
    """Tells whether a drive has at no time become worse than a person accepted.

    Args:
        then: How the drive stood when it was acknowledged.
        since: The verdicts of its readings since then, in order.
        now: How it stands now.
    """
    allowed, limits = VERDICTS.index(then.verdict), dict(then.signs)
    if _is_worse(VERDICTS.index(now.verdict), now.signs, allowed, limits):
        return False
    for verdict, signs in zip(since.verdict, since.signs, strict=True):
        if _is_worse(verdict, signs, allowed, limits):
            return False
        # A counter that has fallen grows from its new level, and an alarm that has ended comes back as a new alarm.
        limits |= {name: signs.get(name, 0) for name in COUNTERS}
        allowed = OK if verdict == OK else allowed
    return True


def _is_worse(verdict: int, signs: Mapping[str, float], allowed: int, limits: Mapping[str, float]) -> bool:
    return verdict < min(allowed, UNKNOWN) or has_larger_sign(signs, limits)


def has_larger_sign(signs: Mapping[str, float], others: Mapping[str, float]) -> bool:
    """Tells whether any of `signs` is larger than in `others`, or is not among them."""
    limits = {name: size + _MARGINS.get(name, 0) for name, size in others.items()}
    return any(size > limits.get(name, 0) for name, size in signs.items() if name not in RISK_SIGNS)
