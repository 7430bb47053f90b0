"""Parses a mapping into `MappingRules`, which `engine` then runs. The file's suffix says which language it is in."""

from pathlib import PurePath

from pyoxigraph import NamedNode

from kgdrive._common.errors import KgdriveError
from kgdrive.mapping.parse_yarrrml import parse_yarrrml
from kgdrive.mapping.rules import MappingRules

_TURTLE_SUFFIXES = (".ttl", ".rml", ".r2rml", ".nt")


def parse_mapping(text: str, file: str, base: str | None = None) -> MappingRules:
    """Parses and checks a mapping.

    Args:
        text: RML or R2RML in Turtle, or YARRRML.
        file: The mapping's path, which errors name. The text is Turtle if this ends in .ttl, .rml, .r2rml or .nt.
        base: The IRI to put before relative IRIs, in place of the mapping's `base` or `@base`.

    Returns:
        The mapping's rules.
    """
    if base is not None:
        try:
            NamedNode(base)
        except ValueError:
            raise KgdriveError(f"The base {base!r} is not a full IRI. Give one such as http://example.org/.") from None
    if PurePath(file).suffix.lower() in _TURTLE_SUFFIXES:
        from kgdrive.mapping.rml.triples_maps import parse_rml  # rdflib is slow to import

        return parse_rml(text, file, base)
    return parse_yarrrml(text, file, base)
