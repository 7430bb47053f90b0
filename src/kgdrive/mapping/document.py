"""Loads a mapping's YAML as a tree of nodes that know their file and line, so that errors can point to them.

This is the first step of parsing, and `parse` gives the nodes their meaning. Every scalar stays text, so `007` does
not become 7, nor `no` False. A document that is too large or too deeply nested is refused as soon as that shows.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import read_text

# Valid YARRRML keys that kgdrive does not support, and what to do instead.
_UNSUPPORTED = {
    **dict.fromkeys(("changeDetection", "ldes"), "kgdrive keeps no state between runs. Map the whole source."),
    **dict.fromkeys(("authentications", "authentication"), "A mapping cannot reach the network. Use a local file."),
    **dict.fromkeys(
        ("contentType", "operationType", "security"),
        "A source is a local file, so export the data first.",
    ),
    **dict.fromkeys(("quoted", "quotedNonAsserted"), "Describe a triple with a named graph instead."),
}


class _SizeCheck:
    """Refuses a document that would be too large or too deep with each alias written out.

    A few lines of aliases can stand for billions of values, so this counts the parser's events and expands nothing.
    A node's height is the number of levels of lists and dictionaries in it.
    """

    def __init__(self, file: str) -> None:
        self._file, self._nodes = file, 0
        self._anchors: dict[str, tuple[int, int]] = {}  # each anchor's number of nodes, and its height
        # For each open collection: its anchor, the number of nodes before it, and the height of its tallest child.
        self._unclosed: list[list[Any]] = [[None, 0, 0]]

    def add(self, event: yaml.Event) -> None:
        anchors, unclosed = self._anchors, self._unclosed
        place = f"{self._file}, line {event.start_mark.line + 1 if event.start_mark else 1}"
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            # Until the collection ends, an alias of it lies inside it, and so counts as too deep.
            anchors[event.anchor or ""] = (0, limits.YAML_DEPTH + 1)
            unclosed.append([event.anchor or "", self._nodes, 0])
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before, tallest_child = unclosed.pop()
            self._nodes += 1
            height = tallest_child + 1
            anchors[anchor] = (self._nodes - nodes_before, height)
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100  # a long text counts as several nodes
            self._nodes += size
            anchors[event.anchor or ""] = (size, 0)
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchors.get(event.anchor or "", (0, 0))
            self._nodes += size
        unclosed[-1][2] = max(unclosed[-1][2], height)
        if len(unclosed) - 1 + height > limits.YAML_DEPTH:
            raise KgdriveError(
                f"{place}: nested over {limits.YAML_DEPTH} deep, or an alias contains itself. Flatten it."
            )
        if self._nodes > limits.YAML_NODES:
            raise KgdriveError(f"{place}: over {limits.YAML_NODES:,} values, with aliases written out. Use fewer.")


class _Loader(yaml.BaseLoader):
    """Reads two things that YARRRML's reference parser accepts, and PyYAML does not.

    Inside brackets, a `?` is part of a value, as in an IRI with a query. And inside double quotes, a backslash before
    one of YARRRML's own special characters is kept.
    """

    ESCAPE_REPLACEMENTS = yaml.BaseLoader.ESCAPE_REPLACEMENTS | {c: "\\" + c for c in ":$()"}  # type: ignore[misc]
    _in_plain_value = False

    def __init__(self, text: str, size: _SizeCheck) -> None:
        super().__init__(text)
        self._size = size

    def get_event(self) -> Any:
        self._size.add(event := super().get_event())
        return event

    def scan_plain(self) -> Any:
        self._in_plain_value = True
        token = super().scan_plain()
        self._in_plain_value = False
        return token

    def peek(self, index: int = 0) -> str:
        """Shows the scanner a letter in place of `?`. The scanner copies the value's text by other means."""
        character = super().peek(index)
        return "q" if character == "?" and self._in_plain_value else character


@dataclass(frozen=True)
class YamlNode:
    """A scalar, list or dictionary in a YAML file."""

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
        """Makes a scalar node on this node's line, for a part of a shortcut such as `function(parameter = value)`."""
        return YamlNode(yaml.ScalarNode("", text, self.yaml.start_mark), self.file)

    def with_entries(self, **entries: "YamlNode") -> "YamlNode":
        """Makes a dictionary node on this node's line."""
        pairs = [(self.with_text(key).yaml, value.yaml) for key, value in entries.items()]
        return YamlNode(yaml.MappingNode("", pairs, self.yaml.start_mark), self.file)

    def items(self) -> list["YamlNode"]:
        """Returns a list's items. Any other node counts as a list of one, as YARRRML allows."""
        return [YamlNode(item, self.file) for item in self.yaml.value] if self.is_list else [self]

    def entries(self, spellings: dict[str, str] | None = None) -> dict[str, "YamlNode"]:
        """Returns a dictionary's entries, including those that a `<<` key merges in.

        `spellings` maps each allowed key to the standard name under which it is returned. Without it, any key is
        allowed.
        """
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
        """Returns a dictionary's entries under their standard names, and refuses unknown or missing keys.

        Each of `keys` lists the spellings of one key with the standard name first, such as "subjects subject s".
        """
        found = self.entries({spelling: key.split()[0] for key in keys for spelling in key.split()})
        for name in required:
            if name not in found:
                raise self.error(f"{name!r} is missing. Add it.")
        return found

    def has(self, key: str) -> bool:
        """Tells whether this is a dictionary with one of the spellings in `key`, which are separated by spaces."""
        return self.is_dict and not self.entries().keys().isdisjoint(key.split())


def items_of(fields: dict[str, YamlNode], key: str) -> list[YamlNode]:
    """Returns the items of an optional list, or none if `key` is absent."""
    return fields[key].items() if key in fields else []


def entries_of(fields: dict[str, YamlNode], key: str) -> dict[str, YamlNode]:
    """Returns the entries of an optional dictionary, or none if `key` is absent."""
    return fields[key].entries() if key in fields else {}


def read_mapping_text(path: Path) -> str:
    if path.is_file() and path.stat().st_size > limits.YAML_BYTES:
        raise KgdriveError(f"{path} is larger than {limits.YAML_BYTES >> 20} MB. Check that it is a mapping.")
    return read_text(path)


def load_yaml(text: str, file: str) -> YamlNode:
    """Parses YAML text, and returns its root node. `file` is the name to show in errors."""
    try:
        root = _Loader(text, _SizeCheck(file)).get_single_node()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise KgdriveError(f"{file}, line {line}: not valid YAML: {error.problem}. Check indents and quotes.") from None
    except yaml.YAMLError as error:
        raise KgdriveError(f"{file}: not valid YAML: {str(error).splitlines()[0]}. Save it as UTF-8 text.") from None
    if root is None:
        raise KgdriveError(f"{file} is empty. A mapping needs a `mappings` key.")
    return YamlNode(root, file)
