"""Reads the logical targets of RML's term maps: the local files that their triples are written to.

A target whose path holds columns is written in RML as triples maps that make the targets' descriptions, and send them
to `ThisMapping`. Those maps are read here as part of the target, and make no triples.
"""

from dataclasses import replace

from kgdrive.mapping.build import make_template
from kgdrive.mapping.names import local_name
from kgdrive.mapping.rml.expressions import ExpressionReader
from kgdrive.mapping.rml.logical_sources import local_path
from kgdrive.mapping.rml.turtle import RmlNode, short_name
from kgdrive.mapping.targets import make_target
from kgdrive.mapping.term_rules import Expression, FunctionCall, Target, Template, constant_of

TARGET_KEYS = ("logicalTarget", "logicalTargetMap")
_PATHS = ("void:dataDump", "dcat:dataDump", "dcat:downloadURL", "path")
_NOT_LOCAL = "this kind of target is not supported. Write to a local file."


def targets_of(term_map: RmlNode, reader: ExpressionReader) -> tuple[Target, ...]:
    targets = [_fixed_target(node) for node in term_map.all("logicalTarget")]
    for node in term_map.all("logicalTargetMap"):
        fixed = node.optional("constant")
        targets.append(_fixed_target(fixed) if fixed and fixed.predicates else _computed_target(node, reader))
    return tuple(targets)


def describes_targets(triples_map: RmlNode) -> bool:
    return any(
        target.name == "ThisMapping" for each in triples_map.all("subjectMap") for target in each.all("logicalTarget")
    )


def _fixed_target(node: RmlNode) -> Target:
    node.allow("target", "serialization", "compression")
    place = node.one("target")
    if not (path := place.optional(*_PATHS)):
        raise place.error(_NOT_LOCAL)
    place.allow(*_PATHS, "root", "compression", "encoding")
    if (encoding := place.optional("encoding")) and encoding.name != "UTF-8":
        raise encoding.error(f"the encoding {encoding.name!r} is not supported. RDF is written as UTF-8.")
    settings = (node.optional("serialization"), node.optional("compression") or place.optional("compression"))
    serialization, compression = (
        local_name(each.text()) if each and each.name != "none" else None for each in settings
    )
    return make_target(make_template([local_path(path)]), serialization, compression, path.place)


def _computed_target(node: RmlNode, reader: ExpressionReader) -> Target:
    description = _description(node, reader.argument(node), reader)
    place = _description(node, description.pop("target", None), reader)
    path = next((place[name] for name in _PATHS if name in place), None)
    if path is None or isinstance(path, FunctionCall):
        raise node.error(_NOT_LOCAL)
    settings = {name: local_name(constant_of(value) or "") for name, value in description.items() if name != "rdf:type"}
    for name, value in settings.items():
        if name not in ("serialization", "compression") or not value:
            raise node.error(f"the target's {name!r} is not supported, or is not a constant.")
    return make_target(path, settings.get("serialization"), settings.get("compression"), node.place)


def _description(node: RmlNode, subject: Expression | None, reader: ExpressionReader) -> dict[str, Expression]:
    """Finds the triples map that describes `subject` to the mapping itself, and returns its objects by predicate."""
    for rule in filter(describes_targets, node.file.resources()):
        if _plain(reader.expression(rule.one("subjectMap"))) == _plain(subject):
            return {
                short_name(predicate.text()): reader.expression(pair.one("objectMap"))
                if pair.all("objectMap")
                else make_template([pair.one("object").text()])
                for pair in rule.all("predicateObjectMap")
                for predicate in reader.constants(pair, "predicate")
            }
    raise node.error("no triples map describes this target with the same template. Give both the same.")


def _plain(value: Expression | None) -> Expression | None:
    return replace(value, encoding=None) if isinstance(value, Template) else value
