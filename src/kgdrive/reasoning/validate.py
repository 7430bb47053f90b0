"""Checking the graph against SHACL shapes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.files import PathLike, shipped
from kgdrive._common.options import DateLike, as_date
from kgdrive._common.progress import progress_bar
from kgdrive.mapping.literals import lexical
from kgdrive.mapping.tables import TripleTable
from kgdrive.reasoning import triples as t
from kgdrive.reasoning.shapes import Shapes, Violation
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.parts import read_table
from kgdrive.workspace.vocabulary import KG

# How much is checked when no first day is given. Other shapes may need pyshacl for every reading.
_READINGS, _READINGS_WITH_OWN_SHAPES = 500_000, 20_000


@dataclass(frozen=True)
class Problem:
    date: date | None  # None for what belongs to no one day, such as a drive's model
    serial_number: str | None
    severity: str  # violation, warning or info
    property: str
    value: str | None
    message: str
    node: str


@dataclass(frozen=True)
class Validation:
    first_day: date
    last_day: date
    days: int
    readings: int
    readings_in_workspace: int
    problems: list[Problem]
    simulated: bool

    @property
    def conforms(self) -> bool:
        """Whether nothing worse than a warning was found."""
        return all(problem.severity != "violation" for problem in self.problems)


def validate(
    *,
    since: DateLike | None = None,
    until: DateLike | None = None,
    shapes: Sequence[PathLike] = (),
    workspace: PathLike | None = None,
) -> Validation:
    """Check some days' readings and all that they link to. Without `since`, the last days up to `until`.

    `shapes` names Turtle files to use in place of the shipped one.
    """
    first, last, folder = as_date(since, "since"), as_date(until, "until") or date.max, Workspace(workspace)
    manifest = folder.manifest()
    require_readings(folder, manifest, first or date.min, last)
    checks = Shapes([Path(file) for file in shapes] or [shipped("ontology") / "shapes.ttl"])
    days = [day for day in sorted(manifest.days) if (first or date.min) <= day <= last]
    if first is None:
        most = _READINGS_WITH_OWN_SHAPES if shapes else _READINGS
        totals = accumulate(manifest.days[day].readings for day in reversed(days))
        days = days[-max(1, sum(total <= most for total in totals)) :]
    facts, problems = read_table(folder, manifest.facts), set[Problem]()
    with progress_bar("Validating", len(days)) as advance:
        for day in days:
            before = max((other for other in manifest.days if other < day), default=date.min)
            own = t.from_table(read_table(folder, manifest.days[day]))
            derived = map(t.from_table, manifest.derived.graph_tables(folder.read, day, day))
            parts = [own, *derived]
            parts.append(_relevant(facts, parts, before, day))
            problems.update(_problems(list(checks.breaches(parts)), t.merged(parts)))
            advance(1)
    return Validation(
        first_day=days[0],
        last_day=days[-1],
        days=len(days),
        readings=sum(manifest.days[day].readings for day in days),
        readings_in_workspace=sum(day.readings for day in manifest.days.values()),
        problems=sorted(problems, key=lambda p: (p.serial_number or "", p.date or date.min, p.node, repr(p))),
        simulated=manifest.simulated,
    )


def _relevant(facts: TripleTable, parts: list[t.Triples], before: date, day: date) -> t.Triples:
    """The facts about what `parts` mention or what became known after `before`, and all that those lead to."""
    if facts.since is None:
        return {}
    is_new = pc.and_(pc.greater(facts.since, pa.scalar(before)), pc.less_equal(facts.since, pa.scalar(day)))
    every, found = t.from_table(facts), t.from_table(facts.filter(is_new))
    while True:
        pairs = t.merged([*parts, found]).items()
        ends = [rows[side] for kind, rows in pairs for side in ("s" if kind.datatype else "so")]
        reached = t.where(every, "s", pa.chunked_array([part for end in ends for part in end.chunks]).unique())
        if t.size(reached) == t.size(found):
            return reached
        found = reached


def _problems(breaches: list[Violation], triples: t.Triples) -> Iterator[Problem]:
    def facts_of(nodes: set[str]) -> dict[str, list[tuple[str, str]]]:
        found: dict[str, list[tuple[str, str]]] = {node: [] for node in nodes}
        for kind, rows in t.where(triples, "s", t.nodes(*nodes)).items():
            for node, value in zip(rows["s"].to_pylist(), lexical(rows["o"].combine_chunks()).to_pylist(), strict=True):
                found[node].append((kind.predicate, value))
        return found

    about = facts_of({breach.node for breach in breaches})
    drives = facts_of({value for facts in about.values() for name, value in facts if name == KG + "drive"})
    for breach in breaches:
        own = dict(about[breach.node])
        drive = dict(drives.get(own.get(KG + "drive", ""), [])) or own
        day = None
        with suppress(KeyError, ValueError):
            day = date.fromisoformat(own[KG + "date"])
        problem = Problem(
            date=day,
            serial_number=drive.get(KG + "serialNumber"),
            severity=breach.severity,
            property=" ".join(name.replace(KG, "kg:") for name in breach.predicates),
            value=breach.value,
            message=breach.message,
            node=breach.node,
        )
        # A path such as kg:rawValue stands for many predicates. Name those that have the value.
        stated = [(n, value) for n, value in about[breach.node] if t.broader(n).intersection(breach.predicates)]
        holders = [name for name, value in stated if value == breach.value]
        yield from (replace(problem, property=name.replace(KG, "kg:")) for name in holders)
        if not holders:
            yield replace(problem, value=breach.value or ", ".join(sorted(value for _, value in stated)) or None)
