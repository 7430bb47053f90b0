"""Parses a YARRRML document into `MappingRules`, which `engine` then runs.

This module handles the document's outline: the triples maps and their pairs of predicate and object. Sources are
parsed in `parse_sources`, and single values in `parse_terms`. Anything that is not understood is an error that names
its line.
"""

import re

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.mapping.document import YamlNode, entries_of, items_of, load_yaml
from kgdrive.mapping.parse_sources import parse_source, source_or_name
from kgdrive.mapping.parse_terms import CONDITIONS, OBJECT_KEYS, TermParser, is_absolute
from kgdrive.mapping.prefixes import PREFIXES, RDFA_PREFIXES
from kgdrive.mapping.rules import RDF_TYPE, Join, MappingRules, Source, Statement, Template, Term, TriplesMap

_SOURCES, _GRAPHS = "sources source", "graphs graph g"
_TYPE = Template((RDF_TYPE,))


def parse_mapping(text: str, file: str) -> MappingRules:
    """Parses and checks the text of a mapping. `file` is the name to show in errors."""
    keys = ("mappings mapping m", "prefixes", "base", _SOURCES, "external", "authors author a")
    fields = load_yaml(text, file).fields(*keys, required=("mappings",))
    base = fields["base"].text() if "base" in fields else None
    if base is not None and not is_absolute(base):
        raise fields["base"].error("`base` must be a full IRI, such as http://example.org/.")
    prefixes = {name: node.text() for name, node in entries_of(fields, "prefixes").items()}
    external = {name: node.text() for name, node in entries_of(fields, "external").items()}
    parser = TermParser(RDFA_PREFIXES | PREFIXES | prefixes, external, base)
    sources = {name: parse_source(node) for name, node in entries_of(fields, "sources").items()}
    maps = {name: _triples_map(name, node, parser, sources) for name, node in fields["mappings"].entries().items()}
    for rule in maps.values():
        for statement in rule.statements:
            if isinstance(statement.object, Join):
                _check_join(statement.object, rule, maps)
    return MappingRules(maps, base)


def _check_join(join: Join, child: TriplesMap, maps: dict[str, TriplesMap]) -> None:
    if join.parent not in maps:
        raise KgdriveError(f"{join.place}: there is no mapping {join.parent!r}. {suggest(join.parent, maps)}")
    if not join.keys and maps[join.parent].sources != child.sources:
        raise KgdriveError(f"{join.place}: {join.parent!r} reads another source, so this join needs a `condition`.")


def _triples_map(name: str, node: YamlNode, parser: TermParser, named_sources: dict[str, Source]) -> TriplesMap:
    keys = (_SOURCES, "subjects subject s", "predicateobjects predicateobject po", _GRAPHS, CONDITIONS)
    fields = node.fields(*keys, required=("sources",))
    sources = tuple(source_or_name(item, named_sources) for item in fields["sources"].items())
    if not sources:
        raise fields["sources"].error("name at least one source.")
    subjects = tuple(parser.term(item, "iri") for item in items_of(fields, "subjects"))
    for subject in subjects:
        if subject.kind == "literal":
            raise KgdriveError(f"{subject.place}: a subject cannot be a literal. Make it an IRI or a blank node.")
    graphs = _iris(items_of(fields, "graphs"), parser)
    statements = (each for item in items_of(fields, "predicateobjects") for each in _statements(item, parser, graphs))
    return TriplesMap(name, sources, subjects, tuple(statements), parser.conditions(fields), node.place)


def _iris(nodes: list[YamlNode], parser: TermParser) -> tuple[Term, ...]:
    """Parses predicates or graphs, which must be IRIs."""
    terms = tuple(parser.term(node, "iri") for node in nodes)
    for term in terms:
        if term.kind != "iri":
            raise KgdriveError(f"{term.place}: a predicate or a graph must be an IRI.")
    return terms


def _predicates(nodes: list[YamlNode], parser: TermParser) -> list[Term]:
    """Parses predicates, where `a` is short for rdf:type."""
    return [Term(_TYPE, "iri", node.place) if node.yaml.value == "a" else _iris([node], parser)[0] for node in nodes]


def _statements(node: YamlNode, parser: TermParser, graphs: tuple[Term, ...]) -> list[Statement]:
    """Parses an entry under `predicateobjects` into a statement for each of its predicates with each of its objects."""
    if node.is_dict:
        keys = ("predicates predicate p", "objects object o", "inversepredicates inversepredicate i")
        fields = node.fields(*keys, *OBJECT_KEYS, _GRAPHS, CONDITIONS, required=("predicates", "objects"))
    elif len(node.items()) in (2, 3):
        fields = dict(zip(("predicates", "objects", "annotation"), node.items(), strict=False))
    else:
        raise node.error("expected [predicate, object] or [predicate, object, datatype].")
    graphs += _iris(items_of(fields, "graphs"), parser)
    conditions = parser.conditions(fields)
    objects = fields["objects"].items()
    if len(objects) == 2 and re.fullmatch(r"xsd:\w+|.*~lang", str(objects[1].yaml.value)):
        raise objects[1].error("this reads as a second object. Put a value and its datatype or language in [[ ]].")
    statements = []
    for inverse, key in ((False, "predicates"), (True, "inversepredicates")):
        for predicate in _predicates(items_of(fields, key), parser):
            for item in objects:
                if next(parser.statement_count) > limits.STATEMENTS:
                    raise item.error(f"over {limits.STATEMENTS:,} pairs of predicate and object. Split the mapping.")
                target = _object(item, predicate, fields, parser)
                if inverse and isinstance(target, Term) and target.kind == "literal":
                    raise item.error("an inverse predicate needs an IRI as its object. Add ~iri.")
                statements.append(Statement(predicate, target, graphs, conditions, inverse))
    return statements


def _object(node: YamlNode, predicate: Term, pair: dict[str, YamlNode], parser: TermParser) -> Term | Join:
    """Parses an object. `pair` holds the fields of its entry, which may set the type, datatype or language."""
    if node.has("mapping m"):
        if extra := {"annotation", *OBJECT_KEYS} & pair.keys():
            raise pair[min(extra)].error("a join takes no type, datatype or language.")
        return parser.join(node)
    kind = parser.kind(pair, "iri" if predicate.value == _TYPE else "literal")
    term = parser.with_fields(parser.term(node, kind), pair)
    return parser.with_annotation(term, pair["annotation"]) if "annotation" in pair else term
