"""Puts the result of `kgdrive explain` into sentences and tables.

The terminal text, the HTML report (`explanation_page.py`) and a drive's web page are all built from these sections.
"""

from textwrap import fill

from kgdrive.fleet.explain import OWN_VALUES, Explanation
from kgdrive.fleet.similar import Similar
from kgdrive.fleet.verdicts import COUNTERS
from kgdrive.forecast.occlusion import Fact
from kgdrive.forecast.words import figure, name_of
from kgdrive.report.groups import groups_legend, groups_table
from kgdrive.report.ranking import format_risk
from kgdrive.report.text import TextTable, count, number_cell, printable
from kgdrive.sources.attributes import POWER_ON_HOURS, SHORT_NAMES, TEMPERATURE
from kgdrive.workspace.vocabulary import KG

Section = tuple[str, list[str | TextTable]]  # a heading, then paragraphs and tables

_MAX_FACTS = 8
_SMALL_RISK = 0.01
_NEGLIGIBLE_SHARE = 0.03
_DAYS_BACK = (90, 30, 14, 7, 3, 1, 0)
_UNITS = {TEMPERATURE: " °C", "percentageUsed": "%", "availableSpare": "%", "spareThreshold": "%"}

NO_RISK = "Its chance of failure is not known, since the model scores only ATA hard disks that could be read."


def describe_explanation(result: Explanation) -> str:
    parts = [_wrap(summary(result))]
    about_it = (context_section, groups_section, facts_section, values_section, _history_section)
    for section in (*about_it, rules_section, similar_section):
        heading, blocks = section(result)
        if blocks:
            parts += [f"{heading}\n{'-' * len(heading)}"]
            parts += [_wrap(block) if isinstance(block, str) else str(block) for block in blocks]
    return "\n\n".join([*parts, *(_wrap(f"Note: {note}") for note in [*result.notices, *result.notes])])


def _wrap(text: str) -> str:
    return fill(printable(text), 100, break_long_words=False, break_on_hyphens=False)


def summary(result: Explanation) -> str:
    """Returns the opening paragraph: the drive, its verdict and its risk."""
    details = ["simulated" if result.simulated else "", result.model]
    details += [f"{name_of(name)} {text}" for name, text in result.place.items()]
    brackets = f" ({', '.join(filter(None, details))})" if any(details) else ""
    verdict = f"Verdict: {result.verdict}. Reason: {result.reason}"
    if result.state in ("gone", "retired"):
        verdict = f"It is {result.state}, so it is not listed. Last verdict: {result.verdict}. Reason: {result.reason}"
    elif result.state != "in service":
        verdict = f"It {result.reason}" if result.state == "failed" else f"It is {result.state}. {verdict}"
    state = f"{result.serial_number}{brackets}. {verdict}."
    if has_left(result):
        return state
    if result.risk is None:
        return f"{state} {NO_RISK}"
    measure = f"chance of failure within {count(result.horizon, 'day')}" if result.is_probability else "score"
    risk = _precise_risk(result, result.risk)
    return f"{state} On {result.date}, the model {result.predictor!r} put its {measure} at {risk}."


def has_left(result: Explanation) -> bool:
    """Tells whether the drive has failed, been retired or gone, so that its risk is history and no forecast."""
    return result.state not in ("in service", "silent")


def measure_name(result: Explanation) -> str:
    """Returns what the model's output is called: a risk if it is a probability, and otherwise a score."""
    return "risk" if result.is_probability else "score"


def main_facts(result: Explanation) -> list[Fact]:
    """Returns the facts that raise or lower the risk most, in their original order."""
    risk = result.risk or 0
    # When failure is nearly certain, even a serious fact can add little, so the threshold shrinks there too.
    scale = risk * (1 - risk) if result.is_probability else risk
    notable = [fact for fact in result.facts if abs(fact.effect) > _NEGLIGIBLE_SHARE * scale]
    kept = sorted(notable, key=lambda fact: -abs(fact.effect))[:_MAX_FACTS]
    return [fact for fact in result.facts if fact in kept]


def facts_section(result: Explanation) -> Section:
    """Returns a table of the main facts and their effects, without the columns that would be empty."""
    measure, facts = measure_name(result), main_facts(result)
    heading = f"What moved the {measure} at its last reading" if has_left(result) else f"What moves the {measure}"
    if not facts:
        return heading, [f"No single fact makes a difference to the {measure}."] if result.facts else []
    columns = {
        "fact": [fact.text for fact in facts],
        "effect": [format_effect(result, fact) for fact in facts],
        f"{measure} without": [_precise_risk(result, fact.risk_without) for fact in facts],
        "if steady": [_precise_risk(result, fact.risk_if_steady) for fact in facts],
        "SHAP": [number_cell(fact.shap, "+.2f") for fact in facts],
        "triple": [_triple(fact) if fact.triples else "-" for fact in facts],
    }
    columns = {name: cells for name, cells in columns.items() if set(cells) != {"-"}}
    legend = f"Without: the {measure} had that counter always been 0, that value been usual, or that link been absent."
    if "if steady" in columns:
        legend += " If steady: had the counter always stood where it does."
    if "SHAP" in columns:
        legend += " SHAP: the trees' own share for the fact, in log odds."
    legend += " Facts overlap, so their effects do not add up."
    return heading, [TextTable(list(columns), list(zip(*columns.values(), strict=True))), legend]


def format_effect(result: Explanation, fact: Fact) -> str:
    if not result.is_probability:
        return f"{fact.effect:+.2f}"
    return f"{fact.effect:+.{1 if (result.risk or 0) >= _SMALL_RISK else 3}%}"


def _precise_risk(result: Explanation, risk: float | None) -> str:
    """Formats a risk, with more digits when it is so small that every fact would seem to change nothing."""
    is_small = result.is_probability and risk is not None and (result.risk or 0) < _SMALL_RISK
    return f"{risk:.3%}" if is_small else format_risk(risk, result.is_probability)


def values_section(result: Explanation) -> Section:
    """Returns a table of the drive's own status and counters, each with its last known value and its change."""
    rows = []
    for name in (name for name in OWN_VALUES if name in result.history.values):
        known = [value for value in result.history.values[name] if value is not None]
        if name == "smartPassed":
            rows.append(["SMART status", "passed" if known[-1] else "failed", ""])
            continue
        change = known[-1] - known[0] if name not in (TEMPERATURE, POWER_ON_HOURS) else 0
        rows.append([name_of(name), figure(known[-1]) + _UNITS.get(name, ""), f"{change:+,.0f}" if change else ""])
    if not any(change for *_, change in rows):
        return "Its own values", [TextTable(["value", "last"], [row[:2] for row in rows])] if rows else []
    days = count((result.date - result.history.dates[0]).days, "day")
    return "Its own values", [TextTable(["value", "last", f"in {days}"], rows)]


def context_section(result: Explanation) -> Section:
    rows = [[name.replace("_", " "), text] for name, text in result.context.items()]
    return "Context", [TextTable(["name", "value"], rows)] if rows else []


def groups_section(result: Explanation) -> Section:
    table = groups_table(group.model_dump() for group in result.groups)
    return "What is at stake", [table, groups_legend(result.horizon, result.group_assumption)] if result.groups else []


def rules_section(result: Explanation) -> Section:
    none = f"None fired on {result.date}." if result.rules_run else "None have been run. `kgdrive infer` runs them."
    return "Rules", [*result.rules] or [none]


def similar_section(result: Explanation) -> Section:
    """Returns a table of earlier drives that looked like this one, and what became of them."""
    heading, horizon = "Similar drives in the past", count(result.horizon, "day")
    if has_left(result):
        return heading, []
    if not result.similar:
        none_yet = f"None yet: that takes other hard disks with {horizon} of history."
        return heading, [] if result.risk is None else [none_yet]
    names = [name for name in SHORT_NAMES if any(other.counters.get(name) for other in result.similar)]
    rows = [
        [other.serial_number, other.model or "-", str(other.date)]
        + [figure(other.counters[name]) if name in other.counters else "-" for name in names]
        + [outcome_text(other)]
        for other in result.similar
    ]
    soon = sum(other.outcome == "failed" and other.days <= result.horizon for other in result.similar)
    text = (
        f"Of the {count(len(rows), 'drive')} most like it in counters, growth and age, {soon} failed within {horizon}."
    )
    has_errors = any(values[-1] for name, values in result.history.values.items() if name in SHORT_NAMES)
    if has_errors and (clean := sum(not any(other.counters.values()) for other in result.similar)):
        text += f" But {clean} of them had no errors, which makes that a poor guide for this drive."
    return heading, [
        text,
        TextTable(["serial", "model", "on", *(SHORT_NAMES[name] for name in names), "then"], rows),
    ]


def plotted_values(result: Explanation) -> list[str]:
    """Names the values to show over time: the main facts, counters above zero, spare blocks and temperature."""
    values = result.history.values
    names = [fact.input for fact in main_facts(result)] + [name for name in COUNTERS if any(values.get(name, []))]
    return [
        name
        for name in dict.fromkeys([*names, "availableSpare", TEMPERATURE])
        if name in values and name != POWER_ON_HOURS
    ]


def _history_section(result: Explanation) -> Section:
    """Returns a table of the risk and the plotted values, on the readings nearest to each of `_DAYS_BACK`."""
    history, ages = result.history, [(result.date - day).days for day in result.history.dates]
    rows = sorted({min(range(len(ages)), key=lambda row: abs(ages[row] - days)) for days in _DAYS_BACK})
    lines = [
        [name_of(name), *("-" if (value := history.values[name][row]) is None else figure(value) for row in rows)]
        for name in plotted_values(result)
    ]
    if result.risk is not None:
        lines.insert(
            0, [measure_name(result), *(format_risk(history.risk[row], result.is_probability) for row in rows)]
        )
    return "Over time", [TextTable(["", *(str(history.dates[row]) for row in rows)], lines)] if lines else []


def _triple(fact: Fact) -> str:
    """Writes a fact as a SPARQL property path from the reading, followed by its object."""
    triple = fact.triples[0]
    path = f"<{triple.path}>" if "://" in triple.path else "/".join(f"kg:{step}" for step in triple.path.split("/"))
    if not isinstance(triple.object, str):
        return f"{path} {triple.object:.16g}"
    if triple.object.startswith(KG):
        return f"{path} kg:{triple.object.removeprefix(KG)}"
    return f"{path} {triple.object}" if triple.object.startswith('"') else f"{path} <{triple.object}>"


def outcome_text(other: Similar) -> str:
    if other.outcome == "left":  # Only some days are searched, so the day on which it left is a lower bound.
        return f"left the fleet after {other.days:,}+ days" if other.days else "left the fleet"
    return f"{'failed' if other.outcome == 'failed' else 'still working'} {count(other.days, 'day')} later"
