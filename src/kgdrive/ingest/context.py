"""Context: side tables, such as humidity by room and day, that a mapping of their own adds to the graph."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, shipped
from kgdrive.formats.dates import DateOrder
from kgdrive.ingest import context_checks as checks
from kgdrive.ingest.drive_mapping import require_subjects
from kgdrive.ingest.side_table import ALWAYS, map_side_tables
from kgdrive.ingest.stored_days import StoredDays
from kgdrive.ingest.undated_facts import own_facts, store_facts
from kgdrive.mapping.document import read_yaml_text
from kgdrive.mapping.parse import parse_mapping
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.workspace.manifest import ContextEntry

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ContextReport:
    name: str
    changed: bool
    triples: int
    first_day: date | None  # both None for an undated table
    last_day: date | None


@dataclass(frozen=True)
class NewContext:
    name: str
    path: str
    text: str
    table: TripleTable
    days: list[date]
    files: set[Path]  # the side tables


def read_contexts(asked: Sequence[PathLike], stored: StoredDays, date_order: DateOrder | None) -> list[NewContext]:
    found: dict[str, NewContext] = {}
    for new in (_read(one, stored, date_order) for one in asked):
        if (first := found.setdefault(new.name, new)).path != new.path:
            raise KgdriveError(f"{first.path} and {new.path} would both be the context {new.name!r}. Rename one.")
    return list(found.values())


def _read(asked: PathLike, stored: StoredDays, date_order: DateOrder | None) -> NewContext:
    """Map and check a context. A shipped mapping finds its table in the current folder."""
    examples = {path.stem: path.resolve() for path in sorted((shipped("mappings") / "context").glob("*.yml"))}
    path = examples.get(str(asked), Path(asked))
    if not path.is_file():
        raise KgdriveError(f"There is no context mapping or file {str(asked)!r}. {suggest(str(asked), examples)}")
    if path.suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx", ".jsonl", ".gz"):
        raise KgdriveError(
            f"--context takes the mapping that reads {path}. Start from a copy of {examples['climate']}."
        )
    text, name = read_yaml_text(path), path.stem
    rules, is_example = parse_mapping(text, str(path)), path.resolve() in examples.values()
    require_subjects(rules)
    folder = Path() if is_example else path.parent
    if is_example and not Path(rules.sources[0].access).is_file():
        raise KgdriveError(
            f"The context {name!r} reads {rules.sources[0].access} in the current folder, and there is none. "
            f"Save your table under that name, or name it in a copy of {path}."
        )
    tables = list(map_side_tables(rules, folder, date_order))
    if not any(table.triple_count for table in tables):
        raise KgdriveError(f"{path} gives no triples. Check that the columns that it names have values.")
    days = sorted({table.since[0].as_py() for table in tables if table.since is not None} - {ALWAYS})
    place = name if is_example else str(path.resolve())
    if old := stored.manifest.contexts.get(name):
        if parse_mapping(old.text, old.path) == rules:
            tables += _earlier_days(stored.workspace.table(old.triples_file), name, days)
        elif old.path != place:
            raise KgdriveError(
                f"The workspace has another context named {name!r}, from {old.path}. "
                f"Rename {path}, or first run `kgdrive remove --context {name}`."
            )
    checks.refuse_returning_values(tables, str(path))
    table = compact(tables)
    checks.refuse_overwriting(table, stored.mapping, str(path))
    checks.refuse_undated_series(table, str(path))
    return NewContext(name, place, text, table, days, {(folder / source.access).resolve() for source in rules.sources})


def _earlier_days(stored: TripleTable, name: str, days: list[date]) -> list[TripleTable]:
    """A table may hold only its recent days, as a sensor's log does."""
    if not days:
        return []
    kept = stored.filter(pc.and_(pc.greater(stored.since, ALWAYS), pc.less(stored.since, days[0])))
    if len(kept):
        log.info("The table of %r begins on %s. Its earlier days stay as they were stored.", name, days[0])
    return [kept]


def add_contexts(stored: StoredDays, contexts: list[NewContext]) -> list[ContextReport]:
    """Change the manifest to hold `contexts`, in place of those of the same names."""
    workspace, manifest = stored.workspace, stored.manifest
    if not manifest.days:
        raise KgdriveError(f"{workspace.root} holds no readings yet. Name drive files too, before --context.")
    own, reports = own_facts(workspace, manifest), []
    for new in contexts:
        checks.refuse_hindsight(new.table, own, manifest, new.path)
        file, old = workspace.write("context", new.table.to_parquet()), manifest.contexts.get(new.name)
        manifest.contexts[new.name] = ContextEntry(path=new.path, text=new.text, triples_file=file)
        since = pa.array([], pa.date32()) if new.table.since is None else new.table.since
        days = sorted({*new.days, *since.unique().to_pylist()} - {ALWAYS})
        changed = old is None or old.triples_file != file
        span = min(days, default=None), max(days, default=None)
        reports.append(ContextReport(new.name, changed, new.table.triple_count, *span))
    manifest.contexts = dict(sorted(manifest.contexts.items()))
    if any(report.changed for report in reports):
        store_facts(workspace, manifest, own)
    for new in contexts:
        checks.warn_of_strangers(new.table, new.name, own, stored)
    return reports
