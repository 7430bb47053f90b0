"""Parses the expressions in a YARRRML mapping: prefixed names, `$(column)` templates and function calls.

`parse_terms` builds on this to parse whole subjects, predicates and objects.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kgdrive._common import limits
from kgdrive._common.errors import suggest
from kgdrive.mapping.document import YamlNode, items_of
from kgdrive.mapping.functions import FUNCTIONS, NAMESPACES
from kgdrive.mapping.rules import Expression, FunctionCall, Reference, Template

FUNCTION, PARAMETERS, VALUE = "function fn f", "parameters pms", "value v"
_REFERENCE = re.compile(r"(?<!\\)\$\(((?:\\.|[^\\)]){0,1000})\)")
_PREFIXED = re.compile(r"([A-Za-z][\w.+-]*|):(?!//)(.*)", re.DOTALL)
_SCHEMES_WITHOUT_HOST = {"urn", "mailto", "tag", "tel", "did", "doi", "data", "file"}
_CALL_TOKEN = re.compile(r""""[^"]*"|'[^']*'|\$\((?:\\.|[^\\)]){0,1000}\)|.""", re.DOTALL)

_Argument = tuple[YamlNode, YamlNode | None]  # a value and, if it is given, its side of a join: "s" or "o"


@dataclass(frozen=True)
class ExpressionParser:
    """Parses expressions with a document's `prefixes` and its `external` constants, which are written `$(_name)`."""

    prefixes: dict[str, str]
    external: dict[str, str]

    def _expand_prefix(self, node: YamlNode, text: str) -> str:
        prefixed = _PREFIXED.fullmatch(text)
        if prefixed and prefixed[1] in self.prefixes:
            return self.prefixes[prefixed[1]] + prefixed[2]
        if prefixed and prefixed[1] not in _SCHEMES_WITHOUT_HOST:
            raise node.error(f"the prefix {prefixed[1]!r} is unknown. Declare it under `prefixes`.")
        return text

    def _template(self, node: YamlNode, text: str) -> Reference | Template:
        """Parses text that may hold `$(column)`. A reference on its own is returned as it is, to keep its type."""
        parts: list[str | Reference] = []
        for position, piece in enumerate(_REFERENCE.split(text)):
            is_reference = position % 2 == 1  # `split` gives fixed text and references in turn
            if is_reference and piece.startswith("_") and piece[1:] in self.external:
                parts.append(self.external[piece[1:]])
            elif is_reference:
                parts.append(Reference(re.sub(r"\\(.)", r"\1", piece), node.place))
            elif re.search(r"(?<!\\)\$\(", piece):
                raise node.error(f"a `$(` in {text!r} is never closed. Add the `)`.")
            elif piece:
                parts.append(re.sub(r"\\([$()])", r"\1", piece))
        return parts[0] if len(parts) == 1 and isinstance(parts[0], Reference) else Template(tuple(parts))

    def _expression(self, node: YamlNode, is_iri: bool = False) -> Expression:
        if node.is_dict:
            return self._nested_call(node, is_iri)
        text = self._expand_prefix(node, node.text().removesuffix("~iri")) if is_iri else node.text()
        return self._template(node, text)

    def _nested_call(self, node: YamlNode, is_iri: bool = False) -> FunctionCall:
        return self._call(node, node.fields(FUNCTION, PARAMETERS, required=("function",)), is_iri)

    def _call(self, node: YamlNode, fields: dict[str, YamlNode], is_iri: bool) -> FunctionCall:
        """Parses a function call from its fields. `is_iri` says that the call's result is used as an IRI."""
        name = self._function_name(fields["function"])
        function = FUNCTIONS[name]
        given = self._arguments(node, name, fields)
        if any(side and side.text() != "s" for _, side in given):
            raise node.error("only a join condition can take a value from `o`.")
        arguments = []
        for position, (value, _) in enumerate(given):
            argument = self._expression(value, is_iri and position in function.passed_through)
            is_constant = isinstance(argument, Template) and argument.constant is not None
            if position >= len(given) - function.constant_count and not is_constant:
                raise value.error(f"this parameter of {name} must be fixed text.")
            arguments.append(argument)
        return FunctionCall(name, tuple(arguments))

    def _function_name(self, node: YamlNode) -> str:
        name = self._local_name(node.with_text(node.text().partition("(")[0].strip()))
        if name not in FUNCTIONS:
            raise node.error(f"the function {node.text()!r} is not supported. {suggest(name, FUNCTIONS)}")
        return name

    def _local_name(self, node: YamlNode) -> str:
        """Returns the name of a function or a parameter without its GREL or IDLab namespace."""
        name = self._expand_prefix(node, node.text())
        return next((name.removeprefix(space) for space in NAMESPACES if name.startswith(space)), name)

    def _arguments(self, node: YamlNode, function: str, fields: dict[str, YamlNode]) -> list[_Argument]:
        """Returns a call's arguments, in the order of the function's parameters."""
        parameters = FUNCTIONS[function].parameters
        positions = {spelling: i for i, spellings in enumerate(parameters) for spelling in spellings.split()}
        given: dict[int, _Argument] = {}
        for item in (*_inline_parameters(fields["function"]), *items_of(fields, "parameters")):
            if item.is_dict:
                entry = item.fields("parameter pm", VALUE, "from", required=("parameter", "value"))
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


def _inline_parameters(function: YamlNode) -> Iterator[YamlNode]:
    """Rewrites the arguments in the shortcut `name(parameter = value, ...)` as they would stand under `parameters`."""
    _, bracket, rest = function.text().strip().partition("(")
    if not bracket:
        return
    pairs, depth = [""], 0
    for token in _CALL_TOKEN.findall(rest[:-1]):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if depth > limits.YAML_DEPTH:
            raise function.error(f"calls are nested over {limits.YAML_DEPTH} deep. Simplify them.")
        if token == "," and not depth:
            pairs.append("")
        else:
            pairs[-1] += token
    if depth or not rest.endswith(")") or not all("=" in pair for pair in pairs):
        raise function.error("expected function(parameter = value, parameter = value).")
    for name, text in (map(str.strip, pair.split("=", 1)) for pair in pairs):
        value = function.with_text(text[1:-1] if re.fullmatch(r"([\"']).*\1", text, re.DOTALL) else text)
        if re.match(r"[\w:-]+\([\w: -]+=", text):  # the value is itself a call
            value = function.with_entries(function=value)
        yield function.with_entries(parameter=function.with_text(name), value=value)
