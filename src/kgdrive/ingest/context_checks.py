"""What context may not say: a status, a reading's own values, or anything that would reach an earlier day."""

import logging
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError
from kgdrive.ingest.drive_mapping import DriveMapping, is_dated
from kgdrive.ingest.side_table import ALWAYS
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import stating
from kgdrive.mapping.literals import NUMERIC, lexical
from kgdrive.mapping.rules import RDF_TYPE, Template
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.vocabulary import KG, PREFIXES

log = logging.getLogger(__name__)

_ABOUT = PREFIXES["sosa"] + "hasFeatureOfInterest"
_OWN_PREDICATES = [KG + name for name in ("status", "serialNumber", "model")]
_OWN_TERMS = pa.array([KG + name for name in ("status", "Good", "Failed", "Reading")])
_ENOUGH_FAILURES = 10


def refuse_overwriting(table: TripleTable, mapping: DriveMapping, place: str) -> None:
    terms = pa.concat_arrays([table.subjects, *_linked(table)])
    own = [kind.predicate for kind, _ in table.objects if kind.predicate in _OWN_PREDICATES]
    if own := own + terms.filter(pc.is_in(terms, _OWN_TERMS)).to_pylist()[:1]:
        raise KgdriveError(f"{place} uses {_short(own[0])}, which only drive files may state. Remove that line.")
    for start, predicates in _dated_subjects(mapping):
        rows = table.filter(pc.starts_with(table.subjects, start))
        for kind, cells in rows.objects:
            if kind.predicate in predicates and cells.null_count < len(cells):
                raise KgdriveError(
                    f"{place} gives readings {_short(kind.predicate)}, which the workspace's mapping gives them. "
                    "Use a predicate of your own. To correct a reading, add its row with `kgdrive build-kg FILE`."
                )
        own_day = pc.struct_field(pc.extract_regex(rows.subjects, r".*(?P<day>\d{4}-\d\d-\d\d)"), "day")
        if (row := pc.index(pc.less(own_day, lexical(rows.since)), True).as_py()) >= 0:
            raise KgdriveError(
                f"{place}: a row dated {_day(rows, row)} describes <{rows.subjects[row]}>, which is earlier. "
                "A model would learn from the future. Describe the drive instead."
            )


def refuse_returning_values(tables: Sequence[TripleTable], place: str) -> None:
    """A graph holds a triple once, so `40, 45, 40` on one subject would read as `40, 45, 45`."""
    pieces = [
        pa.table([table.subjects, pa.repeat(kind.predicate, len(table)), lexical(flat(cells)), table.since], [*"spod"])
        for table in tables
        for kind, cells in table.objects
        if kind.predicate != RDF_TYPE
    ]
    if not pieces:
        return
    triples = pa.concat_tables(pieces).drop_null().group_by([*"spo"]).aggregate([("d", "min"), ("d", "max")])
    spells = triples.group_by(["s", "p", "d_min"]).aggregate([("d_max", "max")])
    spells = spells.sort_by([(name, "ascending") for name in ("s", "p", "d_min")])
    one, later = spells.slice(0, max(len(spells) - 1, 0)), spells.slice(1)
    same = pc.and_(pc.equal(one["s"], later["s"]), pc.equal(one["p"], later["p"]))
    if found := one.filter(pc.and_(same, pc.greater_equal(one["d_max_max"], later["d_min"]))).slice(0, 1).to_pylist():
        first = found[0]
        raise KgdriveError(
            f"{place}: on {first['d_max_max']} the {_short(first['p'])} of <{first['s']}> is back at its value of "
            f"{first['d_min']}, which one triple cannot say. Make each row a dated observation, as the shipped "
            "mappings `climate` and `firmware-history` do."
        )


def refuse_undated_series(table: TripleTable, place: str) -> None:
    """Several numbers for one thing are most likely from several days, which a column tells in some unknown way."""
    undated = table.filter(pc.equal(table.since, ALWAYS))
    things = undated.subjects
    for observations, observed in stating(undated, _ABOUT):
        things = pc.coalesce(lexical(observed).take(pc.index_in(undated.subjects, observations)), things)
    for kind, cells in undated.objects:
        if kind.datatype in NUMERIC:
            counts = pa.table({"thing": things, "n": cells}).group_by("thing").aggregate([("n", "count_distinct")])
            if len(several := counts.filter(pc.greater(counts["n_count_distinct"], 1))):
                raise KgdriveError(
                    f"{place} gives <{several['thing'][0]}> several values of {_short(kind.predicate)}, and no dates. "
                    "Add a `date` column to its table, or keep one row for each."
                )


def refuse_hindsight(table: TripleTable, own: TripleTable, manifest: Manifest, place: str) -> None:
    """An undated list of drives is often made afterwards: of those still in stock, or of those sent back."""
    serials = pa.array([serial for day in manifest.days.values() for serial in day.failed], pa.string())
    if len(serials) < _ENOUGH_FAILURES or not (found := stating(own, KG + "serialNumber")):
        return
    drives = pa.table({"drive": found[0][0], "failed": pc.is_in(lexical(found[0][1]), serials)})
    failures, undated = pc.sum(drives["failed"]).as_py(), table.filter(pc.equal(table.since, ALWAYS))
    rate = failures / len(drives)
    for kind, cells in undated.objects:
        listed = pa.table({"drive": undated.subjects, "value": flat(cells)}).join(drives, "drive").drop_null()
        groups = listed.group_by("value").aggregate([("failed", "sum"), ("failed", "count")])
        counts = list(zip(groups["failed_sum"].to_pylist(), groups["failed_count"].to_pylist(), strict=True))
        listed_failures = sum(failed for failed, _ in counts)
        # Of ten expected failures, none turns up by chance once in 20,000 times.
        only_survivors = len(listed) * rate >= _ENOUGH_FAILURES and not listed_failures
        marks_failures = rate < 0.5 and any(
            failed >= max(failures / 2, 0.9 * size) for failed, size in [*counts, (listed_failures, len(listed))]
        )
        if only_survivors or marks_failures:
            raise KgdriveError(
                f"{place}: its table has no dates, so it would hold on every day, and {_short(kind.predicate)} gives "
                f"away which drives {'survived' if only_survivors else 'failed'}. "
                "Add a `date` column with the day on which each row became known."
            )


def warn_of_strangers(table: TripleTable, name: str, own: TripleTable, stored: StoredDays) -> None:
    """A room that the drive files spell another way is no error, but no reading would reach it."""
    workspace, manifest, about = stored.workspace, stored.manifest, stating(table, _ABOUT)
    plain = _without(table.subjects, [subjects for subjects, _ in about])
    described = pa.concat_arrays([plain, *(lexical(things) for _, things in about)]).unique()
    contexts = [workspace.table(context.triples_file) for context in manifest.contexts.values()]
    strangers = _without(described, [own.subjects, *(nodes for part in [own, *contexts] for nodes in _linked(part))])
    for start, _ in _dated_subjects(stored.mapping):
        strangers = _without(strangers, [plain.filter(pc.starts_with(plain, start))])
    if len(strangers):  # readings can link to a node that has no facts
        strangers = _without(strangers, _linked(workspace.table(manifest.days[max(manifest.days)].triples_file)))
    if len(strangers):
        log.warning(
            "No reading leads to %d of the %d things that %r describes, such as <%s>, so no model will see them. "
            "Spell names as the drive files do, and link a dated observation with sosa:hasFeatureOfInterest.",
            *(len(strangers), len(described), name, pc.min(strangers)),
        )


def _linked(table: TripleTable) -> list[pa.Array]:
    """The nodes that a table's subjects lead to."""
    return [flat(cells).drop_null() for kind, cells in table.objects if not kind.datatype and kind.predicate != _ABOUT]


def _without(nodes: pa.Array, others: Sequence[pa.Array]) -> pa.Array:
    return nodes.filter(pc.invert(pc.is_in(nodes, pa.concat_arrays([nodes[:0], *others]))))


def _dated_subjects(mapping: DriveMapping) -> Iterator[tuple[str, set[str | None]]]:
    """For each kind of node that belongs to one day, such as a reading: how its IRIs begin, and its predicates."""
    for rule in filter(is_dated, mapping.rules.maps.values()):
        names = [line.predicate.value for line in rule.statements]
        for subject in rule.subjects:
            if isinstance(subject.value, Template) and isinstance(start := subject.value.parts[0], str):
                yield start, {name.constant for name in names if isinstance(name, Template)}


def _day(table: TripleTable, row: int) -> str:
    return str(table.since[row]) if table.since is not None else ""


def _short(iri: str) -> str:
    return next((f"{name}:{iri.removeprefix(at)}" for name, at in PREFIXES.items() if iri.startswith(at)), f"<{iri}>")
