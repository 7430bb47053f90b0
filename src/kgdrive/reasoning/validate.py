"""The public `validate` function, which checks the graph against SHACL shapes one day at a time.

It gathers each day's triples, has `shapes` check them, and reports each violation with its drive and day.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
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
from kgdrive.reasoning.shapes import Shapes, Violation
from kgdrive.reasoning.triples import Triples, broader
from kgdrive.workspace.day_files import group_days, read_triples
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.parts import read_table
from kgdrive.workspace.vocabulary import KG

# How many readings are checked when no first day is given. A user's shapes may need slow pyshacl for every reading.
_READINGS, _READINGS_WITH_OWN_SHAPES = 500_000, 20_000


@dataclass(frozen=True)
class Problem:
    """One place at which the graph does not fit a shape.

    Attributes:
        date: The node's day, or None for a node that belongs to no one day, such as a drive.
        serial_number: The drive that the node is or belongs to, if any.
        severity: "violation", "warning" or "info".
        property: The predicate at fault, such as "kg:smart194". If there are several, spaces separate them.
        value: The value at fault, or None if a value is missing.
        message: The shape's message.
        node: The IRI of the node at fault.
    """

    date: date | None
    serial_number: str | None
    severity: str
    property: str
    value: str | None
    message: str
    node: str


@dataclass(frozen=True)
class Validation:
    """What `validate` checked, and what it found.

    Attributes:
        first_day: The first day that was checked.
        last_day: The last day that was checked.
        days: How many days were checked.
        readings: How many readings those days have.
        readings_in_workspace: How many readings all days have, checked or not.
        problems: The problems, sorted by serial number and day.
        simulated: Whether the workspace holds simulated drives.
    """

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
    """Checks some days' readings, and all that they link to, against SHACL shapes.

    Args:
        since: The first day to check. By default, as many of the last days are checked as fit in 500,000 readings,
            or in 20,000 with `shapes`, and at least one.
        until: The last day to check. By default, the newest.
        shapes: Turtle files of shapes, to use in place of the shipped ones.
        workspace: The workspace's folder. By default, $KGDRIVE_WORKSPACE or else ./kgdrive-data.

    Returns:
        The problems found, and which days were checked.
    """
    first, last = as_date(since, "since"), as_date(until, "until") or date.max
    folder = Workspace(workspace)
    manifest = folder.manifest()
    require_readings(folder, manifest, first or date.min, last)
    checks = Shapes([Path(file) for file in shapes] or [shipped("ontology") / "shapes.ttl"])
    days = [day for day in sorted(manifest.days) if (first or date.min) <= day <= last]
    if first is None:
        most = _READINGS_WITH_OWN_SHAPES if shapes else _READINGS
        totals = accumulate(manifest.days[day].readings for day in reversed(days))
        days = days[-max(1, sum(total <= most for total in totals)) :]
    facts = read_table(folder, manifest.facts)
    problems: set[Problem] = set()
    with progress_bar("Validating", len(days)) as advance:
        previous = max((other for other in manifest.days if other < days[0]), default=date.min)
        # A user's own shapes may count across readings, so those see one day at a time.
        for group in [[day] for day in days] if shapes else group_days({d: manifest.days[d].readings for d in days}):
            day = group[-1]
            tables = list(read_triples(folder.read, [(each, manifest.days[each].triples_file) for each in group]))
            tables += manifest.derived.graph_tables(folder.read, group[0], day)
            triples = Triples.merged(map(Triples.from_table, tables))
            triples = Triples.merged([triples, _relevant_facts(facts, triples, previous, day)])
            problems.update(_problems(checks.violations(triples), triples))
            previous = day
            advance(len(group))
    return Validation(
        first_day=days[0],
        last_day=days[-1],
        days=len(days),
        readings=sum(manifest.days[day].readings for day in days),
        readings_in_workspace=sum(day.readings for day in manifest.days.values()),
        problems=sorted(problems, key=lambda p: (p.serial_number or "", p.date or date.min, p.node, repr(p))),
        simulated=manifest.simulated,
    )


def _relevant_facts(facts: TripleTable, triples: Triples, previous: date, day: date) -> Triples:
    """Returns the undated facts to check together with a day's `triples`.

    They are the facts about the nodes that those mention, the facts that became known after the `previous` day, and
    the facts about all that these link to.
    """
    if facts.since is None:
        return Triples()
    is_new = pc.and_(pc.greater(facts.since, pa.scalar(previous)), pc.less_equal(facts.since, pa.scalar(day)))
    all_facts = Triples.from_table(facts)
    found = Triples.from_table(facts.filter(is_new))
    while True:
        known = Triples.merged([triples, found])
        reached = all_facts.where("s", pa.chunked_array(known.subjects().chunks + known.linked_nodes().chunks).unique())
        if reached.size == found.size:
            return reached
        found = reached


def _problems(violations: list[Violation], triples: Triples) -> Iterator[Problem]:
    """Turns violations into problems, by looking up each node's drive and day, and the predicate at fault."""
    about = _describe(triples, [violation.node for violation in violations])
    drives = _describe(triples, [value for pairs in about.values() for name, value in pairs if name == KG + "drive"])
    for violation in violations:
        node = dict(about[violation.node])
        drive = dict(drives.get(node.get(KG + "drive", ""), [])) or node
        day = None
        with suppress(KeyError, ValueError):
            day = date.fromisoformat(node[KG + "date"])
        # A path such as kg:rawValue stands for many predicates. Name those that have the offending value, if any do.
        on_path = [(name, value) for name, value in about[violation.node] if broader(name) & {*violation.predicates}]
        at_fault = [name for name, value in on_path if value == violation.value]
        shown = violation.value
        if not at_fault:
            at_fault = [" ".join(violation.predicates)]
            shown = violation.value or ", ".join(sorted(value for _, value in on_path)) or None
        for name in at_fault:
            yield Problem(
                date=day,
                serial_number=drive.get(KG + "serialNumber"),
                severity=violation.severity,
                property=name.replace(KG, "kg:"),
                value=shown,
                message=violation.message,
                node=violation.node,
            )


def _describe(triples: Triples, nodes: list[str]) -> dict[str, list[tuple[str, str]]]:
    """Returns each node's predicates and objects, as pairs of text."""
    pairs: dict[str, list[tuple[str, str]]] = {node: [] for node in nodes}
    for kind, rows in triples.where("s", nodes).items():
        for node, value in zip(rows["s"].to_pylist(), lexical(rows["o"].combine_chunks()).to_pylist(), strict=True):
            pairs[node].append((kind.predicate, value))
    return pairs
