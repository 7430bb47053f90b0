"""Answers SPARQL queries straight from the triple tables, by translating them to SQL for DuckDB.

It gives the answer that Oxigraph would give, or raises `UnsupportedQueryError` before giving any row. Read `run` first.
`selects`, `groups` and `expressions` walk the query's syntax tree, `scans` reads the tables, and `terms` says how SQL
holds an RDF term.
"""

from kgdrive.sparql.columns.database import UnsupportedQueryError
from kgdrive.sparql.columns.run import run_on_columns, run_on_tables

__all__ = ["UnsupportedQueryError", "run_on_columns", "run_on_tables"]
