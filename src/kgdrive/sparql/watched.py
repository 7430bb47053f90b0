"""Runs a query on an Oxigraph store in a child process, which gives up if it grows too much.

A large store takes too long to verify before each query. Oxigraph does notice a damaged block, but under COUNT, ORDER
BY or a join it collects that error until all memory is taken, and it cannot be interrupted. A child process can.
This file is also the child's program, so it imports nothing from kgdrive.
"""

import io
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from pyoxigraph import (
    Literal,
    NamedNode,
    QueryBoolean,
    QueryResultsFormat,
    QuerySolutions,
    QueryTriples,
    RdfFormat,
    Store,
    Triple,
    Variable,
    parse,
    parse_query_results,
)

_MOST_MEMORY = 600_000_000  # In bytes.
_LONGEST_RESULT = 20_000_000  # In bytes. A longer result is better streamed than held.
_POLL_SECONDS = 0.05


def run_watched(
    store: Path, text: str, prefixes: Mapping[str, str], values: Mapping[Variable, Literal | NamedNode]
) -> QuerySolutions | QueryBoolean | Iterator[Triple] | None:
    """Returns a query's whole result, or None if the child process failed or gave up."""
    job = json.dumps([str(store), text, prefixes, {variable.value: str(term) for variable, term in values.items()}])
    child = subprocess.run([sys.executable, "-P", __file__], input=job.encode(), capture_output=True, check=False)
    if child.returncode:
        return None
    if child.stdout.startswith(b"{"):
        return parse_query_results(child.stdout, QueryResultsFormat.JSON)
    return (quad.triple for quad in parse(child.stdout, RdfFormat.N_TRIPLES, lenient=True))


def _answer_job() -> None:
    """Reads a job from stdin, and writes its result to stdout: a graph as N-Triples, and any other as JSON."""
    out = io.BytesIO()
    threading.Thread(target=_exit_at_limits, args=(out, os.getppid()), daemon=True).start()
    folder, text, prefixes, values = json.load(sys.stdin.buffer)
    terms = {Variable(k): next(parse(f"_:s <urn:p> {v} .", RdfFormat.N_TRIPLES)).object for k, v in values.items()}
    result = Store.read_only(folder).query(text, prefixes=prefixes, substitutions=terms)
    if isinstance(result, QueryTriples):
        result.serialize(out, RdfFormat.N_TRIPLES)
    else:
        result.serialize(out, QueryResultsFormat.JSON)
    sys.stdout.buffer.write(out.getvalue())


def _exit_at_limits(out: io.BytesIO, parent: int) -> None:
    """Ends the process when it or its result is too large, or when its parent has gone."""
    time.sleep(_POLL_SECONDS)
    import psutil  # A quick query is over before this slow import.

    while psutil.Process().memory_info().rss < _MOST_MEMORY and out.tell() < _LONGEST_RESULT and os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    _answer_job()
