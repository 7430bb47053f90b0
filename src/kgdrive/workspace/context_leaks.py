"""Finds undated context that gives away which drives fail.

A list of drives is often made afterwards, for example of those that are still in stock or that were sent back. Without
dates it holds on every day, so a model would learn from the future. That shows only once the failures are known, which
may be after the list was added. So `build-kg` checks, and every training checks again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.failures import failure_days
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.selection import triples_with
from kgdrive.workspace.vocabulary import KG, PREFIXES

ALWAYS = date(1970, 1, 1)  # This is the `since` of an undated row, because no reading is earlier.
ABOUT = PREFIXES["sosa"] + "hasFeatureOfInterest"  # links an observation to the thing that was observed

_FEWEST_FAILURES, _MANY_FAILURES = 3, 10
_CHANCE = 1e-3  # A match between a list and the failures that is less likely than this is not put down to luck.


@dataclass(frozen=True)
class Leak:
    """A predicate of a stored context that tells which drives "failed" or "survived", as `outcome` says."""

    context: str
    predicate: str
    outcome: str

    @property
    def problem(self) -> str:
        return (
            f"The context {self.context!r} has rows without dates, which hold on every day, and "
            f"{prefixed(self.predicate)} gives away which drives {self.outcome}. That is a leak."
        )

    def __str__(self) -> str:
        return (
            f"{self.problem} Run `kgdrive remove --context {self.context}`. To keep the table, add it again with a "
            "`date` column: the day on which each row became known."
        )


def refuse_leaks(workspace: Workspace, manifest: Manifest) -> None:
    """Raises an error if a model that was trained on the workspace would learn from such a list."""
    for leak in stored_leaks(workspace, manifest):
        raise KgdriveError(str(leak))


def stored_leaks(workspace: Workspace, manifest: Manifest) -> Iterator[Leak]:
    """Yields the leaks in the manifest's contexts, as judged by all the failures that are known."""
    failed = pa.array(list(failure_days(manifest)), pa.string())
    if not manifest.contexts or not manifest.facts or len(failed) < _FEWEST_FAILURES:
        return
    facts = workspace.table(manifest.facts.own_file or manifest.facts.triples_file)
    for nodes, serials in triples_with(facts, KG + "serialNumber")[:1]:
        drives = pa.table({"drive": nodes, "failed": pc.is_in(serials.cast(pa.string()), failed)})
        for name, entry in manifest.contexts.items():
            for predicate, listed in _said_of_drives(workspace.table(entry.triples_file), drives):
                if outcome := _outcome_given_away(listed, drives):
                    yield Leak(name, predicate, outcome)


def _said_of_drives(context: TripleTable, drives: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    """Yields each predicate of the undated triples, with the drives that it describes and its value for each.

    It may describe the drive, an observation of it, or a node that the drive links to, such as its ticket. It may also
    link some node, such as a list, to the drive.
    """
    undated = context.filter(pc.equal(context.since, ALWAYS))
    columns = [
        (kind, pa.table({"node": undated.subjects, "value": flat(cells).cast(pa.string())}).drop_null())
        for kind, cells in undated.objects
    ]
    stands_for = [drives.append_column("node", drives["drive"])]
    for kind, triples in columns:
        if not kind.datatype:
            forward, backward = (triples.rename_columns(ends) for ends in (["drive", "node"], ["node", "drive"]))
            stands_for += [links.join(drives, "drive", join_type="inner") for links in (forward, backward)]
            yield kind.predicate, stands_for[-1].rename_columns({"node": "value"})
    nodes = pa.concat_tables(table.select(["drive", "failed", "node"]) for table in stands_for)
    for kind, triples in columns:
        yield kind.predicate, triples.join(nodes, "node", join_type="inner")


def _outcome_given_away(listed: pa.Table, drives: pa.Table) -> str | None:
    """Returns "failed" or "survived" if being listed, or having one of the values, tells that of a drive."""
    if not len(listed) or not (failures := pc.sum(drives["failed"]).as_py()):
        return None
    from scipy.stats import hypergeom  # slow to import, and most workspaces have no undated list

    members = listed.group_by(["drive", "failed"]).aggregate([])
    listed_failures = pc.sum(members["failed"]).as_py()
    # Where ten failures are expected, the chance of finding none is 1 in 20,000.
    if not listed_failures and hypergeom.pmf(0, len(drives), failures, len(members)) < _CHANCE / 20:
        return "survived"
    groups = listed.group_by(["drive", "failed", "value"]).aggregate([]).group_by("value")
    counts = groups.aggregate([("failed", "sum"), ("failed", "count")])
    candidates = [*zip(counts["failed_sum"].to_pylist(), counts["failed_count"].to_pylist(), strict=True)]
    enough = max(_FEWEST_FAILURES, min(_MANY_FAILURES, failures / 2))
    for failed, size in [*candidates, (listed_failures, len(members))]:
        if failed >= max(enough, 0.9 * size) and hypergeom.sf(failed - 1, len(drives), failures, size) < _CHANCE:
            return "failed"
    return None


def prefixed(iri: str) -> str:
    """Returns an IRI as a prefixed name, such as kg:status, if it has a known prefix."""
    return next((f"{name}:{iri.removeprefix(at)}" for name, at in PREFIXES.items() if iri.startswith(at)), f"<{iri}>")
