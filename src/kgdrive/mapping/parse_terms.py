"""YARRRML's syntax for single values: prefixes, templates, functions, terms and joins."""

import re
from dataclasses import dataclass, replace
from typing import get_args

from pyoxigraph import NamedNode

from kgdrive.errors import suggest
from kgdrive.mapping.document import Node, items_of
from kgdrive.mapping.functions import FUNCTIONS, NAMESPACES
from kgdrive.mapping.literals import XSD_NAMES, language_tag
from kgdrive.mapping.rules import XSD, Call, Expression, Join, Kind, Reference, Template, Term

CONDITIONS = "conditions condition c"
_FUNCTION, _PARAMETERS, _VALUE = "function fn f", "parameters pms", "value v"
_REFERENCE = re.compile(r"(?<!\\)\$\(((?:\\.|[^\\)])*)\)")
_PREFIXED = re.compile(r"([A-Za-z][\w.+-]*|):(?!//)(.*)", re.DOTALL)
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_SCHEMES_WITHOUT_HOST = {"urn", "mailto", "tag", "tel", "did", "doi", "data", "file"}


def is_absolute(iri: str) -> bool:
    return _SCHEME.match(iri) is not None


@dataclass(frozen=True)
class TermParser:
    prefixes: dict[str, str]
    base: str | None

    def term(self, node: Node, kind: Kind) -> Term:
        """A subject, predicate, object or graph; `kind` applies unless the text says otherwise."""
        if node.is_list:
            value, *annotations = node.items() or [node]
            if len(annotations) > 1 or value.is_list:
                raise node.error("expected [value], [value, datatype] or [value, language~lang].")
            return self.annotated(self.term(value, kind), annotations[0]) if annotations else self.term(value, kind)
        if not node.is_dict:
            return self._plain_term(node, kind)
        keys = (_FUNCTION, _PARAMETERS) if node.has(_FUNCTION) else (_VALUE,)
        fields = node.fields(*keys, "type", "datatype", "language", CONDITIONS, required=(keys[0].split()[0],))
        if "type" in fields:
            kind = self._kind(fields["type"], fields["type"].text())
        if "function" in fields:
            term = Term(self._call(node, fields), kind, node.place)
        else:
            term = replace(self.term(fields["value"], kind), place=node.place)
        if "datatype" in fields:
            term = self._with_datatype(term, fields["datatype"])
        if "language" in fields:
            term = self._with_language(term, fields["language"], fields["language"].text())
        return replace(term, conditions=term.conditions + self.conditions(fields))

    def annotated(self, term: Term, annotation: Node) -> Term:
        """`term` with the datatype or `language~lang` that follows it in a list."""
        text = annotation.text()
        if text.endswith("~lang"):
            return self._with_language(term, annotation, text.removesuffix("~lang"))
        return self._with_datatype(term, annotation)

    def conditions(self, fields: dict[str, Node]) -> tuple[Call, ...]:
        return tuple(self._nested_call(node) for node in items_of(fields, "conditions"))

    def join(self, node: Node) -> Join:
        fields = node.fields("mapping m", CONDITIONS)
        keys = []
        for condition in items_of(fields, "conditions"):
            call = condition.fields(_FUNCTION, _PARAMETERS, required=("function",))
            if self._function_name(call["function"]) != "equal":
                raise condition.error("only `equal` is supported as a join condition.")
            arguments = self._arguments(condition, "equal", call)
            sides = {
                side.text() if side else usual: value for (value, side), usual in zip(arguments, "so", strict=True)
            }
            if sides.keys() != {"s", "o"}:
                raise condition.error("a join compares one value from `s` with one from `o`.")
            keys.append((self._expression(sides["s"]), self._expression(sides["o"])))
        return Join(fields["mapping"].text(), tuple(keys), node.place)

    def _plain_term(self, node: Node, kind: Kind) -> Term:
        text = node.text()
        if marked := re.fullmatch(r"(.*)~(ir[il]|ur[il]|b(?:lank|node)\w*|literal)", text, re.DOTALL | re.IGNORECASE):
            text, kind = marked[1], self._kind(node, marked[2])
        if kind == "iri" and not text.startswith("$("):
            text = self._expand(node, text)
        value = self._template(node, text)
        if kind == "iri" and isinstance(value, Template):
            value = self._absolute(node, value)
        return Term(value, kind, node.place)

    def _absolute(self, node: Node, template: Template) -> Template:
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

    def _with_datatype(self, term: Term, node: Node) -> Term:
        self._check_plain_literal(term, node)
        if re.fullmatch(r"[a-z]{2}(-\w+)?", node.text()):
            raise node.error(f"{node.text()!r} is not a datatype. For a language, write {node.text()}~lang.")
        datatype = self._plain_term(node, "iri")
        iri = datatype.value.constant if isinstance(datatype.value, Template) else None
        if iri and iri.startswith(XSD) and (name := iri.removeprefix(XSD)) not in XSD_NAMES:
            raise node.error(f"xsd:{name} is not a datatype. {suggest(name, XSD_NAMES)}")
        return replace(term, datatype=datatype)

    def _with_language(self, term: Term, node: Node, text: str) -> Term:
        self._check_plain_literal(term, node)
        language = self._template(node, text)
        if isinstance(language, Template) and language.constant is not None:
            try:
                language_tag(language.constant)
            except ValueError as error:
                raise node.error(str(error)) from None
        return replace(term, language=language)

    @staticmethod
    def _check_plain_literal(term: Term, node: Node) -> None:
        if term.kind != "literal" or term.datatype or term.language:
            raise node.error("only a literal takes a datatype or a language, and only one of the two.")

    @staticmethod
    def _kind(node: Node, name: str) -> Kind:
        kinds: tuple[Kind, ...] = get_args(Kind)
        for kind in kinds:
            if kind == name.removesuffix("node"):
                return kind
        raise node.error(f"{name!r} is not a type of term. {suggest(name, kinds)}")

    def _expand(self, node: Node, text: str) -> str:
        prefixed = _PREFIXED.fullmatch(text)
        if prefixed and prefixed[1] in self.prefixes:
            return self.prefixes[prefixed[1]] + prefixed[2]
        if prefixed and prefixed[1] not in _SCHEMES_WITHOUT_HOST:
            raise node.error(f"the prefix {prefixed[1]!r} is unknown. Declare it under `prefixes`.")
        return text

    @staticmethod
    def _template(node: Node, text: str) -> Reference | Template:
        parts: list[str | Reference] = []
        for position, piece in enumerate(_REFERENCE.split(text)):
            if position % 2:
                parts.append(Reference(re.sub(r"\\(.)", r"\1", piece), node.place))
            elif re.search(r"(?<!\\)\$\(", piece):
                raise node.error(f"a `$(` in {text!r} is never closed. Add the `)`.")
            elif piece:
                parts.append(re.sub(r"\\([$()])", r"\1", piece))
        return parts[0] if len(parts) == 1 and isinstance(parts[0], Reference) else Template(tuple(parts))

    def _expression(self, node: Node) -> Expression:
        return self._nested_call(node) if node.is_dict else self._template(node, node.text())

    def _nested_call(self, node: Node) -> Call:
        return self._call(node, node.fields(_FUNCTION, _PARAMETERS, required=("function",)))

    def _call(self, node: Node, fields: dict[str, Node]) -> Call:
        name = self._function_name(fields["function"])
        given = self._arguments(node, name, fields)
        if any(side and side.text() != "s" for _, side in given):
            raise node.error("only a join condition can take a value from `o`.")
        arguments = tuple(self._expression(value) for value, _ in given)
        first_constant = len(arguments) - FUNCTIONS[name].constants
        for (value, _), argument in zip(given[first_constant:], arguments[first_constant:], strict=True):
            if not isinstance(argument, Template) or argument.constant is None:
                raise value.error(f"this parameter of {name} must be fixed text.")
        return Call(name, arguments)

    def _function_name(self, node: Node) -> str:
        if "(" in node.text():
            raise node.error("inline function calls are not supported. List the values under `parameters`.")
        name = self._local_name(node)
        if name not in FUNCTIONS:
            raise node.error(f"the function {node.text()!r} is not supported. {suggest(name, FUNCTIONS)}")
        return name

    def _local_name(self, node: Node) -> str:
        name = self._expand(node, node.text())
        return next((name.removeprefix(space) for space in NAMESPACES if name.startswith(space)), name)

    def _arguments(self, node: Node, function: str, fields: dict[str, Node]) -> list[tuple[Node, Node | None]]:
        """Each parameter's value and, if given, its side of a join; in the function's order."""
        parameters = FUNCTIONS[function].parameters
        positions = {spelling: i for i, spellings in enumerate(parameters) for spelling in spellings.split()}
        given: dict[int, tuple[Node, Node | None]] = {}
        for item in items_of(fields, "parameters"):
            if item.is_dict:
                entry = item.fields("parameter pm", _VALUE, "from", required=("parameter", "value"))
            elif len(item.items()) in (2, 3):
                entry = dict(zip(("parameter", "value", "from"), item.items(), strict=False))
            else:
                raise item.error("expected [parameter, value].")
            name = self._local_name(entry["parameter"])
            if name not in positions:
                raise item.error(f"{function} has no parameter {name!r}. {suggest(name, positions)}")
            if positions[name] in given:
                raise item.error(f"the parameter {name!r} is given twice. Keep one.")
            given[positions[name]] = (entry["value"], entry.get("from"))
        for position, spellings in enumerate(parameters):
            if position not in given:
                raise node.error(f"{function} needs the parameter {spellings.split()[0]!r}. Add it.")
        return [given[position] for position in range(len(parameters))]
