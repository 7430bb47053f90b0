"""Updates the rules' conclusions, the stored risks and the events' triples, after any change to the graph."""

from collections import defaultdict
from datetime import date

import pyarrow as pa

from kgdrive.mapping.literals import natural_datatype
from kgdrive.mapping.tables import Property, TripleTable
from kgdrive.reasoning.readings import drives_of, drop_stray_risks
from kgdrive.workspace.derived import Derived
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import write_part
from kgdrive.workspace.vocabulary import KG

_KEPT_WITHOUT_RULES = ("rules", "risks", "predictors", "events", "event_days")


def update_derived(workspace: Workspace, manifest: Manifest) -> None:
    """Changes `manifest.derived` to fit the rest of `manifest`. Call it under the write lock, before the commit."""
    drop_stray_risks(workspace, manifest)
    _state_events(workspace, manifest)
    derived = manifest.derived
    if not (derived.rules and manifest.days):
        manifest.derived = Derived(**{name: getattr(derived, name) for name in _KEPT_WITHOUT_RULES})
        return
    # These imports load rdflib's SPARQL parser, which is slow, so a workspace without rules skips them.
    from kgdrive.reasoning.rules.daily import DailyRules
    from kgdrive.reasoning.rules.hindsight import update_hindsight
    from kgdrive.reasoning.rules.program import Program

    program = Program.of(derived.rules)
    derived.rules = program.stored_rules()
    DailyRules(workspace, manifest, program).update()
    update_hindsight(workspace, manifest, program)


def _state_events(workspace: Workspace, manifest: Manifest) -> None:
    """Writes the events as triples about their drives. A drive without readings keeps its events, unstated."""
    derived = manifest.derived
    serials = pa.array([event.serial for event in derived.events], pa.string())
    nodes = drives_of(workspace, manifest, serials).to_pylist() if derived.events else []
    kept = [(event, node) for event, node in zip(derived.events, nodes, strict=True) if node]
    tables: dict[date, list[TripleTable]] = defaultdict(list)
    for event, node in kept:
        values = {f"{event.kind}On": pa.array([event.day]), "note": pa.array([event.note or None], pa.string())}
        columns = [(Property(KG + name, natural_datatype(cell.type)), cell) for name, cell in values.items()]
        tables[event.day].append(TripleTable(pa.array([node]), columns))
    parts = {day: write_part(workspace, f"events-{day}", tables[day]) for day in sorted(tables)}
    derived.event_days = {day: part for day, part in parts.items() if part}
