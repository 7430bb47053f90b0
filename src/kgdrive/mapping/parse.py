"""A YARRRML document to `Mapping`. Whatever is not understood is an error with its line."""

import codecs
from pathlib import PurePath

from kgdrive.errors import KgdriveError, suggest
from kgdrive.mapping.document import Node, items_of, load_yaml
from kgdrive.mapping.functions import GREL, IDLAB
from kgdrive.mapping.parse_terms import CONDITIONS, TermParser, is_absolute
from kgdrive.mapping.rules import RDF, RDF_TYPE, XSD, Join, Mapping, Source, Statement, Template, Term, TriplesMap

PREFIXES = {
    "rdf": RDF,
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": XSD,
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "prov": "http://www.w3.org/ns/prov#",
    "sosa": "http://www.w3.org/ns/sosa/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "schema": "http://schema.org/",
    "rr": "http://www.w3.org/ns/r2rml#",
    "grel": GREL,
    "idlab-fn": IDLAB,
}
FORMATS = ("csv", "parquet")
_SOURCES, _GRAPHS = "sources source", "graphs graph g"
_TYPE = Template((RDF_TYPE,))


def parse_mapping(text: str, file: str) -> Mapping:
    try:
        return _mapping(load_yaml(text, file))
    except RecursionError:
        raise KgdriveError(f"{file} is nested too deeply, or an alias contains itself. Flatten it.") from None


def _mapping(root: Node) -> Mapping:
    fields = root.fields("mappings mapping m", "prefixes", "base", _SOURCES, "authors", required=("mappings",))
    declared = fields["prefixes"].entries() if "prefixes" in fields else {}
    base = fields["base"].text() if "base" in fields else None
    if base is not None and not is_absolute(base):
        raise fields["base"].error("`base` must be a full IRI, such as http://example.org/.")
    terms = TermParser(PREFIXES | {name: node.text() for name, node in declared.items()}, base)
    named = {name: _source(node) for name, node in fields["sources"].entries().items()} if "sources" in fields else {}
    maps = {name: _triples_map(name, node, terms, named) for name, node in fields["mappings"].entries().items()}
    for rule in maps.values():
        for statement in rule.statements:
            if isinstance(join := statement.object, Join):
                _check_join(join, rule, maps)
    return Mapping(maps, base)


def _check_join(join: Join, child: TriplesMap, maps: dict[str, TriplesMap]) -> None:
    if join.parent not in maps:
        raise KgdriveError(f"{join.place}: there is no mapping {join.parent!r}. {suggest(join.parent, maps)}")
    if not join.keys and maps[join.parent].sources != child.sources:
        raise KgdriveError(f"{join.place}: {join.parent!r} reads another source, so this join needs a `condition`.")


def _triples_map(name: str, node: Node, terms: TermParser, named: dict[str, Source]) -> TriplesMap:
    keys = (_SOURCES, "subjects subject s", "predicateobjects predicateobject po", _GRAPHS, CONDITIONS)
    fields = node.fields(*keys, required=("sources",))
    sources = tuple(_source_or_name(item, named) for item in fields["sources"].items())
    if not sources:
        raise fields["sources"].error("name at least one source.")
    subjects = tuple(terms.term(item, "iri") for item in items_of(fields, "subjects"))
    for subject in subjects:
        if subject.kind == "literal":
            raise KgdriveError(f"{subject.place}: a subject cannot be a literal. Make it an IRI or a blank node.")
    graphs = _iris(items_of(fields, "graphs"), terms)
    statements = (each for item in items_of(fields, "predicateobjects") for each in _statements(item, terms, graphs))
    return TriplesMap(name, sources, subjects, tuple(statements), terms.conditions(fields), node.place)


def _source_or_name(node: Node, named: dict[str, Source]) -> Source:
    if node.is_list or node.is_dict or (node.text() not in named and not set(node.text()).isdisjoint("~.")):
        return _source(node)
    if node.text() not in named:
        raise node.error(f"there is no source {node.text()!r}. Declare it under `sources`, or write [FILE~csv].")
    return named[node.text()]


def _source(node: Node) -> Source:
    nulls: list[Node] = []
    if node.is_dict:
        keys = ("access", "referenceFormulation", "delimiter", "encoding", "nullValues null")
        fields = node.fields(*keys, required=("access",))
        nulls = items_of(fields, "nullValues")
        options = {key: value.text() for key, value in fields.items() if key != "nullValues"}
    elif len(node.items()) == 1:
        access, marked, formulation = node.items()[0].text().rpartition("~")
        options = {"access": access, "referenceFormulation": formulation} if marked else {"access": formulation}
    else:
        raise node.error("iterators are not supported. Write a source as [FILE~csv] or [FILE~parquet].")
    access = options["access"]
    if "://" in access:
        raise node.error("a source must be a local file. Download it first.")
    suffix = PurePath(access).suffix.lower()
    kind = "parquet" if suffix == ".parquet" else options.get("referenceFormulation", suffix[1:]).lower()
    if kind not in FORMATS:
        raise node.error(f"the source format {kind!r} is not supported. {suggest(kind, FORMATS)}")
    delimiter = options.get("delimiter", "\t" if suffix == ".tsv" else ",").replace("\\t", "\t")
    if len(delimiter.encode()) != 1 or delimiter in "\r\n\0":
        raise node.error("`delimiter` must be one ASCII character.")
    try:
        encoding = codecs.lookup(options.get("encoding", "utf-8")).name
    except LookupError:
        raise node.error(f"the encoding {options['encoding']!r} is unknown. Use a name such as latin-1.") from None
    return Source(access, kind, node.place, delimiter, encoding, tuple(item.text() for item in nulls))


def _iris(nodes: list[Node], terms: TermParser) -> tuple[Term, ...]:
    parsed = tuple(terms.term(node, "iri") for node in nodes)
    for term in parsed:
        if term.kind != "iri":
            raise KgdriveError(f"{term.place}: a predicate or a graph must be an IRI.")
    return parsed


def _predicates(nodes: list[Node], terms: TermParser) -> list[Term]:
    return [Term(_TYPE, "iri", node.place) if node.yaml.value == "a" else _iris([node], terms)[0] for node in nodes]


def _statements(node: Node, terms: TermParser, graphs: tuple[Term, ...]) -> list[Statement]:
    if node.is_dict:
        keys = ("predicates predicate p", "objects object o", "inversepredicates inversepredicate i")
        fields = node.fields(*keys, _GRAPHS, CONDITIONS, required=("predicates", "objects"))
    elif len(node.items()) in (2, 3):
        fields = dict(zip(("predicates", "objects", "annotation"), node.items(), strict=False))
    else:
        raise node.error("expected [predicate, object] or [predicate, object, datatype].")
    graphs += _iris(items_of(fields, "graphs"), terms)
    conditions = terms.conditions(fields)
    statements = []
    for inverse, key in ((False, "predicates"), (True, "inversepredicates")):
        for predicate in _predicates(items_of(fields, key), terms):
            for item in fields["objects"].items():
                target = _object(item, predicate, fields.get("annotation"), terms)
                if inverse and isinstance(target, Term) and target.kind == "literal":
                    raise item.error("an inverse predicate needs an IRI as its object. Add ~iri.")
                statements.append(Statement(predicate, target, graphs, conditions, inverse))
    return statements


def _object(node: Node, predicate: Term, annotation: Node | None, terms: TermParser) -> Term | Join:
    if node.has("mapping m"):
        if annotation:
            raise annotation.error("a join takes no datatype or language.")
        return terms.join(node)
    term = terms.term(node, "iri" if predicate.value == _TYPE else "literal")
    return terms.annotated(term, annotation) if annotation else term
