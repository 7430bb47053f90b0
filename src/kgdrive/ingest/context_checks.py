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
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.mapping.literals import NUMERIC, lexical
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable
from kgdrive.mapping.term_rules import Template
from kgdrive.workspace.context_leaks import ABOUT, ALWAYS, prefixed
from kgdrive.workspace.parts import read_day
from kgdrive.workspace.selection import triples_with
from kgdrive.workspace.vocabulary import KG

log = logging.getLogger(__name__)

_RESERVED_PREDICATES = [KG + name for name in ("status", "serialNumber", "model")]
_RESERVED_NODES = pa.array([KG + name for name in ("status", "Good", "Failed", "Reading")])


def refuse_overwriting(table: TripleTable, mapping: DriveMapping, place: str) -> None:
    """Refuses triples that only drive files may state, and triples about a reading that are dated after it."""
    nodes = pa.concat_arrays([table.subjects, *_linked(table)])
    reserved = [kind.predicate for kind, _ in table.objects if kind.predicate in _RESERVED_PREDICATES]
    reserved += nodes.filter(pc.is_in(nodes, _RESERVED_NODES)).to_pylist()
    if reserved:
        raise KgdriveError(f"{place} uses {prefixed(reserved[0])}, which only drive files may state. Remove that line.")
    for prefix, predicates in _dated_subjects(mapping):
        rows = table.filter(pc.starts_with(table.subjects, prefix))
        for kind, cells in rows.objects:
            if kind.predicate in predicates and cells.null_count < len(cells):
                raise KgdriveError(
                    f"{place} gives readings {prefixed(kind.predicate)}, which the workspace's mapping gives them. "
                    "Use a predicate of your own. To correct a reading, add its row with `kgdrive build-kg FILE`."
                )
        subject_days = pc.struct_field(pc.extract_regex(rows.subjects, r".*(?P<day>\d{4}-\d\d-\d\d)"), "day")
        row_days = lexical(rows.since)
        if (row := pc.index(pc.less(subject_days, row_days), True).as_py()) >= 0:
            raise KgdriveError(
                f"{place}: a row dated {row_days[row]} describes <{rows.subjects[row]}>, which is earlier. "
                "A model would learn from the future. Describe the drive instead."
            )


def refuse_returning_values(table: TripleTable, place: str) -> None:
    """Refuses a property that changes and later returns to an earlier value.

    A graph holds each triple once, with its first day, so `40, 45, 40` on one subject would read as `40, 45, 45`.
    """
    columns = ["subject", "predicate", "object", "day"]
    pieces = [
        pa.table([table.subjects, pa.repeat(kind.predicate, len(table)), lexical(flat(cells)), table.since], columns)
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
            f"{place}: on {last_day} the {prefixed(predicate)} of <{subject}> is back at its value of "
            f"{first_day}, which one triple cannot say. Make each row a dated observation, as the shipped "
            "mappings `climate` and `firmware-history` do."
        )


def refuse_undated_series(table: TripleTable, place: str) -> None:
    """Refuses several undated numbers for one thing. They are probably a time series whose dates were not found."""
    undated = table.filter(pc.equal(table.since, ALWAYS))
    things = undated.subjects
    for observations, observed in triples_with(undated, ABOUT):
        things = pc.coalesce(lexical(observed).take(pc.index_in(undated.subjects, observations)), things)
    for kind, cells in undated.objects:
        if kind.datatype in NUMERIC:
            counts = pa.table({"thing": things, "n": cells}).group_by("thing").aggregate([("n", "count_distinct")])
            if len(several := counts.filter(pc.greater(counts["n_count_distinct"], 1))):
                raise KgdriveError(
                    f"{place} gives <{several['thing'][0]}> several values of {prefixed(kind.predicate)}, and no "
                    "dates. Add a `date` column to its table, or keep one row for each."
                )


def warn_of_unlinked_nodes(table: TripleTable, name: str, facts: TripleTable, stored: StoredDays) -> None:
    """Warns of described nodes that no reading leads to, such as a room that the drive files spell differently."""
    workspace, manifest = stored.workspace, stored.manifest
    observations = triples_with(table, ABOUT)
    other_subjects = _without(table.subjects, [subjects for subjects, _ in observations])
    described = pa.concat_arrays([other_subjects, *(lexical(things) for _, things in observations)]).unique()
    tables = [facts, *(workspace.table(context.triples_file) for context in manifest.contexts.values())]
    unlinked = _without(described, [facts.subjects, *(nodes for part in tables for nodes in _linked(part))])
    for prefix, _ in _dated_subjects(stored.mapping):
        unlinked = _without(unlinked, [other_subjects.filter(pc.starts_with(other_subjects, prefix))])
    if len(unlinked):  # a reading can link straight to a node that no fact mentions
        last = max(manifest.days)
        unlinked = _without(unlinked, _linked(read_day(workspace, manifest.days[last], last)))
    if len(unlinked):
        log.warning(
            "No reading leads to %d of the %d things that %r describes, such as <%s>, so no model will see them. "
            "Spell names as the drive files do, and link a dated observation with sosa:hasFeatureOfInterest.",
            *(len(unlinked), len(described), name, pc.min(unlinked)),
        )


def _linked(table: TripleTable) -> list[pa.Array]:
    """Returns the nodes that a table's subjects link to, apart from the things that observations are about."""
    return [flat(cells).drop_null() for kind, cells in table.objects if not kind.datatype and kind.predicate != ABOUT]


def _without(nodes: pa.Array, others: Sequence[pa.Array]) -> pa.Array:
    return nodes.filter(pc.invert(pc.is_in(nodes, pa.concat_arrays([nodes[:0], *others]))))


def _dated_subjects(mapping: DriveMapping) -> Iterator[tuple[str, set[str | None]]]:
    """Yields the IRI prefix and the predicates of each kind of node that belongs to one day, such as a reading."""
    for rule in filter(is_dated, mapping.rules.maps.values()):
        names = [line.predicate.value for line in rule.statements]
        for subject in rule.subjects:
            if isinstance(subject.value, Template) and isinstance(prefix := subject.value.parts[0], str):
                yield prefix, {name.constant for name in names if isinstance(name, Template)}
