"""Reads RML's expression maps: constants, references, templates and function calls.

A call is either a `functionExecution` of today's RML-FNML, or the older `fnml:functionValue`, which is written like a
triples map whose predicates are the parameters.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from kgdrive._common import limits
from kgdrive.mapping.build import make_template
from kgdrive.mapping.functions.calls import giving_iris, make_call
from kgdrive.mapping.functions.table import RANDOM
from kgdrive.mapping.names import local_name
from kgdrive.mapping.rml.turtle import RmlNode
from kgdrive.mapping.rules import Source
from kgdrive.mapping.term_rules import Expression, FunctionCall, Reference, Template

VALUES = ("constant", "reference", "column", "template", "functionValue", "functionExecution", "execution")
EXPRESSION_KEYS = (*VALUES, "return", "returnMap", "inverseExpression", "termType")
_TEMPLATE_TOKEN = re.compile(r"\{((?:\\[\\{}]|[^\\{}])+)\}|((?:\\[\\{}]|[^\\{}])+)|.", re.DOTALL)
_OUTPUT_NAME = re.compile(r"o_\w+|output\w*|\w+Out(put)?")


@dataclass(frozen=True)
class ExpressionReader:
    """Reads the expressions that are evaluated on one source.

    Attributes:
        side: In a join's condition, "s" for the subject's row and "o" for the object's. Elsewhere it is None.
        depth: The number of calls around the expressions.
        call_count: Numbers the calls that were read, since a few shared resources can stand for billions of calls.
    """

    source: Source
    side: str | None = None
    depth: int = 0
    call_count: Iterator[int] = field(default_factory=lambda: count(1))

    def expression(self, node: RmlNode) -> Expression:
        """Reads the value of an expression map, which is exactly one of `VALUES`."""
        value = node.one(*VALUES)
        if node.all("constant"):
            return make_template([value.text()])
        if node.all("reference", "column"):
            return self.reference(value, value.text())
        if node.all("template"):
            return self.template(value)
        for output in self.constants(node, "return"):
            if not _OUTPUT_NAME.fullmatch(name := local_name(output.text())):
                raise output.error(f"{name!r} is not a function's output. Remove it, since each function has one.")
        return self._call(value, is_older=bool(node.all("functionValue")))

    def reference(self, node: RmlNode, text: str) -> Reference:
        # YARRRML's reference parser expands the prefix in `$(dc:title)`. No XPath or SQL name is such an IRI.
        if self.source.format in ("xml", "sql") and re.match("https?://", text):
            known = ((prefix, iri) for prefix, iri in node.file.prefixes.items() if prefix and text.startswith(iri))
            if longest := max(known, key=lambda pair: len(pair[1]), default=None):
                text = f"{longest[0]}:{text.removeprefix(longest[1])}"
        return Reference(text, node.place, side=self.side)

    @staticmethod
    def constants(node: RmlNode, name: str) -> list[RmlNode]:
        """Returns the fixed values of a property, whether they are given as `name` or as a constant `nameMap`."""
        return [*node.all(name), *(each.one("constant") for each in node.all(name + "Map"))]

    def template(self, node: RmlNode) -> Template:
        parts: list[str | Reference] = []
        for token in _TEMPLATE_TOKEN.finditer(node.text()):
            if token.lastindex is None:
                raise node.error(
                    f"the template {node.text()!r} has a stray {token[0]!r}. "
                    "Put a backslash before each brace or backslash that is part of a text or a name."
                )
            text = re.sub(r"\\(.)", r"\1", token[token.lastindex])
            parts.append(self.reference(node, text) if token[1] else text)
        return make_template(parts)

    def _call(self, node: RmlNode, is_older: bool) -> FunctionCall:
        if self.depth >= limits.YAML_DEPTH or next(self.call_count) > limits.YAML_NODES // 10:
            raise node.error("too many function calls, or a call contains itself. Simplify them.")
        inner = replace(self, depth=self.depth + 1)
        functions = self.constants(node, "function")
        if is_older:
            node.allow("predicateObjectMap", "logicalSource", "logicalTable", "subjectMap", "subject")
        else:
            node.allow("function", "functionMap", "input")
        arguments: list[tuple[str, Expression]] = []
        for pair in node.all("predicateObjectMap", "input"):
            name_key, value_keys = ("predicate", ("object",)) if is_older else ("parameter", ("inputValue", "value"))
            maps = tuple(key + "Map" for key in value_keys)
            pair.allow(name_key, name_key + "Map", *value_keys, *maps)
            if not (names := self.constants(pair, name_key)) or not pair.all(*value_keys, *maps):
                raise pair.error(f"a function's argument needs a {name_key!r} and a value. Add what is missing.")
            for name in names:
                if re.fullmatch(r".*/function(/ontology)?#executes", name.text()):
                    functions += self.constants(pair, "object")
                    continue
                arguments += [(name.text(), make_template([each.text()])) for each in pair.all(*value_keys)]
                arguments += [(name.text(), inner.argument(each)) for each in pair.all(*maps)]
        if len(functions) != 1:
            raise node.error("a call must name exactly one function.")
        return make_call(functions[0].text(), arguments, functions[0].place, Path(node.file.name).parent)

    def argument(self, node: RmlNode) -> Expression:
        """Reads an expression map that gives a value to a function or a join."""
        node.allow(*EXPRESSION_KEYS, "parentTermMap", "datatype", "datatypeMap", "language", "languageMap")
        if parent := node.optional("parentTermMap"):
            if self.side == "o":
                raise parent.error("a 'parentTermMap' cannot lie inside another.")
            return replace(self, side="o").argument(parent)
        kind = found.name if (found := node.optional("termType")) else None
        if kind == "BlankNode" and not node.all(*VALUES):
            return make_call(RANDOM, (), node.place, Path())
        return giving_iris(self.expression(node)) if kind == "IRI" else self.expression(node)
