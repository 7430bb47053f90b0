"""Asking the knowledge graph. This is apart from building it, whose imports would double a small query's time."""

import logging
from collections.abc import Mapping

from kgdrive._common.files import PathLike
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.prepare import Value, prepare
from kgdrive.sparql.retry import RetryingAnswer
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)


def query(sparql: PathLike, values: Mapping[str, Value] | None = None, *, workspace: PathLike | None = None) -> Answer:
    """Run SPARQL, given as text, a file or the name of a shipped query. `values` binds its variables."""
    prepared, folder = prepare(sparql, values or {}), Workspace(workspace)
    if folder.manifest().simulated:
        log.info("This workspace holds simulated drives.")
    return RetryingAnswer(prepared, folder)
