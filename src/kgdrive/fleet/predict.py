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
from kgdrive.fleet.groups import GroupRisk
from kgdrive.fleet.prometheus import metrics_text
from kgdrive.fleet.ranking import Ranker
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.fleet.search import only_matches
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
    search: str | None = None,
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
        search: Words that must all occur in a drive's serial number, model, place, context or reason, in any case.
        device: "cuda" scores on a GPU. "auto" and "cpu" score on the CPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        A row for each drive: `date`, `serial_number`, `risk`, `model`, `verdict` and `reason`, then its place, its
        error counters with their growth, its `state`, its other health values and its context. `attrs` names the model
        and the `context` columns, and holds doubts about the model (`notes`), `notices` about the fleet, the number of
        drives in each of the `states`, and the `groups` that `group_risks` returns.
    """
    first, now, folder = as_date(since, "since"), as_date(today, "today"), Workspace(workspace)
    path = None if output is None else output_path(output, (_METRICS, *SUFFIXES))
    writes_metrics = bool(path and path.suffix.lower() == _METRICS)
    if first and writes_metrics:
        raise KgdriveError(f"{path} would hold each drive's present state. Leave out --since, or write a .csv file.")
    if search and (writes_metrics or store):
        raise KgdriveError("Metrics and --store are about all drives. Leave out --search.")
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

    if search:
        ranked = only_matches(ranked, search)
    if path and writes_metrics:
        with replacing(path) as file:
            file.write(metrics_text(ranked).encode())
    elif path:
        write_table(as_table(ranked), path)
    if store:
        # Storing a day replaces its risks, so one silent drive must not bring its old day along.
        fresh = ranked[ranked["date"] >= pd.Timestamp(first or newest)]
        stored = store_risks(folder, card, as_table(fresh[["date", "serial_number", "risk"]]))
        log.info("Stored %s risk(s) in the graph.", f"{stored:,}")
    return ranked


def group_risks(
    *,
    model: str | None = None,
    output: PathLike | None = None,
    today: DateLike | None = None,
    stale_days: int | None = None,
    search: str | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> pd.DataFrame:
    """Lists the pools and arrays, each with its chance of losing its redundancy. The most endangered come first.

    Args:
        model: As for `predict`.
        output: A .csv or .parquet file to write the list to.
        today: As for `predict`.
        stale_days: As for `predict`.
        search: Only groups with a drive that `predict` finds by these words are listed.
        device: "cuda" scores on a GPU. "auto" and "cpu" score on the CPU.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        A row for each group, with the fields of a `GroupRisk`: `risk` is its chance of having no redundancy left within
        the horizon. `attrs` is that of `predict`, and its `group_assumption` says what the chances take for granted.
    """
    path = None if output is None else output_path(output, SUFFIXES)
    ranked = predict(model=model, today=today, stale_days=stale_days, search=search, device=device, workspace=workspace)
    groups = pd.DataFrame(ranked.attrs["groups"], columns=[*GroupRisk.model_fields])
    groups = groups.astype({"redundancy": "Int64", "risk": float, "data_loss_risk": float})
    groups.attrs = ranked.attrs
    if path:
        write_table(
            as_table(groups.assign(**{name: groups[name].map(", ".join) for name in ("members", "alarmed")})), path
        )
    return groups


def as_table(ranked: pd.DataFrame) -> pa.Table:
    """Converts a list for writing. Its `date` column holds days, and all that is not a number is text."""
    table = pa.Table.from_pandas(ranked, preserve_index=False, nthreads=1).replace_schema_metadata()
    kinds = [
        pa.date32() if name == "date" else kind if pd.api.types.is_numeric_dtype(ranked[name]) else pa.string()
        for name, kind in zip(table.column_names, table.schema.types, strict=True)
    ]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))
