"""Reads what the contexts (the mapped side tables) say about each thing, as it stood on a day."""

from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat
from kgdrive.mapping.literals import NUMERIC, lexical
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable
from kgdrive.workspace.context_leaks import ABOUT
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.selection import triples_with
from kgdrive.workspace.vocabulary import KG

if TYPE_CHECKING:
    import pandas as pd

NO_VALUE = (
    "none"  # A table writes this to say that a drive has left its bay or group, as an empty cell changes nothing.
)

_KEYS = ["thing", "predicate"]
_SCHEMA = pa.schema([*((name, pa.string()) for name in (*_KEYS, "value", "kind", "context")), ("day", pa.int32())])


def context_values(workspace: Workspace, manifest: Manifest, last: date = date.max) -> "pd.DataFrame":
    """Returns the newest values that are dated up to `last`, with a row for each value of a thing's predicate.

    The values of a dated observation count as those of the thing that it describes.

    Returns:
        The columns `thing` and `predicate` (IRIs), `value` (as text), `kind` ("node", "number" or "text"), `context`
        (its name) and `day` (the number of the day on which the value was first stated, which is 0 if it is undated).
    """
    parts = [_SCHEMA.empty_table()]
    for name, entry in manifest.contexts.items():
        table = workspace.table(entry.triples_file)
        parts += _statements(table.filter(pc.less_equal(table.since, last)), name)
    values = pa.concat_tables(parts).group_by([*_KEYS, "value", "kind"], use_threads=False)
    values = values.aggregate([("day", "min"), ("day", "max"), ("context", "min")])
    frame: pd.DataFrame = values.to_pandas(use_threads=False)
    frame = frame[frame["day_max"] == frame.groupby(_KEYS)["day_max"].transform("max")].drop(columns="day_max")
    return frame.rename(columns={"day_min": "day", "context_min": "context"}).sort_values([*_KEYS, "value"])


def _statements(table: TripleTable, context: str) -> Iterator[pa.Table]:
    things = table.subjects
    for observations, observed in triples_with(table, ABOUT):
        things = pc.coalesce(lexical(observed).take(pc.index_in(table.subjects, observations)), things)
    for prop, cells in table.objects:
        if prop.predicate in (RDF_TYPE, ABOUT, KG + "date"):
            continue
        is_number = prop.datatype in NUMERIC and not pa.types.is_boolean(cells.type)
        kind = "node" if not prop.datatype else "number" if is_number else "text"
        predicates, kinds, contexts = (pa.repeat(text, len(table)) for text in (prop.predicate, kind, context))
        columns = [things, predicates, lexical(flat(cells)), kinds, contexts, pc.cast(table.since, pa.int32())]
        yield pa.table(columns, schema=_SCHEMA).drop_null()
