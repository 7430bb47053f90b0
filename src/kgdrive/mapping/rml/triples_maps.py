"""Parses RML or R2RML into `MappingRules`, which `engine` then runs.

This module handles the outline: the triples maps, their pairs of predicate and object, and their joins. Anything that
is not understood is an error that names its line.
"""

from dataclasses import replace
from itertools import count

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError
from kgdrive.mapping.build import checked_rules, iri_term, join_keys, new_blank_node
from kgdrive.mapping.names import is_absolute
from kgdrive.mapping.rml.expressions import ExpressionReader
from kgdrive.mapping.rml.logical_sources import logical_source
from kgdrive.mapping.rml.logical_targets import describes_targets
from kgdrive.mapping.rml.term_maps import TermMapReader
from kgdrive.mapping.rml.turtle import TODAYS_RML, RmlNode, load_turtle
from kgdrive.mapping.rules import RDF_TYPE, Join, MappingRules, Statement, TriplesMap
from kgdrive.mapping.term_rules import Expression, Template, Term

_SOURCES = ("logicalSource", "logicalTable")
_KEYS = (*_SOURCES, "subjectMap", "subject", "predicateObjectMap")
_PAIR_KEYS = ("predicate", "predicateMap", "object", "objectMap", "graph", "graphMap")


def parse_rml(text: str, file: str, base: str | None) -> MappingRules:
    """Parses and checks a mapping in Turtle. `base` takes the place of `@base` in the IRIs that the rows give."""
    turtle = load_turtle(text, file, base)
    resources = list(turtle.resources())
    calls = {call for node in resources for call in node.all("functionValue")}  # these are written like triples maps
    nodes = [node for node in resources if _is_triples_map(node) and node not in calls and not describes_targets(node)]
    if not nodes:
        raise KgdriveError(f"{file} has no triples map. Check that it is an RML or R2RML mapping, and its prefixes.")
    call_count = count(1)
    readers = {}
    for node in nodes:
        node.allow(*_KEYS, "baseIRI")
        is_todays = any(str(predicate) == TODAYS_RML + "logicalSource" for predicate in node.predicates)
        source = replace(logical_source(node.one(*_SOURCES), is_todays), exact_names=not node.all("logicalTable"))
        expressions = ExpressionReader(source, call_count=call_count)
        own_base = node.optional("baseIRI")
        if own_base and not is_absolute(own_base.text()):
            raise own_base.error("'baseIRI' must be a full IRI, such as http://example.org/.")
        readers[node] = TermMapReader(expressions, own_base.text() if own_base else base or turtle.base, is_todays)
    outline = _Outline(readers)
    return checked_rules({outline.names[node]: outline.triples_map(node) for node in nodes}, turtle.prefixes)


def _is_triples_map(node: RmlNode) -> bool:
    return bool(node.all(*_KEYS)) or any(kind.name == "TriplesMap" for kind in node.all("rdf:type"))


class _Outline:
    """Builds the triples maps of one file. `readers` holds the reader of each triples map's terms."""

    def __init__(self, readers: dict[RmlNode, TermMapReader]) -> None:
        self.readers, self.statement_count = readers, 0
        # A blank node's own label differs each time that a file is parsed, so its position names it.
        self.names = {node: node.text() if node.is_iri else f"[{i}]" for i, node in enumerate(readers, 1)}

    def triples_map(self, node: RmlNode) -> TriplesMap:
        reader, subject_map = self.readers[node], node.one("subjectMap", "subject")
        (subject,) = reader.terms(node, "subject")
        graphs = tuple(reader.terms(subject_map, "graph")) if node.all("subjectMap") else ()
        is_a = iri_term(Template((RDF_TYPE,)), subject_map.place, None)
        classes = subject_map.all("class") if node.all("subjectMap") else []
        statements = [Statement(is_a, self._class(each, reader), graphs) for each in classes]
        for pair in node.all("predicateObjectMap"):
            statements += self._statements(pair, reader, graphs)
        rule = TriplesMap(self.names[node], (reader.expressions.source,), (subject,), tuple(statements), (), node.place)
        if replace(subject, conditions=()) == new_blank_node(node.place):  # as in YARRRML without a subject
            return replace(rule, subjects=(), conditions=subject.conditions)
        return rule

    @staticmethod
    def _class(node: RmlNode, reader: TermMapReader) -> Term:
        """Reads a class. YARRRML's reference parser writes one that holds a column as a template."""
        if node.is_literal:
            return iri_term(reader.expressions.template(node), node.place, None)
        return reader.constant(node, "class")

    def _statements(self, pair: RmlNode, reader: TermMapReader, graphs: tuple[Term, ...]) -> list[Statement]:
        pair.allow(*_PAIR_KEYS)
        predicates = reader.terms(pair, "predicate")
        objects: list[Term | Join] = [reader.constant(each, "object") for each in pair.all("object")]
        for each in pair.all("objectMap"):
            objects.append(
                self._join(each, reader) if each.all("parentTriplesMap") else reader.term_map(each, "object")
            )
        if not predicates or not objects:
            raise pair.error("a predicate-object map needs a predicate and an object. Add what is missing.")
        self.statement_count += len(predicates) * len(objects)
        if self.statement_count > limits.STATEMENTS:
            raise pair.error(f"over {limits.STATEMENTS:,} pairs of predicate and object. Split the mapping.")
        graphs += tuple(reader.terms(pair, "graph"))
        return [Statement(predicate, each, graphs) for predicate in predicates for each in objects]

    def _join(self, node: RmlNode, reader: TermMapReader) -> Join:
        node.allow("parentTriplesMap", "joinCondition", "termType")
        if (parent := node.one("parentTriplesMap")) not in self.readers:
            raise parent.error("this 'parentTriplesMap' is not a triples map of the file. Check its name.")
        sides = {"child": reader.expressions, "parent": self.readers[parent].expressions}
        keys: list[tuple[Expression, Expression]] = []
        for condition in node.all("joinCondition"):
            if condition.all("functionValue", "functionExecution"):
                keys += join_keys(replace(reader.expressions, side="s").argument(condition), condition.place)
            else:
                condition.allow("child", "childMap", "parent", "parentMap")
                child_key, parent_key = (_key(condition, side, expressions) for side, expressions in sides.items())
                keys.append((child_key, parent_key))
        if reader.is_todays and not keys and sides["child"].source != sides["parent"].source:
            raise parent.error("this triples map reads another source, so the join needs a 'joinCondition'.")
        return Join(self.names[parent], tuple(keys), node.place)


def _key(condition: RmlNode, side: str, reader: ExpressionReader) -> Expression:
    """Reads one side of a join condition, which is "child" or "parent"."""
    value = condition.one(side, side + "Map")
    return reader.reference(value, value.text()) if condition.all(side) else reader.argument(value)
