"""Puts the result of `kgdrive plan` into sentences and tables. The /plan web page uses the same parts."""

from kgdrive.fleet.plan import FailureOutlook, Plan
from kgdrive.fleet.survival import SurvivalCurve
from kgdrive.report.page import Block, Heading, as_text
from kgdrive.report.ranking import format_risk
from kgdrive.report.text import TextTable, count, number_cell, printable, with_interval

UNKNOWN_MODEL = "unknown model"
FAILURES_LEGEND = (
    "The failures lie within the interval in 90% of cases, and the spares cover them in 95%. "
    "A drive that you replace before it fails needs a spare too."
)
SURVIVAL_LEGEND = (
    "Of the drives that reach the first age, this share lives to the last. A drive counts only at the ages at which "
    "it was observed, so one that was already old when first seen does not flatter its model. "
    "Failures at unseen ages, at which no drive was observed, are missing."
)
_YEARS_SHOWN = (1, 2, 3, 4, 5, 7, 10)
NO_AGES = "No drive has given its power-on hours, so their ages are not known."


def describe_plan(plan: Plan) -> str:
    blocks: list[Block] = [summary(plan)]
    if plan.models:
        blocks += [failures_table(plan), FAILURES_LEGEND]
    blocks += [Heading("To replace this week"), replacement_summary(plan)]
    if plan.replacements:
        blocks.append(replacements_table(plan))
    blocks += [Heading("Survival by age"), *([survival_table(plan), SURVIVAL_LEGEND] if plan.survival else [NO_AGES])]
    return as_text([*blocks, *(f"Note: {printable(note)}" for note in plan.notes)])


def summary(plan: Plan) -> str:
    total = plan.total
    if not total.drives:
        return f"No drive is in service on {plan.date}."
    return (
        f"Among {count(total.drives, 'drive', plan.simulated)}, expect {failures_text(total.expected)} failures in "
        f"the {count(plan.days, 'day')} after {plan.date}: {interval_text(total)} in 90% of cases."
    )


def failures_text(expected: float) -> str:
    return f"{expected:,.1f}" if expected >= 1 else f"{expected:.2f}" if expected >= 0.005 else "<0.01"


def interval_text(outlook: FailureOutlook) -> str:
    low, high = outlook.interval
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def failures_table(plan: Plan) -> TextTable:
    def row(name: str, each: FailureOutlook) -> list[str]:
        counts = (f"{number:,}" for number in (each.spares, each.drives, each.to_replace))
        return [name, failures_text(each.expected), interval_text(each), *counts]

    rows = [row(each.model or UNKNOWN_MODEL, each) for each in plan.models]
    if len(rows) > 1:
        rows.append(row("all, if any spare fits", plan.total))
    return TextTable(["model", "failures", "90% interval", "spares", "drives", "to replace now"], rows)


def replacement_summary(plan: Plan) -> str:
    """Says what replacing the chosen drives should achieve, and whether the budget is too small or too large."""
    chosen, sentences = plan.replacements, []
    if plan.prevented is not None:
        sentences.append(
            f"Replacing {count(len(chosen), 'drive')} should prevent {failures_text(plan.prevented)} failures within "
            f"{count(plan.horizon, 'day')}."
        )
        if unscored := sum(drive.risk is None for drive in chosen):
            sentences.append(f"That leaves out {count(unscored, 'drive')} whose risk is not known.")
    elif chosen:
        sentences.append(f"Replace {count(len(chosen), 'drive')}. The failures that this prevents cannot be estimated.")
    if left := plan.total.to_replace - sum(drive.verdict == "replace" for drive in chosen):
        sentences.append(f"The budget leaves {count(left, 'drive')} with the verdict replace in service.")
    if healthy := sum(drive.verdict == "ok" for drive in chosen):
        sentences.append(f"The budget is larger than needed: it includes {count(healthy, 'drive')} with no alarm.")
    return " ".join(sentences) or "No drive has the verdict replace."


def replacements_table(plan: Plan) -> TextTable:
    places = list(dict.fromkeys(name for drive in plan.replacements for name in drive.place))
    rows = [
        [
            drive.serial_number,
            drive.model or "-",
            *(drive.place.get(name, "-") for name in places),
            format_risk(drive.risk, plan.is_probability),
            drive.verdict,
            drive.reason,
        ]
        for drive in plan.replacements
    ]
    measure = "risk" if plan.is_probability else "score"
    return TextTable(["serial", "model", *places, measure, "verdict", "reason"], rows)


def years(days: int) -> str:
    return f"{days / 365:.1f}"


def _surviving_text(curve: SurvivalCurve) -> str:
    """Gives the share that lives to the curve's end. A share that has no useful interval is not claimed."""
    if not curve.is_informative:
        return "too few of one age" if curve.steps else "-"
    return with_interval(curve.steps[-1].surviving, curve.steps[-1].interval, ".1%")


def _ages_text(curve: SurvivalCurve) -> str:
    unseen = years(curve.unseen_days)
    return f"{years(curve.first_age)} to {years(curve.last_age)}{'' if unseen == years(0) else f', {unseen} unseen'}"


def survival_table(plan: Plan) -> TextTable:
    curves = plan.survival
    columns = {
        "model": [curve.model or UNKNOWN_MODEL for curve in curves],
        "drives": [f"{curve.drives:,}" for curve in curves],
        "failed": [f"{curve.failures:,}" for curve in curves],
        "ages in years": [_ages_text(curve) for curve in curves],
        "surviving (95% interval)": [_surviving_text(curve) for curve in curves],
    }
    for age in _YEARS_SHOWN:
        shares = [curve.surviving(365 * age) if curve.is_informative else None for curve in curves]
        if any(share is not None for share in shares):
            columns[f"at {age} y"] = [number_cell(share, ".1%") for share in shares]
    return TextTable(list(columns), list(zip(*columns.values(), strict=True)))
