"""Building the knowledge graph, taking things out of it, and counting what it holds."""

from dataclasses import dataclass
from datetime import date

from kgdrive._common.files import PathLike
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import model_names


@dataclass(frozen=True)
class Info:
    workspace: str
    mapping: str | None
    first_day: date | None
    last_day: date | None
    days: int
    drives: int
    readings: int
    failures: int  # readings with the status Failed
    triples: int
    contexts: list[str]
    rules: list[str]
    models: list[str]
    simulated: bool


def info(*, workspace: PathLike | None = None) -> Info:
    """What the workspace holds."""
    folder = Workspace(workspace)
    manifest = folder.manifest()
    days, facts = manifest.days.values(), manifest.facts
    return Info(
        workspace=str(folder.root),
        mapping=manifest.mapping.name if manifest.mapping else None,
        first_day=min(manifest.days, default=None),
        last_day=max(manifest.days, default=None),
        days=len(days),
        drives=facts.drives if facts else 0,
        readings=sum(day.readings for day in days),
        failures=sum(len(day.failed) for day in days),
        triples=sum(day.triples for day in days) + (facts.triples if facts else 0) + manifest.derived.triples,
        contexts=list(manifest.contexts),
        rules=[rule.name for rule in manifest.derived.rules],
        models=model_names(folder),
        simulated=manifest.simulated,
    )
