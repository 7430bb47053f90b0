"""Reads RML's term maps, which give subjects, predicates, objects and graphs, into `Term` objects."""

from dataclasses import dataclass, replace

from kgdrive._common.errors import suggest
from kgdrive.mapping.build import (
    gives_valid_iris,
    iri_term,
    make_template,
    new_blank_node,
    with_datatype,
    with_language,
)
from kgdrive.mapping.rml.expressions import EXPRESSION_KEYS, VALUES, ExpressionReader
from kgdrive.mapping.rml.logical_targets import TARGET_KEYS, targets_of
from kgdrive.mapping.rml.turtle import RmlNode
from kgdrive.mapping.term_rules import Expression, FunctionCall, Kind, Template, Term

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("IRI", "URI", "UnsafeIRI", "UnsafeURI"), "iri"),
    "BlankNode": "blank",
    "Literal": "literal",
}
_ANNOTATIONS = ("datatype", "datatypeMap", "language", "languageMap")
_OWN_KEYS = {"subject": ("class", "graph", "graphMap"), "object": _ANNOTATIONS}


@dataclass(frozen=True)
class TermMapReader:
    """Reads the term maps of one triples map.

    Attributes:
        base: The IRI that is put before relative IRIs, if there is one.
        is_todays: Whether the triples map is in today's RML, which makes errors of some things that the older allows.
    """

    expressions: ExpressionReader
    base: str | None
    is_todays: bool

    def terms(self, node: RmlNode, role: str) -> list[Term]:
        """Reads the terms of a `role`, such as "graph", which are given as constants or as `graphMap`s."""
        constants = [self.constant(each, role) for each in node.all(role)]
        return constants + [self.term_map(each, role) for each in node.all(role + "Map")]

    def constant(self, node: RmlNode, role: str, kind: Kind | None = None) -> Term:
        """Reads a fixed term. Where only an IRI can stand, or `kind` asks for one, a text counts as an IRI."""
        value = make_template([node.text()])
        if role == "language":
            return Term(value, "literal", node.place)
        if node.is_iri or kind == "iri" or (kind is None and role != "object"):
            # A text such as "School" is no IRI, and so does not get the base.
            return iri_term(value, node.place, self.base if node.is_iri or kind else None)
        term = Term(value, kind or "literal", node.place)
        if node.term.language:
            return with_language(term, Term(Template((node.term.language,)), "literal", node.place))
        if node.term.datatype:
            return with_datatype(term, iri_term(Template((str(node.term.datatype),)), node.place, None))
        return term

    def term_map(self, node: RmlNode, role: str) -> Term:
        node.allow(*EXPRESSION_KEYS, *TARGET_KEYS, "condition", *_OWN_KEYS.get(role, ()))
        term_type = node.optional("termType")
        if term_type and term_type.name not in _KINDS:
            raise term_type.error(f"{term_type.name!r} is not a type of term. {suggest(term_type.name, _KINDS)}")
        kind = _KINDS[term_type.name] if term_type else None
        if kind == "blank" and not node.all(*VALUES):
            term = new_blank_node(node.place)
        elif (value := node.one(*VALUES)) in node.all("constant"):
            if kind == "blank" and self.is_todays:
                raise value.error("a constant cannot have the term type BlankNode. Use a template.")
            term = self.constant(value, role, kind)
        else:
            is_literal = role == "language" or (role == "object" and not _is_plain_template(node))
            kind = kind or ("literal" if is_literal else "iri")
            term = self._computed(self.expressions.expression(node), kind, term_type.name if term_type else "", value)
        node.optional("language", "languageMap")
        for language in self.terms(node, "language"):
            term = with_language(term, language)
        for datatype in self.terms(node, "datatype"):
            term = with_datatype(term, datatype)
        conditions = (*term.conditions, *map(self._condition, node.all("condition")))
        return replace(term, conditions=conditions, targets=term.targets + targets_of(node, self.expressions))

    def _computed(self, value: Expression, kind: Kind, term_type: str, node: RmlNode) -> Term:
        """Builds a term from an expression. RML writes a YARRRML condition as a call of `trueCondition` around it."""
        conditions = []
        while isinstance(value, FunctionCall) and value.function == "trueCondition":
            (_, test), (_, inner) = value.arguments
            if not isinstance(test, FunctionCall):
                break
            conditions.append(test)
            value = inner
        if kind != "iri":
            return Term(value, kind, node.place, conditions=tuple(conditions))
        if term_type == "URI" and isinstance(value, Template) and value.constant is None:
            value = replace(value, encoding="uri")
        term = iri_term(value, node.place, self.base, encoded=not term_type.startswith("Unsafe"))
        return replace(term, conditions=tuple(conditions), strict=self.is_todays and not gives_valid_iris(term.value))

    def _condition(self, node: RmlNode) -> FunctionCall:
        if not isinstance(call := self.expressions.argument(node), FunctionCall):
            raise node.error("a condition must be a function call.")
        return call


def _is_plain_template(node: RmlNode) -> bool:
    return bool(node.all("template")) and not node.all(*_ANNOTATIONS)
