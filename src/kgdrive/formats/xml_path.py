"""Evaluates XPath 1.0 with lxml, over many records at a time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lxml import etree

from kgdrive._common.errors import KgdriveError

DEFAULT_PREFIX = "default-namespace"  # XPath 1.0 can name the elements of a default namespace only through a prefix.
_NAME = r"[^\W\d][\w.-]*"
_QUALIFIED = rf"(?:{_NAME}:)?{_NAME}"
_TOKEN = re.compile(rf"""'[^']*'|"[^"]*"|\$?{_NAME}(?::(?:{_NAME}|\*))?(?:\s*(?:\(|::))?|[\d.]+|.""", re.DOTALL)
_OTHER_STEP = re.compile(rf"@|\.\.?|{_NAME}\s*::|(node|text|comment|processing-instruction)\s*\(")
_OWN_FIELD = re.compile(rf"(?:\./)?(@?)({_QUALIFIED})")
_STEP = rf"/(?:{_QUALIFIED}|\*)"
# A step up or sideways, a path from the top of the document, or a function that looks outside the record.
_LEAVES_RECORD = re.compile(r"\.\.|::|(^|[^\w\]*)./])/|\b(id|lang)\s*\(")
_STRING_VALUE = etree.XPath("string()", smart_strings=False)


def check_xpath(text: str) -> None:
    """Raises `ValueError` if an XPath's syntax is not valid."""
    try:
        etree.XPath(text)
    except (etree.XPathError, ValueError):
        raise ValueError(f"{text!r} is not a valid XPath 1.0 expression.") from None


def is_field(text: str) -> bool:
    """Tells whether an XPath is just the name of a child element or of an attribute."""
    return _OWN_FIELD.fullmatch(text) is not None


def streaming_depth(iterator: str, paths: Sequence[str]) -> int | None:
    """Returns the depth of the records if each can be read without the rest of the document, and otherwise None."""
    if re.fullmatch(f"(?:{_STEP})+", iterator) and not any(map(_LEAVES_RECORD.search, paths)):
        return iterator.count("/")
    return None


def from_document(text: str) -> str:
    """Makes the relative paths in an XPath start at the document, since lxml would start them at the root element."""
    depth, parts = 0, []
    for token, previous, is_test in _tokens(text):
        depth += (token == "[") - (token == "]")
        is_step = is_test or _OTHER_STEP.fullmatch(token)
        parts.append("/" + token if is_step and not depth and not previous.endswith(("/", "@", "::")) else token)
    return "".join(parts)


def _tokens(text: str) -> Iterator[tuple[str, str, bool]]:
    """Yields each token of an XPath, the last one before it that is not a space, and whether it tests a node's name."""
    previous, after_value = "", False
    for token in _TOKEN.findall(text):
        # After a value, XPath reads a name such as `and`, or a star, as an operator.
        is_test = not after_value and re.fullmatch(rf"{_QUALIFIED}|({_NAME}:)?\*", token) is not None
        yield token, previous, is_test
        if not token.isspace():
            previous, after_value = token, is_test or re.match(r"""['"$\d.)\]]""", token) is not None


class XPaths:
    """Evaluates XPaths in one file. `namespaces` has the IRI of each prefix, and perhaps of `DEFAULT_PREFIX`."""

    def __init__(self, file_name: str, namespaces: Mapping[str, str]) -> None:
        self._file_name, self._namespaces = file_name, {"xml": "http://www.w3.org/XML/1998/namespace", **namespaces}

    def select(self, text: str, contexts: Sequence[Any]) -> list[Any]:
        """Returns an XPath's result in each of the contexts: a list of nodes, or else a text, number or boolean."""
        try:
            path = etree.XPath(self._with_default(text), namespaces=self._namespaces, regexp=False, smart_strings=False)
            return list(map(path, contexts))
        except etree.XPathError as error:
            raise KgdriveError(f"{self._file_name}: the XPath {text!r} cannot be read ({error}). Correct it.") from None

    def values(self, paths: Sequence[str], records: Sequence[Any]) -> dict[str, list[Any]]:
        """Returns what each record holds at each path: None, a text, or a list of texts.

        Most paths just name an attribute or a child. Those are read directly, which is five times as fast.
        """
        found: dict[str, list[Any]] = {}
        children: dict[str, list[Any]] = {}  # the values of each child element, by its full name
        for path in paths:
            if not (field := _OWN_FIELD.fullmatch(path)) or not (name := self._full_name(field[2], bool(field[1]))):
                found[path] = list(map(_texts, self.select(path, records)))
            elif field[1]:
                found[path] = [record.get(name) for record in records]
            else:
                found[path] = children.setdefault(name, [None] * len(records))
        for row, record in enumerate(records if children else ()):
            for child in record:
                if (cells := children.get(child.tag)) is not None:
                    text = _STRING_VALUE(child) if len(child) else child.text or ""
                    if (earlier := cells[row]) is None:
                        cells[row] = text
                    elif isinstance(earlier, list):
                        earlier.append(text)
                    else:
                        cells[row] = [earlier, text]
        return found

    def _full_name(self, name: str, is_attribute: bool) -> str | None:
        """Returns a name as lxml writes it, `{namespace}name`, or None if its prefix is unknown."""
        prefix, _, local = name.rpartition(":")
        if namespace := self._namespaces.get(prefix or ("" if is_attribute else DEFAULT_PREFIX)):
            return f"{{{namespace}}}{local}"
        return None if prefix else local

    def _with_default(self, text: str) -> str:
        """Puts `DEFAULT_PREFIX` before each name of an element that has no prefix, if the file has such a namespace."""
        if DEFAULT_PREFIX not in self._namespaces:
            return text
        parts = []
        for token, previous, is_test in _tokens(text):
            is_element = is_test and not re.fullmatch(r"@|(attribute|namespace)\s*::", previous)
            parts.append(f"{DEFAULT_PREFIX}:{token}" if is_element and re.fullmatch(_NAME, token) else token)
        return "".join(parts)


def _texts(result: Any) -> list[str] | str | None:
    """Returns the text of each node that an XPath selected, or of the one value that it computed."""
    if isinstance(result, list):
        texts = [node if isinstance(node, str) else _node_text(node) for node in result]
        return texts if len(texts) > 1 else next(iter(texts), None)
    if isinstance(result, float):
        return None if result != result else repr(result).removesuffix(".0")  # NaN is unequal to itself.
    return str(result).lower() if isinstance(result, bool) else result


def _node_text(node: Any) -> str:
    if isinstance(node, tuple):  # lxml gives a namespace as its prefix and IRI
        return node[1]
    return str(_STRING_VALUE(node)) if len(node) else node.text or ""
