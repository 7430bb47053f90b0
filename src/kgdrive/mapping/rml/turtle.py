"""Loads a mapping's Turtle with rdflib, as resources that know their file and line, so that errors can point to them.

The properties of R2RML, of the older RML and of today's RML are known by their bare names, such as "template". Those
of the other vocabularies that RML uses keep a prefix, as "csvw:url" does. Values stay in the order of the file.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rdflib import Graph, Literal, URIRef
from rdflib.plugins.parsers.notation3 import BadSyntax, RDFSink, SinkParser

from kgdrive._common import limits
from kgdrive._common.errors import KgdriveError, suggest

TODAYS_RML = "http://w3id.org/rml/"
NO_BASE = "relative://kgdrive/"  # rdflib needs a base. An IRI that begins with this one is relative.
_PREFIXES = {
    TODAYS_RML: "",
    "http://www.w3.org/ns/r2rml#": "",
    **{f"http://semweb.mmlab.be/ns/{name}#": "" for name in ("rml", "ql", "fnml", "rml-target", "rml-compression")},
    "https://w3id.org/imec/rml/ns/extensions#": "",
    "http://www.w3.org/ns/csvw#": "csvw:",
    "http://carml.taxonic.com/carml/": "carml:",
}
_DESCRIBING_PREFIXES = {  # Their properties may be anywhere, since they also describe a mapping to its readers.
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf:",
    "http://rdfs.org/ns/void#": "void:",
    "http://www.w3.org/ns/dcat#": "dcat:",
    "http://www.wiwiss.fu-berlin.de/suhl/bizer/D2RQ/0.1#": "d2rq:",
}


def short_name(iri: str) -> str:
    for namespace, prefix in (_PREFIXES | _DESCRIBING_PREFIXES).items():
        if iri.startswith(namespace):
            return prefix + iri.removeprefix(namespace)
    return str(iri)


@dataclass
class TurtleFile:
    """A parsed file.

    Attributes:
        properties: For each subject and each of its predicates, the line of each object.
        base: The file's `@base`, if it has one.
    """

    name: str
    properties: dict[Any, dict[URIRef, dict[Any, int]]] = field(default_factory=dict)
    prefixes: dict[str, str] = field(default_factory=dict)
    base: str | None = None

    def resources(self) -> Iterator["RmlNode"]:
        """Yields every subject, in the order of the file."""
        lines = {term: min(min(each.values()) for each in found.values()) for term, found in self.properties.items()}
        return (RmlNode(term, lines[term], self) for term in sorted(lines, key=lines.__getitem__))


@dataclass(frozen=True)
class RmlNode:
    """An IRI, blank node or literal in a Turtle file, with the line on which it is used."""

    term: Any
    line: int = field(compare=False)
    file: TurtleFile = field(compare=False)

    @property
    def place(self) -> str:
        return f"{self.file.name}, line {self.line}"

    @property
    def name(self) -> str:
        """The short name of an IRI, such as "BlankNode"."""
        return short_name(str(self.term))

    @property
    def is_literal(self) -> bool:
        return isinstance(self.term, Literal)

    @property
    def is_iri(self) -> bool:
        return isinstance(self.term, URIRef)

    @property
    def predicates(self) -> dict[URIRef, dict[Any, int]]:
        return self.file.properties.get(self.term, {})

    def error(self, problem: str) -> KgdriveError:
        return KgdriveError(f"{self.place}: {problem}")

    def text(self) -> str:
        """Returns the text of a literal or an IRI. An IRI that is relative, in a file with no base, stays so."""
        if not self.is_literal and not self.is_iri:
            raise self.error("expected a text or an IRI here, not a blank node.")
        return str(self.term).removeprefix(NO_BASE) if self.is_iri else str(self.term)

    def all(self, *names: str) -> list["RmlNode"]:
        """Returns the values of the properties that have one of these short names."""
        found = (objects for predicate, objects in self.predicates.items() if short_name(predicate) in names)
        return [RmlNode(term, line, self.file) for objects in found for term, line in objects.items()]

    def optional(self, *names: str) -> "RmlNode | None":
        if len(found := self.all(*names)) > 1:
            raise found[1].error(f"{' or '.join(map(repr, names))} is given twice. Keep one.")
        return found[0] if found else None

    def one(self, *names: str) -> "RmlNode":
        if (found := self.optional(*names)) is None:
            raise self.error(f"{names[0]!r} is missing. Add it.")
        return found

    def allow(self, *names: str) -> None:
        """Refuses each of RML's properties that is not among `names`, since ignoring one could give wrong triples."""
        for predicate, objects in self.predicates.items():
            if str(predicate).startswith(tuple(_PREFIXES)) and (name := short_name(predicate)) not in names:
                used = RmlNode(predicate, min(objects.values()), self.file)
                raise used.error(f"the property {name!r} is unknown or not supported here. {suggest(name, names)}")


class _Sink(RDFSink):
    """Collects the parser's triples in a `TurtleFile`. `line` is that of the objects which the parser read last."""

    def __init__(self, file: TurtleFile) -> None:
        super().__init__(Graph())
        self.file, self.line = file, 1

    def newLiteral(self, s: str, dt: URIRef | None, lang: str | None) -> Literal:
        s.encode()  # fails for an escape that stands for half a character
        return Literal(s, datatype=dt, normalize=False) if dt else Literal(s, lang)

    def makeStatement(self, quadruple: Any, why: Any = None) -> None:
        formula, predicate, subject, value = quadruple
        subject, predicate, value = (self.normalise(formula, term) for term in (subject, predicate, value))
        objects = self.file.properties.setdefault(subject, {}).setdefault(predicate, {})  # type: ignore[arg-type]
        objects.setdefault(value, self.line)


class _Parser(SinkParser):
    """rdflib's Turtle parser, which also tells its sink on which line each list of objects begins."""

    def __init__(self, sink: _Sink, text: str, base: str) -> None:
        super().__init__(sink, baseURI=base, turtle=True)
        self.sink, self.line_starts = sink, [0, *(found.end() for found in re.finditer("\n", text))]
        self.depth = 0

    def objectList(self, argstr: str, i: int, res: Any) -> int:
        self.depth += 1
        if self.depth > limits.YAML_DEPTH:
            self.BadSyntax(argstr, i, f"nested over {limits.YAML_DEPTH} deep")
        self.sink.line = line = bisect(self.line_starts, i)
        end = super().objectList(argstr, i, res)
        self.sink.line = line
        self.depth -= 1
        return end


def load_turtle(text: str, name: str, base: str | None) -> TurtleFile:
    """Parses Turtle text. `name` is the file's name for errors, and `base` resolves IRIs before any `@base`."""
    file = TurtleFile(name)
    parser = _Parser(_Sink(file), text, base or NO_BASE)
    try:
        parser.loadBuf(text + "\n")
    except BadSyntax as error:
        line = bisect(parser.line_starts, error._i if error._i >= 0 else len(text))
        raise KgdriveError(f"{name}, line {line}: not valid Turtle: {error._why}.") from None
    except Exception:  # On some broken files, such as one that ends inside a text, rdflib fails with other errors.
        raise KgdriveError(f"{name}, line {parser.sink.line}: not valid Turtle from here on.") from None
    file.prefixes = {prefix: str(iri) for prefix, iri in parser._bindings.items() if not iri.startswith(NO_BASE)}
    file.base = None if str(parser._baseURI).startswith(NO_BASE) else parser._baseURI
    return file
