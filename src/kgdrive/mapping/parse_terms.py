"""Parses the subjects, predicates, objects and graphs of a YARRRML mapping into `Term` and `Join` objects.

A term is an expression (see `parse_calls`) that makes an IRI, a blank node or a literal, perhaps with a datatype, a
language or conditions. `parse` calls this module for each one in the document.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import cast, get_args

from pyoxigraph import NamedNode

from kgdrive._common.errors import suggest
from kgdrive.mapping.document import YamlNode, items_of
from kgdrive.mapping.literals import XSD_NAMES, language_tag
from kgdrive.mapping.parse_calls import FUNCTION, PARAMETERS, VALUE, ExpressionParser
from kgdrive.mapping.rules import XSD, FunctionCall, Join, Kind, Template, Term

CONDITIONS = "conditions condition c"
OBJECT_KEYS = ("type", "datatype", "language")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")


def is_absolute(iri: str) -> bool:
    return _SCHEME.match(iri) is not None


@dataclass(frozen=True)
class TermParser(ExpressionParser):
    """Parses the terms of one document.

    Attributes:
        base: The IRI that is put before relative IRIs, if the document has one.
        statement_count: Numbers the document's statements, so that `parse` can refuse too many.
    """

    base: str | None
    statement_count: Iterator[int] = field(default_factory=lambda: count(1))

    def term(self, node: YamlNode, kind: Kind) -> Term:
        """Parses a term in any of its forms: text, a list or a dictionary. It is of `kind` unless it names another."""
        if node.is_list:
            value, *annotations = node.items() or [node]
            if len(annotations) > 1 or value.is_list:
                raise node.error("expected [value], [value, datatype] or [value, language~lang].")
            term = self.term(value, kind)
            return self.with_annotation(term, annotations[0]) if annotations else term
        if not node.is_dict:
            return self._plain_term(node, kind)
        keys = (FUNCTION, PARAMETERS) if node.has(FUNCTION) else (VALUE,)
        fields = node.fields(*keys, *OBJECT_KEYS, CONDITIONS, required=(keys[0].split()[0],))
        kind = self.kind(fields, kind)
        if "function" in fields:
            term = Term(self._call(node, fields, kind == "iri"), kind, node.place)
        else:
            term = replace(self.term(fields["value"], kind), place=node.place)
        return replace(self.with_fields(term, fields), conditions=term.conditions + self.conditions(fields))

    def kind(self, fields: dict[str, YamlNode], default: Kind) -> Kind:
        """Returns the kind of term that `fields` names under `type`, or else `default`."""
        return self._kind(fields["type"], fields["type"].text()) if "type" in fields else default

    def with_fields(self, term: Term, fields: dict[str, YamlNode]) -> Term:
        """Returns `term` with the `datatype` or `language` that `fields` gives, if any."""
        if "datatype" in fields:
            term = self._with_datatype(term, fields["datatype"])
        if "language" in fields:
            term = self._with_language(term, fields["language"], fields["language"].text())
        return term

    def with_annotation(self, term: Term, annotation: YamlNode) -> Term:
        """Returns `term` with the datatype or `language~lang` that follows it in a list."""
        text = annotation.text()
        if text.endswith("~lang"):
            return self._with_language(term, annotation, text.removesuffix("~lang"))
        return self._with_datatype(term, annotation)

    def conditions(self, fields: dict[str, YamlNode]) -> tuple[FunctionCall, ...]:
        return tuple(self._nested_call(node) for node in items_of(fields, "conditions"))

    def join(self, node: YamlNode) -> Join:
        """Parses an object that names another triples map, with the conditions on which their rows match."""
        fields = node.fields("mapping m", CONDITIONS)
        keys = []
        for condition in items_of(fields, "conditions"):
            call = condition.fields(FUNCTION, PARAMETERS, required=("function",))
            if self._function_name(call["function"]) != "equal":
                raise condition.error("only `equal` is supported as a join condition.")
            arguments = self._arguments(condition, "equal", call)
            # Unless the sides are named, the first value comes from the subject's row and the second from the object's.
            sides = {side.text() if side else "so"[position]: value for position, (value, side) in enumerate(arguments)}
            if sides.keys() != {"s", "o"}:
                raise condition.error("a join compares one value from `s` with one from `o`.")
            keys.append((self._expression(sides["s"]), self._expression(sides["o"])))
        return Join(fields["mapping"].text(), tuple(keys), node.place)

    def _plain_term(self, node: YamlNode, kind: Kind) -> Term:
        """Parses a term that is written as text, which may end in its kind, as `ex:$(id)~iri` does."""
        text = node.text()
        # Near misses such as ~uri match too, so that they are reported and do not end up in a literal.
        if marked := re.fullmatch(r"(.*)~(ir[il]|ur[il]|b(?:lank|node)\w*|literal)", text, re.DOTALL | re.IGNORECASE):
            text, kind = marked[1], self._kind(node, marked[2])
        if kind == "iri" and (named := re.match(r"\$\(_([^)]*)\)", text)) and named[1] in self.external:
            text = self.external[named[1]] + text[named.end() :]  # the constant may begin with a prefix
        if kind == "iri" and not text.startswith("$("):
            text = self._expand_prefix(node, text)
        value = self._template(node, text)
        if kind == "iri" and isinstance(value, Template):
            value = self._absolute_iri(node, value)
        return Term(value, kind, node.place)

    def _absolute_iri(self, node: YamlNode, template: Template) -> Template:
        """Puts the base before a relative IRI template, and checks that the template makes valid IRIs."""
        # References are percent-encoded, so the fixed text alone decides whether the IRIs are valid.
        sample = "".join(part if isinstance(part, str) else "0" for part in template.parts)
        if not is_absolute(sample):
            if self.base is None:
                raise node.error(f"{node.text()!r} is not a full IRI. Give it a prefix, or add a `base`.")
            template, sample = Template((self.base, *template.parts)), self.base + sample
        try:
            NamedNode(sample)
        except ValueError as error:
            raise node.error(f"{node.text()!r} does not make a valid IRI: {error}.") from None
        return template

    def _with_datatype(self, term: Term, node: YamlNode) -> Term:
        self._check_plain_literal(term, node)
        if re.fullmatch(r"[a-z]{2}(-\w+)?", node.text()):
            raise node.error(f"{node.text()!r} is not a datatype. For a language, write {node.text()}~lang.")
        datatype = self._plain_term(node, "iri")
        iri = datatype.value.constant if isinstance(datatype.value, Template) else None
        if iri and iri.startswith(XSD) and (name := iri.removeprefix(XSD)) not in XSD_NAMES:
            raise node.error(f"xsd:{name} is not a datatype. {suggest(name, XSD_NAMES)}")
        return replace(term, datatype=datatype)

    def _with_language(self, term: Term, node: YamlNode, text: str) -> Term:
        self._check_plain_literal(term, node)
        language = self._template(node, text)
        if isinstance(language, Template) and language.constant is not None:
            try:
                language_tag(language.constant)
            except ValueError as error:
                raise node.error(str(error)) from None
        return replace(term, language=language)

    @staticmethod
    def _check_plain_literal(term: Term, node: YamlNode) -> None:
        if term.kind != "literal" or term.datatype or term.language:
            raise node.error("only a literal takes a datatype or a language, and only one of the two.")

    @staticmethod
    def _kind(node: YamlNode, name: str) -> Kind:
        if (kind := name.removesuffix("node")) not in get_args(Kind):
            raise node.error(f"{name!r} is not a type of term. {suggest(name, get_args(Kind))}")
        return cast(Kind, kind)
