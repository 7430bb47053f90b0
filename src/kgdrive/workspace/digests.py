"""Gives each stored day a digest of everything that was known up to that day, and of kgdrive's own code.

Each digest includes the one before it. So a change to one day, or to a fact that was known on it, changes the digests
from that day on, and leaves the earlier ones as they were.
"""

import hashlib
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, text_bytes
from kgdrive._common.days import day_date
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import digest


@cache
def code_digest() -> str:
    """Returns a digest of kgdrive's source. The version number would miss the changes in a checkout."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def day_digests(manifest: Manifest, undated: list[tuple[date, str]]) -> dict[date, str]:
    """Returns the digest of each of the manifest's days.

    Args:
        manifest: The workspace's manifest.
        undated: The results of `digests_by_since` for the facts, and for the lasting conclusions that models read.
    """
    derived = manifest.derived
    feeding = [rule.iri for rule in derived.rules if rule.feeds]
    failures = [(event.day, f"failure of {event.serial}") for event in derived.events if event.kind == "failed"]
    waiting = sorted([*undated, *failures], reverse=True)
    digests, latest = {}, digest(code_digest(), feeding)
    for day, entry in sorted(manifest.days.items()):
        news = []
        while waiting and waiting[-1][0] <= day:
            news.append(waiting.pop())
        conclusions = derived.days.get(day) if feeding else None
        digests[day] = latest = digest(latest, day, entry.version, conclusions and conclusions.version, news)
    return digests


def digests_by_since(table: TripleTable) -> list[tuple[date, str]]:
    """Returns each day on which some of a table's triples became known, with a digest of those triples alone."""
    if not len(table) or table.since is None:
        return []
    # A property is named only on the rows that have it, so that a new property changes no earlier day's digest.
    columns = [table.subjects, *([] if table.graphs is None else [table.graphs])]
    for kind, cells in table.objects:
        name = digest(kind.column_name)[:8]
        columns.append(pc.binary_join_element_wise(name, flat(cells).cast(pa.string()), ""))
    since = table.since.cast(pa.int32()).to_numpy()
    order = np.argsort(since, kind="stable")
    lines = pc.binary_join_element_wise(*columns, "", "\0", null_handling="skip").take(order)
    days, starts, counts = np.unique(since[order], return_index=True, return_counts=True)
    return [
        (day_date(day), hashlib.sha256(text_bytes(lines.slice(start, count))).hexdigest())
        for day, start, count in zip(days, starts, counts, strict=True)
    ]
