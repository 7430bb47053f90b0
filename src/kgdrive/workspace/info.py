"""`kgdrive info`: counts what a workspace holds, and checks that its tables are sound."""

from dataclasses import dataclass
from datetime import date

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive.workspace.failures import failure_days
from kgdrive.workspace.folder import REPAIR, Workspace
from kgdrive.workspace.models import model_names

_MOST_NAMED = 10


@dataclass(frozen=True)
class Info:
    """A summary of a workspace.

    Attributes:
        workspace: The workspace's folder.
        mapping: The name of the mapping that it was built with, or None if it has no readings.
        first_day: The first day with readings, or None.
        last_day: The last day with readings, or None.
        days: The number of days with readings.
        drives: The number of drives.
        readings: The number of readings. A drive has at most one a day.
        failures: The number of failures, whether a table flagged them or `record_failure` recorded them.
        triples: The number of triples, with the conclusions of rules and the stored risks.
        contexts: The names of the contexts, which are side tables added with `build_kg(context=...)`.
        rules: The names of the rules that `infer` has added.
        models: The names of the saved models.
        simulated: Whether the drives are simulated.
    """

    workspace: str
    mapping: str | None
    first_day: date | None
    last_day: date | None
    days: int
    drives: int
    readings: int
    failures: int
    triples: int
    contexts: list[str]
    rules: list[str]
    models: list[str]
    simulated: bool


def info(*, workspace: PathLike | None = None) -> Info:
    """Counts what a workspace holds. Raises `KgdriveError` if any of its tables is missing or damaged.

    Args:
        workspace: The workspace's folder. By default $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        The numbers of days, drives, readings and triples, and the names of the contexts, rules and models.
    """
    folder = Workspace(workspace)
    if damaged := folder.damaged(folder.manifest()):
        named = "".join(f"\n  {folder.tables / name}" for name in damaged[:_MOST_NAMED])
        more = "\n  ..." if len(damaged) > _MOST_NAMED else ""
        raise KgdriveError(f"{len(damaged)} table(s) are damaged or missing:{named}{more}\n{REPAIR}")
    return summarise(folder)


def summarise(folder: Workspace) -> Info:
    """Counts what a workspace holds from its manifest, without reading any table."""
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
        failures=sum(map(len, failure_days(manifest).values())),
        triples=sum(part.triples for part in [facts, *days, *manifest.derived.parts().values()] if part),
        contexts=list(manifest.contexts),
        rules=[rule.name for rule in manifest.derived.rules],
        models=model_names(folder),
        simulated=manifest.simulated,
    )
