"""Parses a YARRRML document into `MappingRules`, which `engine` then runs.

This module handles the document's outline: the triples maps and their pairs of predicate and object. Sources are
parsed in `parse_sources`, and single values in `parse_terms`. Anything that is not understood is an error that names
its line.
"""

import re
from collections.abc import Sequence

from kgdrive._common import limits
from kgdrive.mapping.build import checked_rules
from kgdrive.mapping.document import YamlNode, entries_of, items_of, load_yaml
from kgdrive.mapping.names import is_absolute
from kgdrive.mapping.parse_calls import VALUE
from kgdrive.mapping.parse_sources import parse_source, source_or_name
from kgdrive.mapping.parse_terms import CONDITIONS, OBJECT_KEYS, TARGETS, TermParser
from kgdrive.mapping.prefixes import PREFIXES, RDFA_PREFIXES
from kgdrive.mapping.rules import RDF_TYPE, Join, MappingRules, Source, Statement, TriplesMap
from kgdrive.mapping.term_rules import Template, Term

_SOURCES, _GRAPHS = "sources source", "graphs graph g"
_TYPE = Template((RDF_TYPE,))


def parse_yarrrml(text: str, file: str, base: str | None) -> MappingRules:
    """Parses and checks a YARRRML mapping. `base` takes the place of the document's own."""
    keys = ("mappings mapping m", "prefixes", "base", _SOURCES + " s", TARGETS, "external", "authors author a")
    fields = load_yaml(text, file).fields(*keys, required=("mappings",))
    if base is None and "base" in fields and not is_absolute(base := fields["base"].text()):
        raise fields["base"].error("`base` must be a full IRI, such as http://example.org/.")
    prefixes = {name: node.text() for name, node in entries_of(fields, "prefixes").items()}
    external = {name: node.text() for name, node in entries_of(fields, "external").items()}
    parser = TermParser(RDFA_PREFIXES | PREFIXES | prefixes, external, base, entries_of(fields, "targets"))
    for target in parser.named_targets.values():  # a faulty target is an error even if nothing uses it
        parser.target_parser.target(target)
    sources = {name: parse_source(node) for name, node in entries_of(fields, "sources").items()}
    maps = {name: _triples_map(name, node, parser, sources) for name, node in fields["mappings"].entries().items()}
    return checked_rules(maps, prefixes)


def _triples_map(name: str, node: YamlNode, parser: TermParser, named_sources: dict[str, Source]) -> TriplesMap:
    keys = (_SOURCES, "subjects subject s", "predicateobjects predicateobject po", _GRAPHS, CONDITIONS)
    fields = node.fields(*keys, required=("sources",))
    sources = tuple(source_or_name(item, named_sources) for item in fields["sources"].items())
    if not sources:
        raise fields["sources"].error("name at least one source.")
    subjects = tuple(parser.term(item, "iri") for item in items_of(fields, "subjects"))
    graphs = tuple(parser.term(item, "iri") for item in items_of(fields, "graphs"))
    statements = (each for item in items_of(fields, "predicateobjects") for each in _statements(item, parser, graphs))
    return TriplesMap(name, sources, subjects, tuple(statements), parser.conditions(fields), node.place)


def _predicate(node: YamlNode, parser: TermParser) -> Term:
    """Parses a predicate, where `a` is short for rdf:type."""
    if node.has(VALUE) and (fields := node.fields(VALUE, "type", CONDITIONS, TARGETS))["value"].yaml.value == "a":
        node = node.with_entries(**fields | {"value": node.with_text(RDF_TYPE)})
    return parser.term(node.with_text(RDF_TYPE) if node.yaml.value == "a" else node, "iri")


def _statements(node: YamlNode, parser: TermParser, graphs: tuple[Term, ...]) -> list[Statement]:
    """Parses an entry under `predicateobjects` into a statement for each of its predicates with each of its objects."""
    if node.is_dict:
        keys = ("predicates predicate p", "objects object o", "inversepredicates inversepredicate i iv")
        fields = node.fields(*keys, *OBJECT_KEYS, _GRAPHS, CONDITIONS, required=("predicates", "objects"))
    elif len(node.items()) in (2, 3):
        fields = dict(zip(("predicates", "objects", "annotation"), node.items(), strict=False))
    else:
        raise node.error("expected [predicate, object] or [predicate, object, datatype].")
    graphs += tuple(parser.term(item, "iri") for item in items_of(fields, "graphs"))
    conditions = parser.conditions(fields)
    objects = fields["objects"].items()
    if len(objects) == 2 and re.fullmatch(r"xsd:\w+|.*~lang", str(objects[1].yaml.value)):
        raise objects[1].error("this reads as a second object. Put a value and its datatype or language in [[ ]].")
    statements = []
    parsed: dict[tuple[int, bool], Sequence[Term | Join]] = {}  # so that all predicates get the same new blank node
    for inverse, key in ((False, "predicates"), (True, "inversepredicates")):
        for predicate in (_predicate(item, parser) for item in items_of(fields, key)):
            for position, item in enumerate(objects):
                if (use := (position, predicate.value == _TYPE)) not in parsed:
                    parsed[use] = _objects(item, predicate, fields, parser)
                for target in parsed[use]:
                    if next(parser.statement_count) > limits.STATEMENTS:
                        raise item.error(
                            f"over {limits.STATEMENTS:,} pairs of predicate and object. Split the mapping."
                        )
                    if inverse and isinstance(target, Term) and target.kind == "literal":
                        raise item.error("an inverse predicate needs an IRI as its object. Add ~iri.")
                    statements.append(Statement(predicate, target, graphs, conditions, inverse))
    return statements


def _objects(node: YamlNode, predicate: Term, pair: dict[str, YamlNode], parser: TermParser) -> Sequence[Term | Join]:
    """Parses an object. `pair` holds the fields of its entry, which may set the type, datatype or language."""
    if node.has("mapping m"):
        if extra := {"annotation", *OBJECT_KEYS} & pair.keys():
            raise pair[min(extra)].error("a join takes no type, datatype or language.")
        return parser.joins(node)
    kind = parser.kind(pair, "iri" if predicate.value == _TYPE else "literal")
    term = parser.with_fields(parser.term(node, kind), pair)
    return [parser.with_annotation(term, pair["annotation"]) if "annotation" in pair else term]
