"""An explanation in words and tables, for the terminal and for pages."""

from textwrap import fill

from kgdrive.fleet.explain import Explanation
from kgdrive.fleet.similar import Similar
from kgdrive.fleet.verdicts import COUNTERS
from kgdrive.forecast.occlusion import Fact
from kgdrive.forecast.words import figure, name_of
from kgdrive.report.ranking import amount
from kgdrive.report.text import TextTable, count, printable
from kgdrive.sources.attributes import POWER_ON_HOURS
from kgdrive.workspace.vocabulary import KG

Section = tuple[str, list[str | TextTable]]  # a heading, then paragraphs and tables

_HEADINGS = {
    "smart5": "reallocated",
    "smart187": "uncorrected",
    "smart188": "timeouts",
    "smart197": "pending",
    "smart198": "offline",
}
_MAX_FACTS = 8
_SMALL = 0.01
_NEGLIGIBLE = 0.03
_DAYS_BACK = (90, 30, 14, 7, 3, 1, 0)


def describe_explanation(found: Explanation) -> str:
    parts = [_wrapped(summary(found))]
    for heading, blocks in (facts_section(found), _history(found), rules_section(found), similar_section(found)):
        if blocks:
            parts += [f"{heading}\n{'-' * len(heading)}"]
            parts += [_wrapped(block) if isinstance(block, str) else str(block) for block in blocks]
    return "\n\n".join([*parts, *(_wrapped(f"Note: {note}") for note in found.notes)])


def _wrapped(text: str) -> str:
    return fill(printable(text), 100, break_long_words=False, break_on_hyphens=False)


def summary(found: Explanation) -> str:
    about = ["simulated"] * found.simulated + [found.model] * bool(found.model)
    about += [f"{name_of(name)} {text}" for name, text in found.place.items()]
    drive = found.serial_number + f" ({', '.join(filter(None, about))})" * bool(about)
    verdict = f"It {found.reason}" if found.failed_on else f"Verdict: {found.verdict}. Reason: {found.reason}"
    state = f"{drive}. {verdict}."
    if found.risk is None:
        return f"{state} It has no risk: the model scores only ATA hard disks that could be read."
    measure = f"chance of failure within {count(found.horizon, 'day')}" if found.is_probability else "score"
    risk = _amount(found, found.risk)
    return f"{state} On {found.date}, the model {found.predictor!r} put its {measure} at {risk}."


def main_facts(found: Explanation) -> list[Fact]:
    """Those that make a difference, either way."""
    risk = found.risk or 0
    leeway = risk * (1 - risk) if found.is_probability else risk  # near certainty, even a grave fact adds little
    weighty = [fact for fact in found.facts if abs(fact.effect) > _NEGLIGIBLE * leeway]
    kept = sorted(weighty, key=lambda fact: -abs(fact.effect))[:_MAX_FACTS]
    return [fact for fact in found.facts if fact in kept]


def facts_section(found: Explanation) -> Section:
    measure, facts = "risk" if found.is_probability else "score", main_facts(found)
    heading = f"What moves the {measure}"
    if not facts:
        return heading, [f"No single fact makes a difference to the {measure}."] * bool(found.facts)
    columns = {
        "fact": [fact.text for fact in facts],
        "effect": [effect(found, fact) for fact in facts],
        f"{measure} without": [_amount(found, fact.risk_without) for fact in facts],
        "if steady": [_amount(found, fact.risk_if_steady) for fact in facts],
        "SHAP": ["-" if fact.shap is None else f"{fact.shap:+.2f}" for fact in facts],
        "triple": [_triple(fact) if fact.triples else "-" for fact in facts],
    }
    columns = {name: cells for name, cells in columns.items() if set(cells) != {"-"}}
    legend = f"Without: the {measure} had that counter always been 0, that value been usual, or that link been absent."
    legend += " If steady: had the counter always stood where it does." * ("if steady" in columns)
    legend += " SHAP: the trees' own share for the fact, in log odds." * ("SHAP" in columns)
    legend += " Facts overlap, so their effects do not add up."
    return heading, [TextTable(list(columns), list(zip(*columns.values(), strict=True))), legend]


def effect(found: Explanation, fact: Fact) -> str:
    if not found.is_probability:
        return f"{fact.effect:+.2f}"
    return f"{fact.effect:+.{1 if (found.risk or 0) >= _SMALL else 3}%}"


def _amount(found: Explanation, risk: float | None) -> str:
    """Small risks need more digits, or every fact would seem to change nothing."""
    is_small = found.is_probability and risk is not None and (found.risk or 0) < _SMALL
    return f"{risk:.3%}" if is_small else amount(risk, found.is_probability)


def rules_section(found: Explanation) -> Section:
    none = f"None fired on {found.date}." if found.rules_run else "None have been run. `kgdrive infer` runs them."
    return "Rules", [*found.rules] or [none]


def similar_section(found: Explanation) -> Section:
    heading, horizon = "Similar drives in the past", count(found.horizon, "day")
    if not found.similar:
        return heading, [f"None yet: that takes other hard disks with {horizon} of history."] * (found.risk is not None)
    names = [name for name in _HEADINGS if any(other.counters.get(name) for other in found.similar)]
    rows = [
        [other.serial_number, other.model or "-", str(other.date)]
        + [figure(other.counters[name]) if name in other.counters else "-" for name in names]
        + [_outcome(other)]
        for other in found.similar
    ]
    soon = sum(other.outcome == "failed" and other.days <= found.horizon for other in found.similar)
    return heading, [
        f"Of the {count(len(rows), 'drive')} most like it in counters, growth and age, {soon} failed within {horizon}.",
        TextTable(["serial", "model", "on", *(_HEADINGS[name] for name in names), "then"], rows),
    ]


def plotted_values(found: Explanation) -> list[str]:
    """The values worth following: counters that are above zero, and whatever else moves the risk."""
    values = found.history.values
    names = [fact.input for fact in main_facts(found)] + [name for name in COUNTERS if any(values.get(name, []))]
    return [name for name in dict.fromkeys([*names, "smart194"]) if name in values and name != POWER_ON_HOURS]


def _history(found: Explanation) -> Section:
    past, ages = found.history, [(found.date - day).days for day in found.history.dates]
    rows = sorted({min(range(len(ages)), key=lambda row: abs(ages[row] - days)) for days in _DAYS_BACK})
    lines = [
        [name_of(name), *("-" if (value := past.values[name][row]) is None else figure(value) for row in rows)]
        for name in plotted_values(found)
    ]
    if found.risk is not None:
        measure = "risk" if found.is_probability else "score"
        lines.insert(0, [measure, *(amount(past.risk[row], found.is_probability) for row in rows)])
    return "Over time", [TextTable(["", *(str(past.dates[row]) for row in rows)], lines)] if lines else []


def _triple(fact: Fact) -> str:
    """As a SPARQL property path from the reading, and its object."""
    triple = fact.triples[0]
    path = f"<{triple.path}>" if "://" in triple.path else "/".join(f"kg:{step}" for step in triple.path.split("/"))
    if not isinstance(triple.object, str):
        return f"{path} {triple.object:.10g}"
    if triple.object.startswith(KG):
        return f"{path} kg:{triple.object.removeprefix(KG)}"
    return f"{path} {triple.object}" if triple.object.startswith('"') else f"{path} <{triple.object}>"


def _outcome(other: Similar) -> str:
    if other.outcome == "left":  # between two of the days that were searched
        return "left the fleet" + f" after {other.days:,}+ days" * bool(other.days)
    return f"{'failed' if other.outcome == 'failed' else 'still working'} {count(other.days, 'day')} later"
