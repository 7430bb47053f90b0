"""Runs a query again on a rebuilt index, if damage shows only while the query runs."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from typing import Any

from kgdrive._common.errors import KgdriveError
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.index import distrust_index, open_index
from kgdrive.sparql.prepare import Query
from kgdrive.workspace.folder import Workspace

_STORE_ERRORS = (OSError, RuntimeError)


class RetryingAnswer(Answer):
    def __init__(self, query: Query, workspace: Workspace) -> None:
        self._query, self._workspace = query, workspace
        store = open_index(workspace)
        try:
            answer = query.run(store)
        except _STORE_ERRORS:
            answer = self._afresh()
        super().__init__(answer._result)

    def stream(self) -> Iterator[tuple[Any, ...]]:
        given = digest = 0
        try:
            for row in super().stream():
                given, digest = given + 1, _chained(digest, row)
                yield row
        except _STORE_ERRORS:
            rows = self._afresh().stream()
            if reduce(_chained, islice(rows, given), 0) != digest:
                raise KgdriveError(
                    "The SPARQL index failed in the middle of this answer, and has been renewed. Run the query again."
                ) from None
            yield from rows

    def _afresh(self) -> Answer:
        distrust_index(self._workspace)
        return self._query.run(open_index(self._workspace))


def _chained(digest: int, row: tuple[Any, ...]) -> int:
    return hash((digest, row))
