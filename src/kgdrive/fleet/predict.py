"""`predict`: ranks the workspace's drives, and writes the list to a file or into the graph if asked."""

import logging
from datetime import date

import pandas as pd
import pyarrow as pa

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, output_path, replacing
from kgdrive._common.options import DateLike, as_date
from kgdrive.fleet.census import Census
from kgdrive.fleet.clock import current_day, last_day_known
from kgdrive.fleet.prometheus import metrics_text
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.formats.writing import SUFFIXES, write_table
from kgdrive.ingest.risks import store_risks
from kgdrive.workspace.folder import Workspace, require_readings

log = logging.getLogger(__name__)

_METRICS = ".prom"


def predict(
    *,
    model: str | None = None,
    since: DateLike | None = None,
    output: PathLike | None = None,
    store: bool = False,
    today: DateLike | None = None,
    stale_days: int | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> pd.DataFrame:
    """Lists the drives that are in service or silent, worst first, each with its risk, verdict and reason.

    Args:
        model: The name of a saved model. The default is the workspace's "rgcn", or else the starter model.
        since: With a day, every reading from that day on is listed, day by day.
        output: A file to write the list to: .csv, .parquet, or .prom for Prometheus.
        store: Whether to add the risks to the graph, where SPARQL can read them.
        today: The day on which to show the fleet. Nothing dated later is used. The default is today or, if the readings
            ended over 180 days ago and no metrics are written, their last day.
        stale_days: A drive that has been silent for more days than this is no longer ok, but unknown. The default is
            `$KGDRIVE_STALE_DAYS`, or else 2.
        device: "cpu", "cuda", or "auto" for CUDA where there is a GPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        A row for each drive: `date`, `serial_number`, `risk`, `model`, `verdict` and `reason`, then its place, its
        error counters with their growth, and its `state`. `attrs` names the model, and holds doubts about it (`notes`),
        `notices` about the fleet, and the number of drives in each of the `states`.
    """
    first, now, folder = as_date(since, "since"), as_date(today, "today"), Workspace(workspace)
    path = None if output is None else output_path(output, (_METRICS, *SUFFIXES))
    writes_metrics = bool(path and path.suffix.lower() == _METRICS)
    if first and writes_metrics:
        raise KgdriveError(f"{path} would hold each drive's present state. Leave out --since, or write a .csv file.")
    manifest = folder.manifest()
    require_readings(folder, manifest, first or date.min, last_day_known(now))
    census = Census(folder, manifest, last_day_known(now), stale_days)
    newest = census.newest
    scored = ScoredFleet.load(folder, manifest, model, device, max((newest - (first or newest)).days, 0), census=census)
    card, ranker = scored.card, Ranker(scored)
    if store and not card.is_probability:
        raise KgdriveError(f"--store keeps probabilities, and {card.name!r} gives scores. Name another --model.")

    ranked = ranker.readings(first) if first else ranker.drives(now or (current_day() if writes_metrics else None))
    for note in [*ranked.attrs["notes"], *ranked.attrs["notices"]]:
        log.warning("%s", note)
    if first and first <= card.knows_until and card.is_probability:
        log.warning("The model was trained on the days up to %s, so its risks for those are no test.", card.knows_until)

    if path and writes_metrics:
        with replacing(path) as file:
            file.write(metrics_text(ranked).encode())
    elif path:
        write_table(_as_table(ranked), path)
    if store:
        # Storing a day replaces its risks, so one silent drive must not bring its old day along.
        fresh = ranked[ranked["date"] >= pd.Timestamp(first or newest)]
        stored = store_risks(folder, card, _as_table(fresh[["date", "serial_number", "risk"]]))
        log.info("Stored %s risk(s) in the graph.", f"{stored:,}")
    return ranked


def _as_table(ranked: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(ranked, preserve_index=False, nthreads=1).replace_schema_metadata()
    kinds = [
        pa.date32() if name == "date" else kind if pd.api.types.is_numeric_dtype(ranked[name]) else pa.string()
        for name, kind in zip(table.column_names, table.schema.types, strict=True)
    ]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))
