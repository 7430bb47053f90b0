"""The public `query` function, which runs SPARQL on a workspace and recovers from a damaged index.

Keep the imports light: those that build the graph would double the time of a small query.
"""

import logging
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import islice
from typing import Any

from pyoxigraph import Store

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.checksums import is_always_verified
from kgdrive.sparql.engines import answer_without_index
from kgdrive.sparql.index import STORE_ERRORS, distrust_index, open_generation, open_index, unsaved_index
from kgdrive.sparql.prepare import Query, Value, prepare
from kgdrive.sparql.watched import run_watched
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.vocabulary import PREFIXES

log = logging.getLogger(__name__)


def query(
    sparql: PathLike,
    values: Mapping[str, Value] | None = None,
    *,
    engine: str = "auto",
    workspace: PathLike | None = None,
) -> Answer:
    """Runs a SPARQL query on the knowledge graph.

    Args:
        sparql: The query's text, a file that holds it, or the name of a shipped query such as "failure-rate".
        values: Values for the query's variables, by name without the `?`. A value is never read as SPARQL.
        engine: "columns" reads the triple tables, and refuses a query that it cannot do. "oxigraph" runs any query, but
            loads the index first if that is behind. "auto" chooses between them.
        workspace: The workspace's folder. By default, $KGDRIVE_WORKSPACE or else ./kgdrive-data.

    Returns:
        The result. Read it through `rows` or `to_pandas()`, or through `boolean` for an ASK query.
    """
    return run_query(prepare(sparql, values or {}), Workspace(workspace), engine)


def run_query(query: Query, workspace: Workspace, engine: str) -> Answer:
    """Runs a checked query on one of the `ENGINES`."""
    if workspace.manifest().simulated:
        log.info("This workspace holds simulated drives.")
    if (answer := answer_without_index(query, workspace, engine)) is not None:
        return answer
    if (store := unsaved_index(workspace)) is not None:
        return query.run(store)
    index = open_generation(workspace)
    if not is_always_verified(index.store_folder):
        if (result := run_watched(index.store_folder, query.text, PREFIXES, query.values)) is not None:
            return Answer(result)
        # The store is damaged, or the query needs much memory. Once every byte is verified, it may have that.
        distrust_index(workspace)
        index = open_generation(workspace)
    return RetryingAnswer(query, workspace, index.store)


class RetryingAnswer(Answer):
    """An `Answer` that has the index checked and runs the query again, if the store fails while the query runs."""

    def __init__(self, query: Query, workspace: Workspace, store: Store) -> None:
        self._query, self._workspace = query, workspace
        try:
            answer = query.run(store)
        except STORE_ERRORS:
            answer = self._run_again()
        super().__init__(answer._result)

    def stream(self) -> Iterator[tuple[Any, ...]]:
        count = digest = 0
        try:
            for row in super().stream():
                count += 1
                digest = _add_to_digest(digest, row)
                yield row
        except STORE_ERRORS:
            # The second run can take over only if it starts with the rows that the caller already has.
            rows = self._run_again().stream()
            if reduce(_add_to_digest, islice(rows, count), 0) != digest:
                raise KgdriveError(
                    "The SPARQL index failed in the middle of this answer, and has been renewed. Run the query again."
                ) from None
            yield from rows

    def _run_again(self) -> Answer:
        distrust_index(self._workspace)
        return self._query.run(open_index(self._workspace))


def _add_to_digest(digest: int, row: tuple[Any, ...]) -> int:
    return hash((digest, row))
