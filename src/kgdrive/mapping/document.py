"""YAML that remembers its lines. Every scalar stays text, so `007` and `no` mean what they say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import read_text

_UNSUPPORTED = {
    **dict.fromkeys(("targets", "target"), "Remove it, and name the output with -o."),
    **dict.fromkeys(
        ("query", "queryFormulation", "table", "credentials", "contentType", "operationType", "security"),
        "A source is a local file, so export the data first.",
    ),
    **dict.fromkeys(("quoted", "quotedNonAsserted"), "Describe a triple with a named graph instead."),
}


@dataclass(frozen=True)
class YamlNode:
    yaml: yaml.Node
    file: str

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.yaml.start_mark.line + 1}"

    @property
    def is_list(self) -> bool:
        return isinstance(self.yaml, yaml.SequenceNode)

    @property
    def is_dict(self) -> bool:
        return isinstance(self.yaml, yaml.MappingNode)

    def error(self, problem: str) -> KgdriveError:
        return KgdriveError(f"{self.place}: {problem}")

    def text(self) -> str:
        if not isinstance(self.yaml, yaml.ScalarNode):
            raise self.error("expected one value here, not a list or keys. Put quotes around it if it is text.")
        return str(self.yaml.value)

    def with_text(self, text: str) -> "YamlNode":
        """This and the next two make nodes in this one's place, for what a shortcut stands for."""
        return YamlNode(yaml.ScalarNode("", text, self.yaml.start_mark), self.file)

    def with_items(self, *items: "YamlNode") -> "YamlNode":
        return YamlNode(yaml.SequenceNode("", [item.yaml for item in items], self.yaml.start_mark), self.file)

    def with_entry(self, key: str, value: "YamlNode") -> "YamlNode":
        return YamlNode(yaml.MappingNode("", [(self.with_text(key).yaml, value.yaml)], self.yaml.start_mark), self.file)

    def items(self) -> list["YamlNode"]:
        """A list's items. Anything else counts as a list of one, as YARRRML allows."""
        return [YamlNode(item, self.file) for item in self.yaml.value] if self.is_list else [self]

    def entries(self, spellings: dict[str, str] | None = None) -> dict[str, "YamlNode"]:
        """Keys and values. With `spellings`, only those keys are allowed, each under its standard name."""
        if not self.is_dict:
            raise self.error("expected `key: value` entries here.")
        found: dict[str, YamlNode] = {}
        merged: dict[str, YamlNode] = {}
        for raw_key, value in self.yaml.value:
            key = YamlNode(raw_key, self.file)
            name = key.text()
            if name == "<<":
                for other in YamlNode(value, self.file).items():
                    merged = other.entries(spellings) | merged
                continue
            if spellings is not None:
                if name in _UNSUPPORTED:
                    raise key.error(f"the key {name!r} is not supported. {_UNSUPPORTED[name]}")
                if name not in spellings:
                    raise key.error(f"the key {name!r} is unknown or not supported here. {suggest(name, spellings)}")
                name = spellings[name]
            if name in found:
                raise key.error(f"{name!r} is given twice. Keep one.")
            found[name] = YamlNode(value, self.file)
        return merged | found

    def fields(self, *keys: str, required: tuple[str, ...] = ()) -> dict[str, "YamlNode"]:
        """Like `entries`, where each of `keys` lists one key's spellings, the standard one first."""
        found = self.entries({spelling: key.split()[0] for key in keys for spelling in key.split()})
        for name in required:
            if name not in found:
                raise self.error(f"{name!r} is missing. Add it.")
        return found

    def has(self, key: str) -> bool:
        return self.is_dict and not self.entries().keys().isdisjoint(key.split())


def items_of(fields: dict[str, YamlNode], key: str) -> list[YamlNode]:
    return fields[key].items() if key in fields else []


def read_yaml_text(path: Path) -> str:
    if path.is_file() and path.stat().st_size > limits.YAML_BYTES:
        raise KgdriveError(f"{path} is larger than {limits.YAML_BYTES >> 20} MB. Check that it is a mapping.")
    return read_text(path)


def _check_size(text: str, file: str) -> None:
    """Measure the document as it would be with each alias written out."""
    anchors: dict[str, tuple[int, int]] = {}  # nodes and height
    opened: list[list[Any]] = [[None, 0, 0]]  # anchor, nodes before it, height
    nodes = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        place, height = f"{file}, line {event.start_mark.line + 1 if event.start_mark else 1}", 0
        if isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor or ""] = (0, limits.YAML_DEPTH + 1)  # for an alias inside itself
            opened.append([event.anchor or "", nodes, 0])
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, inner = opened.pop()
            nodes, height = nodes + 1, inner + 1
            anchors[anchor] = (nodes - before, height)
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100
            nodes, anchors[event.anchor or ""] = nodes + size, (size, 0)
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchors.get(event.anchor or "", (0, 0))
            nodes += size
        opened[-1][2] = max(opened[-1][2], height)
        if len(opened) - 1 + height > limits.YAML_DEPTH:
            raise KgdriveError(
                f"{place}: nested over {limits.YAML_DEPTH} deep, or an alias contains itself. Flatten it."
            )
        if nodes > limits.YAML_NODES:
            raise KgdriveError(f"{place}: over {limits.YAML_NODES:,} values, with aliases written out. Use fewer.")


def load_yaml(text: str, file: str) -> YamlNode:
    try:
        _check_size(text, file)
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise KgdriveError(f"{file}, line {line}: not valid YAML: {error.problem}. Check indents and quotes.") from None
    except yaml.YAMLError as error:
        raise KgdriveError(f"{file}: not valid YAML: {str(error).splitlines()[0]}. Save it as UTF-8 text.") from None
    if root is None:
        raise KgdriveError(f"{file} is empty. A mapping needs a `mappings` key.")
    return YamlNode(root, file)
