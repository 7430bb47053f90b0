"""Answers SPARQL queries straight from the triple tables, by translating them to SQL for DuckDB."""

from kgdrive._common.errors import KgdriveError
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.prepare import Query
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

__all__ = ["UnsupportedQueryError", "run_on_columns"]


class UnsupportedQueryError(KgdriveError):
    """The column path is not sure to give Oxigraph's answer. `part` names what it cannot do."""

    def __init__(self, part: str) -> None:
        super().__init__(f"The column engine cannot run this query, because of {part}. Oxigraph can run it.")
        self.part = part


def run_on_columns(query: Query, workspace: Workspace, manifest: Manifest) -> Answer:
    """Runs a query on a workspace's triple tables, or raises `UnsupportedQueryError` before giving any row."""
    raise UnsupportedQueryError("its triple patterns")
