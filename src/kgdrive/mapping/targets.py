"""Targets: the files that a mapping sends some of its triples to, in place of the main output.

`make_target` builds one for either parser. The engine adds a triple's target to the name of its graph, as its
"address", so that repeats are removed for each file on its own. `outputs` takes the two apart again.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePath

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import RdfFormat

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.mapping.build import make_template, shown
from kgdrive.mapping.rules import Statement
from kgdrive.mapping.term_rules import Reference, Target, Template, Term

SERIALIZATIONS = {
    "nquads": RdfFormat.N_QUADS,
    "ntriples": RdfFormat.N_TRIPLES,
    "turtle": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "n3": RdfFormat.TURTLE,  # Turtle is valid N3
    "jsonld": RdfFormat.JSON_LD,
    "rdfxml": RdfFormat.RDF_XML,
}
SUFFIXES = {
    ".nq": "nquads",
    ".nt": "ntriples",
    ".ttl": "turtle",
    ".trig": "trig",
    ".n3": "n3",
    ".jsonld": "jsonld",
    ".rdf": "rdfxml",
}
COMPRESSIONS = {"targz": ".tar.gz", "tarxz": ".tar.xz", "gzip": ".gz", "zip": ".zip"}


def make_target(access: Template | Reference, serialization: str | None, compression: str | None, place: str) -> Target:
    """Builds a target. The names of its serialization and compression may be in any case, as in "N-Triples"."""
    parts = list(access.parts) if isinstance(access, Template) else [access]
    if parts and isinstance(parts[0], str):
        parts[0] = parts[0].removeprefix("file://")
    path = make_template(parts)
    if "://" in (name := shown(path)) or name.startswith(("//", "\\\\")) or "\0" in name:
        raise KgdriveError(f"{place}: a target must be a local file. Upload it afterwards.")
    compression = _known(compression, COMPRESSIONS, "compression", place) if compression else compression_of(name)
    serialization = _known(serialization or "nquads", SERIALIZATIONS, "serialization", place)
    # A value is percent-encoded, so it cannot lead to another folder.
    return Target(
        replace(path, encoding=None if path.constant is not None else "iri"), serialization, compression, place
    )


def _known(name: str, choices: Collection[str], what: str, place: str) -> str:
    plain = "".join(filter(str.isalnum, name.lower())).replace("targzip", "targz")
    if plain not in choices:
        raise KgdriveError(f"{place}: the {what} {name!r} is not supported. {suggest(plain, choices)}")
    return plain


def compression_of(file_name: str) -> str | None:
    return next((name for name, suffix in COMPRESSIONS.items() if file_name.lower().endswith(suffix)), None)


def serialization_of(file_name: str) -> str | None:
    """Returns the serialization that a file's suffix stands for, or None if the suffix is not one of RDF's."""
    ending = COMPRESSIONS.get(compression_of(file_name) or "", "")
    return SUFFIXES.get(PurePath(file_name.lower().removesuffix(ending)).suffix)


def destinations(subject: Term | None, statement: Statement) -> Iterator[tuple[Term | None, Target | None]]:
    """Yields each pair of graph and target that a triple goes to. None is the default graph, or the main output."""
    for graph in statement.graphs or (None,):
        terms = (subject, statement.predicate, statement.object, graph)
        targets = [target for term in terms if isinstance(term, Term) for target in term.targets]
        yield from ((graph, target) for target in targets or (None,))


def addressed(graphs: pa.Array | None, target: Target, paths: pa.Array) -> pa.Array:
    """Returns each row's address: its graph, serialization, compression and path, with spaces between them.

    A row that lacks a value for its file's name keeps only its graph, so its triples go to the main output.
    """
    graphs = pa.repeat("", len(paths)) if graphs is None else graphs
    return pc.coalesce(
        pc.binary_join_element_wise(graphs, target.serialization, target.compression or "", paths, " "), graphs
    )
