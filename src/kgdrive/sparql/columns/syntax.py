"""Parses a query with rdflib, and gives access to the parts of its syntax tree.

The translation works from this tree and not from rdflib's algebra, which drops a constant FILTER, samples variables
that are not grouped, and moves the filters of nested groups.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import pyoxigraph
from pyparsing import ParseException, ParserElement, ParseResults
from rdflib import BNode, Literal, URIRef, Variable
from rdflib.plugins.sparql import algebra, parser
from rdflib.plugins.sparql.parserutils import CompValue

from kgdrive.workspace.vocabulary import PREFIXES

Name = Variable | BNode  # A blank node in a pattern is a variable that cannot be selected.
EXISTS = ("Builtin_EXISTS", "Builtin_NOTEXISTS")


def syntax_tree(text: str) -> CompValue:
    """Parses a query, and resolves its prefixed names and property paths. Raises pyparsing's `ParseException`.

    A quoted literal stays a node named "literal", since rdflib would change its spelling. `term` reads it.
    """
    # pyparsing leaves reference cycles that hold every calling frame. A caller's answer would live on in them, and
    # might be collected in another thread, which pyoxigraph forbids. A thread of its own has no such frames.
    with ThreadPoolExecutor(1) as pool:
        prologue, query = pool.submit(_parse, text).result()
    prefixes, base = dict(PREFIXES), None
    for line in prologue:
        if line.name == "Base":
            base = _absolute(line.iri, base)
        else:
            prefixes[line.prefix or ""] = _absolute(line.iri, base)
    for step in (partial(_resolve, prefixes, base), algebra.translatePath):
        query = algebra.traverse(query, visitPost=step)
    return query


def _parse(text: str) -> ParseResults:
    try:
        return _grammar().parse_string(parser.expandUnicodeEscapes(text), parse_all=True)
    except ParseException as error:  # This one is part of a cycle, so the caller gets a copy.
        raise ParseException(error.pstr, error.loc, error.msg) from None


@cache
def _grammar() -> ParserElement:
    return parser.Query.copy().parse_with_tabs()  # By default, pyparsing turns a tab inside a literal into spaces.


def _resolve(prefixes: Mapping[str, str], base: str | None, node: Any) -> URIRef | None:
    """Returns the full IRI that a part of the tree stands for, or None to leave any other part as it is."""
    if is_node(node, "pname"):
        return URIRef(prefixes[node.prefix or ""] + (node.localname or "").replace("\\", ""))
    return URIRef(_absolute(node, base)) if isinstance(node, URIRef) else None


def _absolute(iri: str, base: str | None) -> str:
    """Resolves an IRI as Oxigraph does. pyoxigraph offers that only through its parsers."""
    return next(pyoxigraph.parse(f"<{iri}> a <{iri}> .", pyoxigraph.RdfFormat.TURTLE, base_iri=base)).subject.value


def is_node(tree: Any, *names: str) -> bool:
    """Returns whether something is a node of the syntax tree with one of the names."""
    return isinstance(tree, CompValue) and tree.name in names


def is_constant(tree: Any) -> bool:
    return isinstance(tree, URIRef | Literal) or is_node(tree, "literal")


def term(tree: Any) -> pyoxigraph.NamedNode | pyoxigraph.Literal:
    """Returns the RDF term that a constant in the query stands for."""
    if isinstance(tree, URIRef):
        return pyoxigraph.NamedNode(tree)
    text, language = (tree, None) if isinstance(tree, Literal) else (tree.string, tree.lang)
    datatype = pyoxigraph.NamedNode(tree.datatype) if tree.datatype else None
    return pyoxigraph.Literal(str(text), datatype=datatype, language=language)


def leaves_and_nodes(tree: Any, stop_at: Collection[str] = ()) -> Iterator[Any]:
    """Yields everything in a syntax tree, without looking inside the nodes whose name is in `stop_at`."""
    yield tree
    if isinstance(tree, CompValue):
        tree = [] if tree.name in stop_at else list(tree.values())
    if isinstance(tree, Iterable) and not isinstance(tree, str):
        for item in tree:
            yield from leaves_and_nodes(item, stop_at)


def descendants(tree: Any, stop_at: Collection[str] = ()) -> Iterator[CompValue]:
    """Yields the nodes of a syntax tree, without looking inside those whose name is in `stop_at`."""
    return (item for item in leaves_and_nodes(tree, stop_at) if isinstance(item, CompValue))


def names_in(tree: Any) -> set[Name]:
    """Returns the variables and blank nodes that a part of the query mentions."""
    return {item for item in leaves_and_nodes(tree) if isinstance(item, Name)}


def triples(blocks: Iterable[Any] | None) -> list[tuple[Any, ...]]:
    """Regroups rdflib's flat lists of terms into triples."""
    terms = [item for block in blocks or [] for item in block]
    return [tuple(terms[start : start + 3]) for start in range(0, len(terms), 3)]


def template(query: CompValue) -> list[tuple[Any, ...]]:
    """Returns the triples that a CONSTRUCT query makes of each solution."""
    # In CONSTRUCT WHERE { ... } the condition is also the template. The misspelt name is rdflib's.
    return triples(query.where.part[0].triples if is_node(query.where, "FakeGroupGraphPatten") else query.template)


def value_rows(block: CompValue) -> list[list[Any]]:
    """Returns the rows of a VALUES block, with None for UNDEF."""
    rows = ([row] if isinstance(row, str | CompValue) else list(row) for row in block.value or [])
    return [[cell if is_constant(cell) else None for cell in row] for row in rows]


def operand(expression: Any) -> Any:
    """Unwraps an operand, which rdflib's grammar nests in one node for each level of precedence."""
    while isinstance(expression, CompValue) and expression.name.endswith("Expression") and expression.op is None:
        if expression.other is not None:
            break
        expression = expression.expr
    return expression


def conjuncts(expression: Any) -> Iterator[Any]:
    """Yields the conditions that `&&` joins in an expression, or else the expression itself."""
    if is_node(expression := operand(expression), "ConditionalAndExpression"):
        for part in (expression.expr, *expression.other):
            yield from conjuncts(part)
    else:
        yield expression
