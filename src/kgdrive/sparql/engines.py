"""Chooses between the two engines that answer a query: the column engine, and Oxigraph with its index."""

import logging

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.index import SMALL_GRAPH, triple_counts
from kgdrive.sparql.prepare import Query
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

ENGINES = ("auto", "oxigraph", "columns")


def answer_without_index(query: Query, workspace: Workspace, engine: str) -> Answer | None:
    """Runs a query on the column engine, or returns None if Oxigraph is to run it. The index is never opened.

    With "auto", Oxigraph gets the queries that the column engine declines.
    """
    if engine not in ENGINES:
        raise KgdriveError(f"There is no engine {engine!r}. {suggest(engine, ENGINES)}")
    if engine == "oxigraph":
        return None
    from kgdrive.sparql.columns import UnsupportedQueryError, run_on_columns

    manifest = workspace.manifest()
    try:
        return run_on_columns(query, workspace, manifest)
    except UnsupportedQueryError as error:
        if engine == "columns":
            raise
        if sum(triple_counts(manifest).values()) > SMALL_GRAPH:
            log.info("This query goes to Oxigraph, which is slow on a large graph, because of %s.", error.part)
        return None
