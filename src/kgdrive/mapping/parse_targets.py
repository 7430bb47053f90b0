"""Parses the `targets` of a YARRRML mapping: the local files that some of its triples are written to."""

from collections.abc import Callable
from dataclasses import dataclass

from kgdrive._common.errors import suggest
from kgdrive.mapping.document import YamlNode
from kgdrive.mapping.targets import make_target
from kgdrive.mapping.term_rules import Reference, Target, Template

_LOCAL_TYPES = ("localfile", "void", "dcat")


@dataclass(frozen=True)
class TargetParser:
    """Parses the targets of one document.

    Attributes:
        named: The entries under the top-level `targets`.
        template: Parses a node's text, which may hold `$(column)`.
    """

    named: dict[str, YamlNode]
    template: Callable[[YamlNode, str], Reference | Template]

    def targets(self, node: YamlNode) -> tuple[Target, ...]:
        """Parses a term's `targets`, each of which is written out, or is the name or the `id` of a declared one."""
        ids = {each.entries()["id"].text(): each for each in self.named.values() if each.has("id")}
        found = []
        for item in node.items():
            if item.is_list or item.is_dict:
                found.append(self.target(item))
            elif declared := (ids | self.named).get(item.text()):
                found.append(self.target(declared))
            else:
                hint = suggest(item.text(), self.named) if self.named else "Declare it under `targets`."
                raise item.error(f"there is no target {item.text()!r}. {hint}")
        return tuple(found)

    def target(self, node: YamlNode) -> Target:
        """Parses a target in its long form, with keys, or in its short form, `[FILE~TYPE, FORMAT, COMPRESSION]`."""
        if node.is_dict:
            self._check_type(node, node.entries()["type"].text() if node.has("type") else "localfile")
            # `source` and `id` serve a path with columns in it, which the row of each triple fills in.
            keys = ("access", "type", "serialization", "compression", "source sources", "id")
            fields = node.fields(*keys, required=("access",))
            options = {key: fields[key].text() for key in ("access", "serialization", "compression") if key in fields}
        elif 1 <= len(node.items()) <= 3:
            texts = (item.text() for item in node.items())
            options = dict(zip(("access", "serialization", "compression"), texts, strict=False))
            if "~" in options["access"].rpartition("/")[2]:
                options["access"], kind = options["access"].rsplit("~", 1)
                self._check_type(node, kind)
        else:
            raise node.error("expected [FILE], [FILE, SERIALIZATION] or [FILE, SERIALIZATION, COMPRESSION].")
        access = self.template(node, options["access"])
        return make_target(access, options.get("serialization"), options.get("compression"), node.place)

    @staticmethod
    def _check_type(node: YamlNode, kind: str) -> None:
        if kind not in _LOCAL_TYPES:
            raise node.error(f"a target of the type {kind!r} is not supported. Write to a local file.")
