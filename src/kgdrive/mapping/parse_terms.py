"""Parses the subjects, predicates, objects and graphs of a YARRRML mapping into `Term` and `Join` objects.

A term is an expression (see `parse_calls`) that makes an IRI, a blank node or a literal, perhaps with a datatype, a
language or conditions. `parse_yarrrml` calls this module for each one in the document.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import cast, get_args

from kgdrive._common.errors import suggest
from kgdrive.mapping.build import iri_term, join_keys, new_blank_node, with_datatype, with_language
from kgdrive.mapping.document import YamlNode, items_of
from kgdrive.mapping.parse_calls import FUNCTION, PARAMETERS, VALUE, ExpressionParser
from kgdrive.mapping.parse_targets import TargetParser
from kgdrive.mapping.rules import Join
from kgdrive.mapping.term_rules import Expression, FunctionCall, Kind, Term

CONDITIONS = "conditions condition c"
TARGETS = "targets target t"
OBJECT_KEYS = ("type", "datatype", "language")


@dataclass(frozen=True)
class TermParser(ExpressionParser):
    """Parses the terms of one document.

    Attributes:
        base: The IRI that is put before relative IRIs, if there is one.
        named_targets: The entries under the top-level `targets`.
        statement_count: Numbers the document's statements, so that `parse_yarrrml` can refuse too many.
    """

    base: str | None
    named_targets: dict[str, YamlNode]
    statement_count: Iterator[int] = field(default_factory=lambda: count(1))

    @property
    def target_parser(self) -> TargetParser:
        return TargetParser(self.named_targets, self._template)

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
        fields = node.fields(*keys, *OBJECT_KEYS, CONDITIONS, TARGETS)
        kind = self.kind(fields, kind)
        if "function" in fields:
            term = self._term_of(self._call(node, fields, kind == "iri"), kind, node)
        elif "value" in fields:
            term = replace(self.term(fields["value"], kind), place=node.place)
        elif kind == "blank":
            term = new_blank_node(node.place)
        else:
            raise node.error("'value' is missing. Add it.")
        term = self.with_fields(term, fields)
        targets = self.target_parser.targets(fields["targets"]) if "targets" in fields else ()
        return replace(term, conditions=term.conditions + self.conditions(fields), targets=term.targets + targets)

    def kind(self, fields: dict[str, YamlNode], default: Kind) -> Kind:
        """Returns the kind of term that `fields` names under `type`, or else `default`."""
        return self._kind(fields["type"], fields["type"].text()) if "type" in fields else default

    def with_fields(self, term: Term, fields: dict[str, YamlNode]) -> Term:
        """Returns `term` with the `datatype` or `language` that `fields` gives, if any."""
        if "language" in fields:
            term = with_language(term, self.term(fields["language"], "literal"))
        return self._with_datatype(term, fields["datatype"]) if "datatype" in fields else term

    def with_annotation(self, term: Term, annotation: YamlNode) -> Term:
        """Returns `term` with the datatype or `language~lang` that follows it in a list."""
        text = annotation.text()
        if text.endswith("~lang"):
            return self.with_fields(term, {"language": annotation.with_text(text.removesuffix("~lang"))})
        return self._with_datatype(term, annotation)

    def conditions(self, fields: dict[str, YamlNode]) -> tuple[FunctionCall, ...]:
        return tuple(self._nested_call(node) for node in items_of(fields, "conditions"))

    def joins(self, node: YamlNode) -> list[Join]:
        """Parses an object that names one or more triples maps, with the conditions on which their rows match."""
        fields = node.fields("mapping m", CONDITIONS)
        keys = tuple(pair for call in self.conditions(fields) for pair in join_keys(call, call.place))
        return [Join(parent.text(), keys, node.place) for parent in fields["mapping"].items()]

    def _plain_term(self, node: YamlNode, kind: Kind) -> Term:
        """Parses a term that is written as text, which may end in its kind, as `ex:$(id)~iri` does."""
        text = node.text()
        # Near misses such as ~uri match too, so that they are reported and do not end up in a literal.
        if marked := re.fullmatch(r"(.*)~(ir[il]|ur[il]|b(?:lank|node)\w*|literal)", text, re.DOTALL | re.IGNORECASE):
            text, kind = marked[1], self._kind(node, marked[2])
        if kind == "iri" and (named := re.match(r"\$\(_([^)]*)\)", text)) and named[1] in self.external:
            text = self.external[named[1]] + text[named.end() :]  # the constant may begin with a prefix
        text = self._expand_prefix(node, text) if kind == "iri" else self._expand_in_literal(text)
        return self._term_of(self._template(node, text), kind, node)

    def _term_of(self, value: Expression, kind: Kind, node: YamlNode) -> Term:
        return iri_term(value, node.place, self.base) if kind == "iri" else Term(value, kind, node.place)

    def _with_datatype(self, term: Term, node: YamlNode) -> Term:
        if not node.is_dict and re.fullmatch(r"[a-z]{2}(-\w+)?", node.text()):
            raise node.error(f"{node.text()!r} is not a datatype. For a language, write {node.text()}~lang.")
        return with_datatype(term, self.term(node, "iri"))

    @staticmethod
    def _kind(node: YamlNode, name: str) -> Kind:
        if (kind := name.removesuffix("node")) not in get_args(Kind):
            raise node.error(f"{name!r} is not a type of term. {suggest(name, get_args(Kind))}")
        return cast(Kind, kind)
