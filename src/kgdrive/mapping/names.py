"""Shortens an IRI to a name that can label a column, a node or a line of a report, and tells full IRIs from others."""

import re
from functools import lru_cache
from urllib.parse import unquote


@lru_cache(maxsize=1024)
def local_name(iri: str) -> str:
    """Returns the part of an IRI after its last `/`, `#` or `:`, with percent-encoding undone."""
    return unquote(re.split("[/#:]", iri.rstrip("/#"))[-1])


def is_absolute(iri: str) -> bool:
    """Tells whether an IRI begins with a scheme, such as `http:`."""
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", iri) is not None
