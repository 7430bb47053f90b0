"""Parses the expressions in a YARRRML mapping: prefixed names, `$(column)` templates and function calls.

`parse_terms` builds on this to parse whole subjects, predicates and objects.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from kgdrive._common import limits
from kgdrive.mapping.build import make_template
from kgdrive.mapping.document import YamlNode, items_of
from kgdrive.mapping.functions.calls import giving_iris, make_call, returned_parameters
from kgdrive.mapping.functions.table import function_name
from kgdrive.mapping.functions.text import regex_in
from kgdrive.mapping.names import local_name
from kgdrive.mapping.term_rules import Expression, FunctionCall, Reference, Template

FUNCTION, PARAMETERS, VALUE = "function fn f", "parameters pms", "value v"
# A reference ends at the `)` that pairs with its `$(`, as in `$(count(disk))`. If its parentheses do not pair up, or
# one has a backslash, it ends at the first `)` without a backslash.
_PLAIN = r"\\[^()]|\$(?!\()|[^\\()$]"
_PAIRED = reduce(lambda inner, _: rf"(?:{_PLAIN}|\({inner}\))*", range(10), f"(?:{_PLAIN})*")
_INSIDE = rf"{_PAIRED}|(?:\\.|[^\\)]){{0,1000}}"
_REFERENCE = re.compile(rf"(?<!\\)\$\(({_INSIDE})\)")
_PREFIXED = re.compile(r"([A-Za-z][\w.+-]*|):(?!//)(.*)", re.DOTALL)
_SCHEMES_WITHOUT_HOST = {"urn", "mailto", "tag", "tel", "did", "doi", "data", "file", "geo"}
_CALL_TOKEN = re.compile(rf""""[^"]*"|'[^']*'|\$\((?:{_INSIDE})\)|.""", re.DOTALL)
_SIDES = {"s": "s", "subject": "s", "o": "o", "object": "o"}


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

    def _expand_in_literal(self, text: str) -> str:
        """Expands a known prefix as YARRRML's reference parser does: not before a space, nor in a text with a URL."""
        prefixed = _PREFIXED.fullmatch(text)
        if (
            not prefixed
            or prefixed[1] not in self.prefixes
            or prefixed[2].startswith(" ")
            or re.search("https?://", text)
        ):
            return text
        return self.prefixes[prefixed[1]] + prefixed[2]

    def _template(self, node: YamlNode, text: str, side: str | None = None) -> Reference | Template:
        """Parses text that may hold `$(column)`. A reference on its own is returned as it is, to keep its type."""
        parts: list[str | Reference] = []
        for position, piece in enumerate(_REFERENCE.split(text)):
            is_reference = position % 2 == 1  # `split` gives fixed text and references in turn
            if is_reference and piece.startswith("_") and piece[1:] in self.external:
                parts.append(self.external[piece[1:]])
            elif is_reference:
                parts.append(Reference(re.sub(r"\\(.)", r"\1", piece), node.place, side=side))
            elif re.search(r"(?<!\\)\$\(", piece):
                raise node.error(f"a `$(` in {text!r} is never closed. Add the `)`.")
            elif piece:
                parts.append(re.sub(r"\\([$():])", r"\1", piece))
        return parts[0] if len(parts) == 1 and isinstance(parts[0], Reference) else make_template(parts)

    def _argument(self, node: YamlNode, is_iri: bool, side: str | None) -> Expression:
        """Parses a parameter's value. `side` is the row of a join that its columns come from, if that is given."""
        if node.is_dict:
            return self._nested_call(node, is_iri, side)
        text = node.text()
        if regex_in(text) and not _REFERENCE.search(text):  # the backslashes are the regular expression's own
            return Template((text,))
        if is_iri or text.endswith("~iri"):
            return giving_iris(self._template(node, self._expand_prefix(node, text.removesuffix("~iri")), side))
        return self._template(node, self._expand_in_literal(text), side)

    def _nested_call(self, node: YamlNode, is_iri: bool = False, side: str | None = None) -> FunctionCall:
        # Inside a join's condition, a call may name the other mapping once more.
        fields = node.fields(FUNCTION, PARAMETERS, "type", "mapping m", required=("function",))
        return self._call(node, fields, is_iri or _is_iri(fields), side)

    def _call(self, node: YamlNode, fields: dict[str, YamlNode], is_iri: bool, side: str | None = None) -> FunctionCall:
        """Parses a function call from its fields. `is_iri` says that the call's result is used as an IRI."""
        function = self._expand_prefix(fields["function"], fields["function"].text().partition("(")[0].strip())
        returned = returned_parameters(function_name(function)) if is_iri else set()
        arguments = []
        for item in (*_inline_parameters(fields["function"]), *items_of(fields, "parameters")):
            if item.is_dict:
                entry = item.fields("parameter pm", VALUE, "from", "type", required=("parameter", "value"))
            elif len(item.items()) in (2, 3):
                entry = dict(zip(("parameter", "value", "from"), item.items(), strict=False))
            else:
                raise item.error("expected [parameter, value].")
            if "from" in entry and entry["from"].text() not in _SIDES:
                raise item.error("a value comes from `s`, the subject's row, or from `o`, the object's.")
            name = self._expand_prefix(entry["parameter"], entry["parameter"].text())
            own_side = _SIDES[entry["from"].text()] if "from" in entry else side
            gives_iri = local_name(name) in returned or _is_iri(entry)
            arguments += [(name, self._argument(value, gives_iri, own_side)) for value in entry["value"].items()]
        return make_call(function, arguments, node.place, Path(node.file).parent)


def _is_iri(fields: dict[str, YamlNode]) -> bool:
    """Tells whether the `type` of a parameter's value is `iri`."""
    kind = fields["type"].text() if "type" in fields else "literal"
    if kind not in ("iri", "literal"):
        raise fields["type"].error(f"a parameter of the type {kind!r} is not supported. Use iri or literal.")
    return kind == "iri"


def _inline_parameters(function: YamlNode) -> Iterator[YamlNode]:
    """Rewrites the arguments in the shortcut `name(parameter = value, ...)` as they would stand under `parameters`."""
    _, bracket, rest = function.text().strip().partition("(")
    if not bracket or rest.strip() == ")":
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
        if re.match(r"[\w:-]+\(([\w: -]+=|\)$)", text):  # the value is itself a call
            value = function.with_entries(function=value)
        yield function.with_entries(parameter=function.with_text(name), value=value)
