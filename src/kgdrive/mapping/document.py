"""YAML that remembers its lines. Every scalar stays text, so `007` and `no` mean what they say."""

from dataclasses import dataclass

import yaml

from kgdrive.errors import KgdriveError, suggest


@dataclass(frozen=True)
class Node:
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

    def items(self) -> list["Node"]:
        """A list's items. Anything else counts as a list of one, as YARRRML allows."""
        return [Node(item, self.file) for item in self.yaml.value] if self.is_list else [self]

    def entries(self, spellings: dict[str, str] | None = None) -> dict[str, "Node"]:
        """Keys and values. With `spellings`, only those keys are allowed, each under its standard name."""
        if not self.is_dict:
            raise self.error("expected `key: value` entries here.")
        found: dict[str, Node] = {}
        for raw_key, value in self.yaml.value:
            key = Node(raw_key, self.file)
            name = key.text()
            if spellings is not None:
                if name not in spellings:
                    raise key.error(f"the key {name!r} is unknown or not supported here. {suggest(name, spellings)}")
                name = spellings[name]
            if name in found:
                raise key.error(f"{name!r} is given twice. Keep one.")
            found[name] = Node(value, self.file)
        return found

    def fields(self, *keys: str, required: tuple[str, ...] = ()) -> dict[str, "Node"]:
        """Like `entries`, where each of `keys` lists one key's spellings, the standard one first."""
        found = self.entries({spelling: key.split()[0] for key in keys for spelling in key.split()})
        for name in required:
            if name not in found:
                raise self.error(f"{name!r} is missing. Add it.")
        return found

    def has(self, key: str) -> bool:
        return self.is_dict and not self.entries().keys().isdisjoint(key.split())


def items_of(fields: dict[str, Node], key: str) -> list[Node]:
    return fields[key].items() if key in fields else []


def load_yaml(text: str, file: str) -> Node:
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise KgdriveError(f"{file}, line {line}: not valid YAML: {error.problem}. Check indents and quotes.") from None
    except yaml.YAMLError as error:
        raise KgdriveError(f"{file}: not valid YAML: {str(error).splitlines()[0]}. Save it as UTF-8 text.") from None
    if root is None:
        raise KgdriveError(f"{file} is empty. A mapping needs a `mappings` key.")
    return Node(root, file)
