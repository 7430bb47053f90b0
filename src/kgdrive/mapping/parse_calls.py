"""YARRRML's syntax for prefixes, templates and function calls."""

import re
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


@dataclass(frozen=True)
class CallParser:
    prefixes: dict[str, str]
    external: dict[str, str]

    def _expand(self, node: YamlNode, text: str) -> str:
        prefixed = _PREFIXED.fullmatch(text)
        if prefixed and prefixed[1] in self.prefixes:
            return self.prefixes[prefixed[1]] + prefixed[2]
        if prefixed and prefixed[1] not in _SCHEMES_WITHOUT_HOST:
            raise node.error(f"the prefix {prefixed[1]!r} is unknown. Declare it under `prefixes`.")
        return text

    def _template(self, node: YamlNode, text: str) -> Reference | Template:
        parts: list[str | Reference] = []
        for position, piece in enumerate(_REFERENCE.split(text)):
            if position % 2 and piece.startswith("_") and piece[1:] in self.external:
                parts.append(self.external[piece[1:]])
            elif position % 2:
                parts.append(Reference(re.sub(r"\\(.)", r"\1", piece), node.place))
            elif re.search(r"(?<!\\)\$\(", piece):
                raise node.error(f"a `$(` in {text!r} is never closed. Add the `)`.")
            elif piece:
                parts.append(re.sub(r"\\([$()])", r"\1", piece))
        return parts[0] if len(parts) == 1 and isinstance(parts[0], Reference) else Template(tuple(parts))

    def _expression(self, node: YamlNode, is_iri: bool = False) -> Expression:
        if node.is_dict:
            return self._nested_call(node, is_iri)
        return self._template(node, self._expand(node, node.text().removesuffix("~iri")) if is_iri else node.text())

    def _nested_call(self, node: YamlNode, is_iri: bool = False) -> FunctionCall:
        return self._call(node, node.fields(FUNCTION, PARAMETERS, required=("function",)), is_iri)

    def _call(self, node: YamlNode, fields: dict[str, YamlNode], is_iri: bool) -> FunctionCall:
        name = self._function_name(fields["function"])
        given = self._arguments(node, name, fields)
        if any(side and side.text() != "s" for _, side in given):
            raise node.error("only a join condition can take a value from `o`.")
        arguments = tuple(
            self._expression(value, is_iri and i in FUNCTIONS[name].results) for i, (value, _) in enumerate(given)
        )
        first_constant = len(arguments) - FUNCTIONS[name].constants
        for (value, _), argument in zip(given[first_constant:], arguments[first_constant:], strict=True):
            if not isinstance(argument, Template) or argument.constant is None:
                raise value.error(f"this parameter of {name} must be fixed text.")
        return FunctionCall(name, arguments)

    def _function_name(self, node: YamlNode) -> str:
        name = self._local_name(node.with_text(node.text().partition("(")[0].strip()))
        if name not in FUNCTIONS:
            raise node.error(f"the function {node.text()!r} is not supported. {suggest(name, FUNCTIONS)}")
        return name

    def _local_name(self, node: YamlNode) -> str:
        name = self._expand(node, node.text())
        return next((name.removeprefix(space) for space in NAMESPACES if name.startswith(space)), name)

    def _arguments(
        self, node: YamlNode, function: str, fields: dict[str, YamlNode]
    ) -> list[tuple[YamlNode, YamlNode | None]]:
        """Each parameter's value and, if given, its side of a join; in the function's order."""
        parameters = FUNCTIONS[function].parameters
        positions = {spelling: i for i, spellings in enumerate(parameters) for spelling in spellings.split()}
        given: dict[int, tuple[YamlNode, YamlNode | None]] = {}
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


def _inline_parameters(function: YamlNode) -> list[YamlNode]:
    """The [parameter, value] pairs in `name(parameter = value, ...)`."""
    _, opened, rest = function.text().strip().partition("(")
    pairs, depth = [""], 0
    for token in _CALL_TOKEN.findall(rest[:-1]):
        depth += (token == "(") - (token == ")")
        if depth > limits.YAML_DEPTH:
            raise function.error(f"calls are nested over {limits.YAML_DEPTH} deep. Simplify them.")
        if token == "," and not depth:
            pairs.append("")
        else:
            pairs[-1] += token
    if opened and (depth or not rest.endswith(")") or not all("=" in pair for pair in pairs)):
        raise function.error("expected function(parameter = value, parameter = value).")
    found = []
    for name, _, text in (map(str.strip, pair.partition("=")) for pair in pairs if opened):
        value = function.with_text(text[1:-1] if re.fullmatch(r"([\"']).*\1", text, re.DOTALL) else text)
        if re.match(r"[\w:-]+\([\w: -]+=", text):
            value = function.with_entry("function", value)
        found.append(function.with_items(function.with_text(name), value))
    return found
