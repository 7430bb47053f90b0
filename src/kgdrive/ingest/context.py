"""`build-kg --context`: adds side tables, such as the humidity of each room on each day, to the graph.

A context is a mapping with the tables that it reads. `read_contexts` maps and checks it before any drive file is
read. `add_contexts` stores it afterwards, when it can also be checked against the drives. A context that is stored
already is updated: see `context_merge.py`.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, shipped
from kgdrive.ingest import context_checks as checks
from kgdrive.ingest.context_merge import by_day, merged, still_stated
from kgdrive.ingest.drive_mapping import require_storable
from kgdrive.ingest.side_table import map_side_tables, without_absent_columns
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import facts_from_readings, store_facts
from kgdrive.mapping.document import read_mapping_text
from kgdrive.mapping.inputs import Inputs
from kgdrive.mapping.parse import parse_mapping
from kgdrive.mapping.passwords import refuse_passwords
from kgdrive.mapping.rules import MappingRules
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.context_leaks import ALWAYS, stored_leaks
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import ContextEntry, Manifest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ContextReport:
    """What a context holds after a build.

    Attributes:
        name: The context's name, which is its mapping's file name without the suffix.
        changed: Whether its triples are new or differ from those that were stored.
        triples: The number of its triples.
        first_day: The first day in its tables, or None if they have no dates.
        last_day: The last day in its tables, or None if they have no dates.
    """

    name: str
    changed: bool
    triples: int
    first_day: date | None
    last_day: date | None


@dataclass(frozen=True)
class NewContext:
    """A context that is mapped and checked, but not stored yet."""

    name: str
    path: str  # the mapping's path, or the name of a shipped mapping
    text: str  # the mapping's text
    rules: MappingRules
    table: TripleTable  # the stored triples too, each on every day on which a row states it
    files: set[Path]  # the side tables


def read_contexts(asked: Sequence[PathLike], stored: StoredDays, inputs: Inputs) -> list[NewContext]:
    """Maps and checks each context. One that is named twice is returned once."""
    found: dict[str, NewContext] = {}
    for name in asked:
        new = _read_context(name, stored, inputs)
        if (first := found.setdefault(new.name, new)).path != new.path:
            raise KgdriveError(f"{first.path} and {new.path} would both be the context {new.name!r}. Rename one.")
    inputs.check_frames(*(new.rules for new in found.values()))
    return list(found.values())


def _read_context(asked: PathLike, stored: StoredDays, inputs: Inputs) -> NewContext:
    """Maps and checks one context. Its tables lie beside its mapping or, for a shipped one, in the current folder."""
    examples = {path.stem: path.resolve() for path in sorted((shipped("mappings") / "context").glob("*.yml"))}
    path = examples.get(str(asked), Path(asked))
    if not path.is_file():
        raise KgdriveError(f"There is no context mapping or file {str(asked)!r}. {suggest(str(asked), examples)}")
    if path.suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx", ".jsonl", ".xml", ".db", ".sqlite", ".gz"):
        raise KgdriveError(
            f"--context takes the mapping that reads {path}. Start from a copy of {examples['climate']}."
        )
    text, name = read_mapping_text(path), path.stem
    rules = parse_mapping(text, str(path))
    refuse_passwords(text, str(path))
    require_storable(rules)
    is_example = path.resolve() in examples.values()
    inputs = replace(inputs, folder=Path() if is_example else path.parent)
    if is_example and (file := inputs.file_of(rules.sources[0])) and not file.is_file():
        raise KgdriveError(
            f"The context {name!r} reads {rules.sources[0].access} in the current folder, and there is none. "
            f"Save your table under that name, or name it in a copy of {path}."
        )
    origin, old = name if is_example else str(path.resolve()), stored.manifest.contexts.get(name)
    old_rules = parse_mapping(old.text, old.path) if old else None
    if old and old.path != origin and old_rules != rules:
        raise KgdriveError(
            f"The workspace has another context named {name!r}, from {old.path}. "
            f"Rename {path}, or first run `kgdrive remove --context {name}`."
        )
    before = stored.workspace.table(old.triples_file) if old else None
    was_dated = before is not None and pc.min(before.since).as_py() != ALWAYS
    present = rules if before is None else without_absent_columns(rules, inputs)
    table = by_day(list(map_side_tables(present, inputs, was_dated)))
    if not table.triple_count:
        raise KgdriveError(f"{path} gives no triples. Check that the columns that it names have values.")
    if was_dated and pc.max(table.since).as_py() == ALWAYS:
        raise KgdriveError(
            f"The rows of the context {name!r} have dates, and those that {path} reads now have none. "
            f"Add a `date` column or, to replace the context, first run `kgdrive remove --context {name}`."
        )
    if before is not None and old_rules:
        table = merged(still_stated(before, old_rules, table, rules, name), table, rules)
    checks.refuse_returning_values(table, str(path))
    checks.refuse_overwriting(table, stored.mapping, str(path))
    checks.refuse_undated_series(table, str(path))
    files = {file.resolve() for source in rules.sources if (file := inputs.file_of(source))}
    return NewContext(name, origin, text, rules, table, files)


def add_contexts(stored: StoredDays, contexts: list[NewContext]) -> list[ContextReport]:
    """Stores the contexts and enters them in the manifest, in place of any of the same names."""
    workspace, manifest = stored.workspace, stored.manifest
    if not manifest.days:
        raise KgdriveError(f"{workspace.root} holds no readings yet. Name drive files too, before --context.")
    facts, reports = facts_from_readings(workspace, manifest), []
    leaked_before = {(leak.context, leak.predicate) for leak in stored_leaks(workspace, manifest)}
    for new in contexts:
        file = workspace.write("context", new.table.to_parquet())
        changed = new.name not in manifest.contexts or manifest.contexts[new.name].triples_file != file
        manifest.contexts[new.name] = ContextEntry(path=new.path, text=new.text, triples_file=file)
        days = set(pc.unique(new.table.since).to_pylist()) - {ALWAYS}
        first_day, last_day = min(days, default=None), max(days, default=None)
        reports.append(ContextReport(new.name, changed, compact([new.table]).triple_count, first_day, last_day))
    manifest.contexts = dict(sorted(manifest.contexts.items()))
    if any(report.changed for report in reports):
        store_facts(workspace, manifest, facts)
        # A list that was stored before its failures were known must not stop a daily job from adding readings.
        for leak in stored_leaks(workspace, manifest):
            if (leak.context, leak.predicate) not in leaked_before:
                raise KgdriveError(f"{leak.problem} Add a `date` column with the day on which each row became known.")
    for new in contexts:
        checks.warn_of_unlinked_nodes(new.table, new.name, facts, stored)
    return reports


def warn_of_leaks(workspace: Workspace, manifest: Manifest) -> None:
    """Tells the user of a stored context that the newest failures show to be a leak. Training will refuse it."""
    for leak in {leak.context: leak for leak in stored_leaks(workspace, manifest)}.values():
        log.warning("%s No model is trained until then.", leak)
