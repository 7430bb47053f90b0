"""Checks the triples of a context (a mapped side table) before `context.py` stores them.

A context must not overwrite what the drive files state, and must not let a model learn from the future. In these
functions, `place` names the context's mapping for the error message.
"""

import logging
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError
from kgdrive.ingest.drive_mapping import DriveMapping, is_dated
from kgdrive.ingest.side_table import ALWAYS
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.mapping.literals import NUMERIC, lexical
from kgdrive.mapping.rules import RDF_TYPE, Template
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.selection import triples_with
from kgdrive.workspace.vocabulary import KG, PREFIXES

log = logging.getLogger(__name__)

_ABOUT = PREFIXES["sosa"] + "hasFeatureOfInterest"  # links an observation to the thing that was observed
_RESERVED_PREDICATES = [KG + name for name in ("status", "serialNumber", "model")]
_RESERVED_NODES = pa.array([KG + name for name in ("status", "Good", "Failed", "Reading")])
_ENOUGH_FAILURES = 10  # with fewer, a list of drives could match the failures by chance


def refuse_overwriting(table: TripleTable, mapping: DriveMapping, place: str) -> None:
    """Refuses triples that only drive files may state, and triples about a reading that are dated after it."""
    nodes = pa.concat_arrays([table.subjects, *_linked(table)])
    reserved = [kind.predicate for kind, _ in table.objects if kind.predicate in _RESERVED_PREDICATES]
    reserved += nodes.filter(pc.is_in(nodes, _RESERVED_NODES)).to_pylist()
    if reserved:
        raise KgdriveError(f"{place} uses {_short(reserved[0])}, which only drive files may state. Remove that line.")
    for prefix, predicates in _dated_subjects(mapping):
        rows = table.filter(pc.starts_with(table.subjects, prefix))
        for kind, cells in rows.objects:
            if kind.predicate in predicates and cells.null_count < len(cells):
                raise KgdriveError(
                    f"{place} gives readings {_short(kind.predicate)}, which the workspace's mapping gives them. "
                    "Use a predicate of your own. To correct a reading, add its row with `kgdrive build-kg FILE`."
                )
        subject_days = pc.struct_field(pc.extract_regex(rows.subjects, r".*(?P<day>\d{4}-\d\d-\d\d)"), "day")
        row_days = lexical(rows.since)
        if (row := pc.index(pc.less(subject_days, row_days), True).as_py()) >= 0:
            raise KgdriveError(
                f"{place}: a row dated {row_days[row]} describes <{rows.subjects[row]}>, which is earlier. "
                "A model would learn from the future. Describe the drive instead."
            )


def refuse_returning_values(tables: Sequence[TripleTable], place: str) -> None:
    """Refuses a property that changes and later returns to an earlier value.

    A graph holds each triple once, with its first day, so `40, 45, 40` on one subject would read as `40, 45, 45`.
    """
    columns = ["subject", "predicate", "object", "day"]
    pieces = [
        pa.table([table.subjects, pa.repeat(kind.predicate, len(table)), lexical(flat(cells)), table.since], columns)
        for table in tables
        for kind, cells in table.objects
        if kind.predicate != RDF_TYPE
    ]
    if not pieces:
        return
    triples = pa.concat_tables(pieces).drop_null().group_by(columns[:3]).aggregate([("day", "min"), ("day", "max")])
    # Values that first appear on the same day form one period. It must end before the property's next period begins.
    keys = ["subject", "predicate", "day_min"]
    periods = triples.group_by(keys).aggregate([("day_max", "max")]).sort_by([(key, "ascending") for key in keys])
    earlier, later = periods[:-1], periods[1:]
    same = pc.and_(pc.equal(earlier["subject"], later["subject"]), pc.equal(earlier["predicate"], later["predicate"]))
    if len(overlaps := earlier.filter(pc.and_(same, pc.greater_equal(earlier["day_max_max"], later["day_min"])))):
        subject, predicate, first_day, last_day = (overlaps[name][0].as_py() for name in [*keys, "day_max_max"])
        raise KgdriveError(
            f"{place}: on {last_day} the {_short(predicate)} of <{subject}> is back at its value of "
            f"{first_day}, which one triple cannot say. Make each row a dated observation, as the shipped "
            "mappings `climate` and `firmware-history` do."
        )


def refuse_undated_series(table: TripleTable, place: str) -> None:
    """Refuses several undated numbers for one thing. They are probably a time series whose dates were not found."""
    undated = table.filter(pc.equal(table.since, ALWAYS))
    things = undated.subjects
    for observations, observed in triples_with(undated, _ABOUT):
        things = pc.coalesce(lexical(observed).take(pc.index_in(undated.subjects, observations)), things)
    for kind, cells in undated.objects:
        if kind.datatype in NUMERIC:
            counts = pa.table({"thing": things, "n": cells}).group_by("thing").aggregate([("n", "count_distinct")])
            if len(several := counts.filter(pc.greater(counts["n_count_distinct"], 1))):
                raise KgdriveError(
                    f"{place} gives <{several['thing'][0]}> several values of {_short(kind.predicate)}, and no dates. "
                    "Add a `date` column to its table, or keep one row for each."
                )


def refuse_hindsight(table: TripleTable, facts: TripleTable, manifest: Manifest, place: str) -> None:
    """Refuses undated triples that give away which drives failed.

    A list of drives is often made afterwards, for example of those that are still in stock or that were sent back.
    """
    failed_serials = pa.array([serial for day in manifest.days.values() for serial in day.failed], pa.string())
    if len(failed_serials) < _ENOUGH_FAILURES or not (found := triples_with(facts, KG + "serialNumber")):
        return
    nodes, serials = found[0]
    drives = pa.table({"drive": nodes, "failed": pc.is_in(lexical(serials), failed_serials)})
    failures = pc.sum(drives["failed"]).as_py()
    rate = failures / len(drives)
    undated = table.filter(pc.equal(table.since, ALWAYS))
    for kind, cells in undated.objects:
        listed = pa.table({"drive": undated.subjects, "value": flat(cells)}).join(drives, "drive").drop_null()
        groups = listed.group_by("value").aggregate([("failed", "sum"), ("failed", "count")])
        counts = list(zip(groups["failed_sum"].to_pylist(), groups["failed_count"].to_pylist(), strict=True))
        listed_failures = sum(failed for failed, _ in counts)
        # Where ten failures are expected, the chance of finding none is 1 in 20,000.
        only_survivors = len(listed) * rate >= _ENOUGH_FAILURES and not listed_failures
        # One value, or the whole list, covers half of all failures, and nine in ten of its drives failed.
        marks_failures = rate < 0.5 and any(
            failed >= max(failures / 2, 0.9 * size) for failed, size in [*counts, (listed_failures, len(listed))]
        )
        if only_survivors or marks_failures:
            raise KgdriveError(
                f"{place}: its table has no dates, so it would hold on every day, and {_short(kind.predicate)} gives "
                f"away which drives {'survived' if only_survivors else 'failed'}. "
                "Add a `date` column with the day on which each row became known."
            )


def warn_of_unlinked_nodes(table: TripleTable, name: str, facts: TripleTable, stored: StoredDays) -> None:
    """Warns of described nodes that no reading leads to, such as a room that the drive files spell differently."""
    workspace, manifest = stored.workspace, stored.manifest
    observations = triples_with(table, _ABOUT)
    other_subjects = _without(table.subjects, [subjects for subjects, _ in observations])
    described = pa.concat_arrays([other_subjects, *(lexical(things) for _, things in observations)]).unique()
    tables = [facts, *(workspace.table(context.triples_file) for context in manifest.contexts.values())]
    unlinked = _without(described, [facts.subjects, *(nodes for part in tables for nodes in _linked(part))])
    for prefix, _ in _dated_subjects(stored.mapping):
        unlinked = _without(unlinked, [other_subjects.filter(pc.starts_with(other_subjects, prefix))])
    if len(unlinked):  # a reading can link straight to a node that no fact mentions
        unlinked = _without(unlinked, _linked(workspace.table(manifest.days[max(manifest.days)].triples_file)))
    if len(unlinked):
        log.warning(
            "No reading leads to %d of the %d things that %r describes, such as <%s>, so no model will see them. "
            "Spell names as the drive files do, and link a dated observation with sosa:hasFeatureOfInterest.",
            *(len(unlinked), len(described), name, pc.min(unlinked)),
        )


def _linked(table: TripleTable) -> list[pa.Array]:
    """Returns the nodes that a table's subjects link to, apart from the things that observations are about."""
    return [flat(cells).drop_null() for kind, cells in table.objects if not kind.datatype and kind.predicate != _ABOUT]


def _without(nodes: pa.Array, others: Sequence[pa.Array]) -> pa.Array:
    return nodes.filter(pc.invert(pc.is_in(nodes, pa.concat_arrays([nodes[:0], *others]))))


def _dated_subjects(mapping: DriveMapping) -> Iterator[tuple[str, set[str | None]]]:
    """Yields the IRI prefix and the predicates of each kind of node that belongs to one day, such as a reading."""
    for rule in filter(is_dated, mapping.rules.maps.values()):
        names = [line.predicate.value for line in rule.statements]
        for subject in rule.subjects:
            if isinstance(subject.value, Template) and isinstance(prefix := subject.value.parts[0], str):
                yield prefix, {name.constant for name in names if isinstance(name, Template)}


def _short(iri: str) -> str:
    """Returns an IRI as a prefixed name, such as kg:status, if it has a known prefix."""
    return next((f"{name}:{iri.removeprefix(at)}" for name, at in PREFIXES.items() if iri.startswith(at)), f"<{iri}>")
