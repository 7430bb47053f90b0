"""Finds the facts that raise a risk, by occlusion: each is removed in turn, and the drive is scored again.

This needs nothing but the `Predictor` interface, so it serves every kind of model.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.days import day_date
from kgdrive.evaluation.predictor import Predictor
from kgdrive.forecast.words import counted, figure, label, name_of, neighbour_news
from kgdrive.graph.features import FILL_DAYS
from kgdrive.graph.neighbours import NEIGHBOURS, SIGNALS
from kgdrive.graph.peers import PEERS
from kgdrive.graph.timeline import Link, Messages, Timeline
from kgdrive.sources.attributes import ERROR_COUNTERS, POWER_ON_HOURS
from kgdrive.workspace.models import Card

_CHANGE_DAYS = 28


class Triple(BaseModel):
    """A triple, or a chain of them: `path` leads from the reading of `date` to `object`."""

    date: str
    path: str
    object: float | str


class Fact(BaseModel):
    """One input of the model for one drive, and how much it adds to the drive's risk.

    Attributes:
        input: The input's path, such as "smart197", or "neighbours/pod" for its pod's other drives.
        text: The fact in words.
        triples: The triple that states it, then those of the earlier days on which it changed.
        instead: The usual value, which replaced it for `risk_without`. None if it was only removed.
        risk_without: The risk without this fact.
        effect: The risk minus `risk_without`.
        risk_if_steady: The risk if the value had always been what it is now.
        shap: Its SHAP value in log odds, for boosted trees.
    """

    input: str
    text: str
    triples: list[Triple]
    instead: float | None = None
    risk_without: float = 0
    effect: float = 0
    risk_if_steady: float | None = None
    shap: float | None = None


@dataclass(frozen=True)
class _Edit:
    """An altered history of a drive. Its risk goes into the `field` of the `fact` that was altered."""

    fact: Fact
    field: str
    history: Timeline


def weigh_facts(card: Card, predictor: Predictor, disks: Timeline, rows: Ints) -> list[list[Fact]]:
    """Returns, for each of `rows`, the facts that the model reads, sorted by how much they raise its risk.

    `disks` must already have what the predictor hears of other drives.
    """
    firsts = disks.oldest_within(rows, predictor.memory_days)
    histories = [disks.take(np.arange(first, row + 1)) for first, row in zip(firsts, rows, strict=True)]
    edits = [
        [*_value_edits(card, predictor, each), *_link_edits(predictor, each), *_neighbour_edits(each)]
        for each in histories
    ]
    copies = stacked([*histories, *(edit.history for each in edits for edit in each)])
    risks = predictor.risk(copies, day_date(disks.day[rows].min()))[copies.starts + copies.lengths - 1].tolist()
    edited, weighed = iter(risks[len(rows) :]), []
    for history, each, risk in zip(histories, edits, risks, strict=False):
        for edit in each:
            setattr(edit.fact, edit.field, next(edited))
        facts = [edit.fact for edit in each if edit.field == "risk_without"]
        shares = predictor.contributions(history, np.array([len(history) - 1]))
        for fact in facts:
            fact.effect = risk - fact.risk_without
            fact.shap = float(shares[fact.input][0]) if shares else None
        weighed.append(sorted(facts, key=lambda fact: -(fact.effect if fact.shap is None else fact.shap)))
    return weighed


def _value_edits(card: Card, predictor: Predictor, history: Timeline) -> Iterator[_Edit]:
    last = np.array([len(history) - 1])
    start = int(history.oldest_within(last, _CHANGE_DAYS)[0])
    for name in (name for name in predictor.reads if name in history.values):
        column = history.values[name]
        known = np.flatnonzero(~np.isnan(column))
        if not len(known) or history.day[-1] - history.day[known[-1]] > FILL_DAYS:
            continue
        now, recent = float(column[known[-1]]), known[known >= min(start, known[-1])]
        text = counted(now, name) if name in ERROR_COUNTERS else f"{name_of(name)} {figure(now)}"
        if name != POWER_ON_HOURS and (change := now - float(column[recent[0]])):
            days = counted(history.day[-1] - history.day[recent[0]], "days")
            text += f", {'up' if change > 0 else 'down'} {figure(abs(change))} in {days}"
        changes = recent[np.diff(column[recent], prepend=np.nan) != 0] if name in ERROR_COUNTERS else []
        triples = [_triple(history, row, name, float(column[row])) for row in sorted({known[-1], *changes})[::-1]]
        if name.startswith(PEERS):  # computed from other drives, so no triple of this one states it
            triples = []
        median = card.quantile(name, 0.5, column) if name in card.profile else np.nan
        usual = 0 if name in ERROR_COUNTERS else median
        fact = Fact(input=name, text=text, triples=triples, instead=None if np.isnan(usual) else usual)
        # A drive of the usual age still grows older each day.
        stand_in = np.maximum(column + (usual - now), 0) if name == POWER_ON_HOURS else usual
        yield _Edit(fact, "risk_without", _with_value(history, name, stand_in))
        if name in ERROR_COUNTERS and (column[known] != now).any():
            yield _Edit(fact, "risk_if_steady", _with_value(history, name, now))


def _link_edits(predictor: Predictor, history: Timeline) -> Iterator[_Edit]:
    for name in (name for name in predictor.inputs.links if name in history.links):
        link = history.links[name]
        today = link.codes[link.rows == len(history) - 1]
        for code in today:
            node = link.names[code]
            if len(today) > 1:  # the drive keeps its other nodes
                keep, values, links = link.codes != code, history.values, dict(history.links)
            else:  # the whole link goes, with its past and with every path that runs through it
                keep = np.zeros(len(link.rows), bool)
                values = {path: column for path, column in history.values.items() if not path.startswith(f"{name}/")}
                links = {path: other for path, other in history.links.items() if not path.startswith(f"{name}/")}
            links[name] = Link(link.rows[keep], link.codes[keep], link.names)
            triple = _triple(history, len(history) - 1, name, node)
            fact = Fact(input=name, text=f"{name_of(name)} {label(node)}", triples=[triple])
            yield _Edit(fact, "risk_without", replace(history, values=values, links=links))


def _neighbour_edits(history: Timeline) -> Iterator[_Edit]:
    """Yields an edit for each link over which the drive heard of trouble lately."""
    last = len(history) - 1
    for name, heard in history.messages.items():
        if (recent := heard.table[heard.lines[last], -1, : len(SIGNALS)]).any():
            link = history.filled_link(name, FILL_DAYS)
            nodes = [link.names[code] for code in link.codes[link.rows == last]]
            text = neighbour_news(name, nodes, name in history.entity_links, *recent.round().astype(int))
            triples = [_triple(history, last, name, node) for node in nodes]
            silent = history.with_messages(name, Messages(np.zeros_like(heard.lines), heard.table))
            yield _Edit(Fact(input=NEIGHBOURS + name, text=text, triples=triples), "risk_without", silent)


def _triple(history: Timeline, row: int, path: str, end: float | str) -> Triple:
    return Triple(date=str(day_date(history.day[row])), path=path, object=end)


def _with_value(history: Timeline, name: str, value: float | Floats) -> Timeline:
    return replace(history, values=history.values | {name: np.full(len(history), value, np.float32)})


def stacked(histories: list[Timeline]) -> Timeline:
    """Joins histories into one timeline, each as a drive of its own. The first must have every value and link."""
    lengths = [len(history) for history in histories]
    offsets = np.cumsum([0, *lengths])
    values = {
        name: np.concatenate([each.values.get(name, np.full(len(each), np.nan, np.float32)) for each in histories])
        for name in histories[0].values
    }
    links = {}
    for name, link in histories[0].links.items():
        parts = [
            (each.links[name], offset) for each, offset in zip(histories, offsets, strict=False) if name in each.links
        ]
        rows = np.concatenate([part.rows + offset for part, offset in parts]).astype(np.int32)
        links[name] = Link(rows, np.concatenate([part.codes for part, _ in parts]), link.names)
    days = np.concatenate([history.day for history in histories])
    entity = np.repeat(np.arange(len(lengths)), lengths)
    messages = {
        name: Messages(np.concatenate([each.messages[name].lines for each in histories]), heard.table)
        for name, heard in histories[0].messages.items()
    }
    return Timeline(entity, days, np.zeros(len(days), bool), values, links, histories[0].traits, messages=messages)
