"""Lists the formats in which `/sparql` can send a result, and picks one by the request's Accept header."""

import re
from collections.abc import Iterable

CSV = "text/csv"
PREVIEW = "preview"  # Not a media type: the editor asks with it for the first rows as text.

# Media types and their file suffixes, for SELECT and ASK results and for graphs. The first of each is the default.
RESULT_TYPES = {
    "application/sparql-results+json": "json",
    "application/sparql-results+xml": "xml",
    CSV: "csv",
    "text/tab-separated-values": "tsv",
    "application/json": "json",
    "application/xml": "xml",
}
GRAPH_TYPES = {
    "text/turtle": "ttl",
    "application/n-triples": "nt",
    "application/rdf+xml": "rdf",
    "application/ld+json": "jsonld",
}


def negotiate(accept: str, offered: Iterable[str]) -> str | None:
    """Returns the offered media type that an Accept header prefers, or None if it accepts none of them.

    As in RFC 9110, a type's weight comes from the most specific entry that matches it.
    """
    weights = {}
    for entry in (accept.lower().strip() or "*/*").split(","):
        weight = re.search(r";\s*q=(\d(\.\d*)?|\.\d+)", entry)
        weights[entry.partition(";")[0].strip()] = float(weight[1]) if weight else 1.0

    def rank(media_type: str) -> tuple[float, bool]:
        patterns = (media_type, media_type.partition("/")[0] + "/*", "*/*")
        return next((weights[pattern] for pattern in patterns if pattern in weights), 0), media_type in weights

    best = max(offered, key=rank)
    return best if rank(best)[0] > 0 else None
