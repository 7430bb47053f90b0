"""Runs a query on a workspace's triple tables, or on tables in memory."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

from pyoxigraph import Literal
from pyparsing import ParseException
from rdflib import URIRef, Variable

from kgdrive._common.parallel import in_threads
from kgdrive.mapping.tables import TripleTable
from kgdrive.sparql.answer import Answer
from kgdrive.sparql.columns.database import Database, UnsupportedQueryError
from kgdrive.sparql.columns.group_parts import is_a_join, may_leak
from kgdrive.sparql.columns.relations import UNIT, Solutions, inline, stored
from kgdrive.sparql.columns.results import answer, constructed_tables
from kgdrive.sparql.columns.scans import Scanner
from kgdrive.sparql.columns.selects import Selects
from kgdrive.sparql.columns.syntax import descendants, is_node, leaves_and_nodes, names_in, operand, syntax_tree
from kgdrive.sparql.columns.tables import FileTable, MemoryTable, SourceTable
from kgdrive.sparql.columns.terms import NODE, STRING
from kgdrive.sparql.ontology import ontology_table
from kgdrive.sparql.prepare import Query
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest

_USE_ONLY_THE_VALUE = ["AdditiveExpression", "MultiplicativeExpression", "Function"]
_USE_ONLY_THE_VALUE += [f"Builtin_{name}" for name in ("STR", "CONTAINS", "STRSTARTS", "STRENDS", "LCASE", "UCASE")]


def run_on_columns(query: Query, workspace: Workspace, manifest: Manifest) -> Answer:
    """Runs a query on the graph that a manifest lists, with the ontology as a named graph.

    Raises:
        UnsupportedQueryError: The answer might differ from Oxigraph's. No row has been given.
    """
    tree, days = _parsed(query.text), {entry.triples_file for entry in manifest.days.values()}

    def verified(name: str) -> SourceTable:
        return FileTable((workspace.tables / name).resolve(), workspace.read(name), name in days)

    tables = list(in_threads(verified, manifest.triple_files().values()))
    if any(node.name == "GraphGraphPattern" for node in descendants(tree)):
        tables.append(MemoryTable(ontology_table()))
    return _run(query, tree, tables)


def run_on_tables(query: Query, tables: Iterable[TripleTable]) -> Answer:
    """Does what `run_on_columns` does, on tables in memory that hold no triple twice."""
    return _run(query, _parsed(query.text), [MemoryTable(table) for table in tables])


def construct_on_tables(
    text: str, tables: Sequence[SourceTable], others: Sequence[SourceTable], subject: str | None, limit: int | None
) -> list[TripleTable]:
    """Runs a CONSTRUCT query on tables in memory, and returns its triples. Raises `UnsupportedQueryError`.

    Args:
        text: The query. Unless it groups or limits its solutions, the tables may repeat a triple.
        tables: Some tables to read.
        others: More tables to read.
        subject: A variable whose solutions are wanted only if `others` does not describe its value, or None.
        limit: The most triples to return, or None for all.
    """
    tree = _parsed(text)
    narrowed = {Variable(subject): tables} if subject and _can_narrow(text, subject) else {}
    with closing(Database()) as database:
        scanner = Scanner(database, [*tables, *others], narrowed)
        return constructed_tables(database, tree, Selects(scanner).solutions(tree), limit)


@lru_cache(maxsize=64)
def _can_narrow(text: str, variable: str) -> bool:
    """Returns whether leaving out some values of a variable leaves the solutions with its other values as they are."""
    return is_a_join(_parsed(text).where, {Variable(variable)}, sees_filters=True)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Any:
    """Parses a query, and declines what can be told from its syntax alone."""
    if "\\u" in text.lower():  # rdflib reads such an escape anywhere, and with up to eight digits.
        raise UnsupportedQueryError("a \\u escape")
    try:
        tree = syntax_tree(text)
    except ParseException as error:
        raise UnsupportedQueryError(f"syntax beyond SPARQL 1.1, such as LATERAL, from line {error.lineno} on") from None
    except (RecursionError, TypeError) as error:  # The second is what rdflib raises for `-0.5` in a pattern.
        raise UnsupportedQueryError("a part that rdflib cannot parse") from error
    if tree.name == "DescribeQuery" and not _describes_only_iris(tree):
        raise UnsupportedQueryError("DESCRIBE with more than a list of IRIs")
    if tree.datasetClause:
        raise UnsupportedQueryError("FROM")
    if any(may_leak(query.where) for query in descendants(tree) if query.where is not None):
        raise UnsupportedQueryError("an EXISTS in a nested group that reuses a variable from outside that group")
    return tree


def _describes_only_iris(tree: Any) -> bool:
    return set(tree) == {"var"} and all(isinstance(node, URIRef) for node in tree.var)


def _description(scanner: Scanner, nodes: Sequence[URIRef]) -> Answer:
    """Answers DESCRIBE with the triples that have the nodes as their subject."""
    parts = " UNION ".join(f"{{ <{node}> ?p ?o BIND (<{node}> AS ?s) }}" for node in nodes)
    tree = _parsed(f"CONSTRUCT {{ ?s ?p ?o }} {{ {parts} }}")
    solutions = stored(scanner.database, Selects(scanner).solutions(tree))
    objects = solutions.values[Variable("o")].get(NODE)
    if objects and scanner.database.has_rows(f"{solutions.source} WHERE starts_with({objects}, '_:')"):
        raise UnsupportedQueryError("DESCRIBE of a node that leads to a blank node")  # Oxigraph describes that too.
    return answer(scanner.database, tree, solutions)


def _run(query: Query, tree: Any, tables: Sequence[SourceTable]) -> Answer:
    files = [table for table in tables if isinstance(table, FileTable)]
    database = Database([name for file in files for name in (str(file.path), file.pattern)])
    try:
        scanner = Scanner(database, tables, {})
        if tree.name == "DescribeQuery":
            return _description(scanner, tree.var)
        solutions = Selects(scanner).solutions(tree, _given(database, query, tree))
        return answer(database, tree, solutions)
    except BaseException:
        database.close()
        raise


def _given(database: Database, query: Query, tree: Any) -> Solutions:
    """Returns the solution that binds `query.values`, after checking that the query can simply be joined with it."""
    if not query.values:
        return UNIT
    given = {Variable(variable.value): term for variable, term in query.values.items()}
    blocks = [part for part in (tree.where and tree.where.part) or [] if part.name == "TriplesBlock"]
    for name, term in given.items():
        is_text_or_iri = not isinstance(term, Literal) or term.datatype.value == STRING.datatype
        is_safe = name in names_in(blocks) or _is_only_an_operand(tree, name, is_text_or_iri)
        if not is_safe or not is_a_join(tree.where, {name}, sees_filters=True):
            raise UnsupportedQueryError(f"the way in which it uses the given value of ?{name}")
    return inline(database, list(given), [list(given.values())])


def _is_only_an_operand(tree: Any, name: Variable, allow_equals: bool) -> bool:
    """Returns whether a variable that is in no triple pattern is used only where Oxigraph reads its given value.

    Oxigraph's optimiser takes such a variable for unbound. It drops a BIND of it, and compares it by `sameTerm`.
    """
    comparisons = ("<", "<=", ">", ">=", *("=" if allow_equals else ()))
    operands = []
    for node in descendants(tree.where):
        is_comparison = is_node(node, "RelationalExpression") and node.op in comparisons
        if is_comparison or (is_node(node, *_USE_ONLY_THE_VALUE) and operand(node) is node):
            operands += [operand(x) for part in node.values() for x in (part if isinstance(part, list) else [part])]
    computed = [column for column in tree.projection or [] if column.evar]
    uses = leaves_and_nodes([tree.where, computed, tree.having, tree.orderby])
    return operands.count(name) == sum(isinstance(use, Variable) and use == name for use in uses)
