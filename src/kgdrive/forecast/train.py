"""`train_rgcn`: trains the RGCN on a workspace, tests it on days that it has not seen, and saves it."""

import logging
from datetime import date

import pyarrow as pa

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, output_path
from kgdrive._common.options import DateLike, as_date
from kgdrive.evaluation import splits
from kgdrive.evaluation.predictor import Predictor
from kgdrive.forecast.card_scores import backtest_scores, held_out_scores
from kgdrive.forecast.fitting import can_learn, check_history, fit, note_origin, require_unseen
from kgdrive.forecast.history import FleetHistory
from kgdrive.forecast.predictors import describe_data, load_predictor, make_card, new_predictor
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.formats.writing import SUFFIXES, write_table
from kgdrive.graph.timeline import Timeline
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.distributed import join_process_group
from kgdrive.workspace.context_leaks import refuse_leaks
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import Card, model_folder, save_model

log = logging.getLogger(__name__)

_PROCESSORS = {"cpu": "CPU", "cuda": "GPU"}


def train_rgcn(
    *,
    device: str = "auto",
    until: DateLike | None = None,
    horizon: int = 30,
    seed: int = 0,
    name: str = "rgcn",
    start_from: str | None = None,
    peers: bool = False,
    failure_rate: float | None = None,
    layers: int | None = None,
    width: int | None = None,
    bases: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    embeddings: PathLike | None = None,
    workspace: PathLike | None = None,
) -> Card:
    """Trains the RGCN on the workspace's hard disks, and saves it there.

    Under torchrun the processes divide the drives among them, and the first one saves the model.

    Args:
        device: "cpu", "cuda", or "auto" for CUDA where there is a GPU.
        until: The last day to learn from. Without it, a model is first backtested on the last part of the history,
            and then one is trained on all of it.
        horizon: A risk is the chance of failure within this many days.
        seed: The same seed and data give the same model.
        name: The name to save it under. `predict` uses "rgcn" by default.
        start_from: A saved RGCN, or "starter", to use as the prior. Then a few failures, or none, are enough.
        peers: Whether growing errors on the other drives of a model or place are an input.
        failure_rate: The percentage of the real fleet's drives that fail in a year. The risks are calibrated to it.
            It is required where the readings' own rate is not believable, as when healthy drives were left out.
        layers: How many hops messages travel, by default 2. The first brings a drive's own history, and the second
            its neighbours'.
        width: The size of a node's state, by default 32.
        bases: How many basis matrices a layer's relations share, by default 3. With 0, each has its own weights.
        epochs: How many epochs of 25 batches each network trains for, by default 6.
        learning_rate: The learning rate of the network, by default 0.005.
        dropout: The share of each RGCN layer's output that is dropped in training, by default 0.1.
        embeddings: A .parquet or .csv file, to which the last state of each drive's newest reading is written.
        workspace: The workspace's folder. The default is `$KGDRIVE_WORKSPACE`, or else `kgdrive-data`.

    Returns:
        The model's card: what it learned from, its inputs and settings, and its scores.
    """
    last, folder = as_date(until, "until"), Workspace(workspace)
    model_folder(folder, name)  # refuses a bad name before the work
    controls = Controls(layers, width, bases, epochs, learning_rate, dropout).given()
    if peers and controls.get("layers", 2) < 2:
        raise KgdriveError(f"--peers cannot apply: with --layers {layers} no other drive is heard. Leave one out.")
    destination = None if embeddings is None else output_path(embeddings, SUFFIXES)
    predictor = new_predictor(
        "rgcn", horizon=horizon, seed=seed, device=device, peers=peers, failure_rate=failure_rate, controls=controls
    )
    assert isinstance(predictor, RGCNPredictor) and predictor.device
    manifest = folder.manifest()
    refuse_leaks(folder, manifest)
    start = None if start_from is None else _start_from(predictor, folder, start_from, last)
    timeline, serials = _hard_disks(FleetHistory.load(folder, manifest, last=last or date.max))
    if not len(timeline):
        raise KgdriveError(f"{folder.root} holds no readings of ATA hard disks, the only drives that a model scores.")
    splits.check_learnable(timeline, horizon, is_fine_tuning=start is not None)
    check_history(timeline, horizon, failure_rate)
    data = describe_data(manifest, timeline)
    processes = predictor.processes = join_process_group(predictor.device)
    if not processes.agrees_on(f"{data} {predictor.settings} {last} {start_from} {failure_rate}", predictor.device):
        raise KgdriveError("The processes see different readings or options. Give all the same command and workspace.")

    is_trained = can_learn(predictor, timeline, failure_rate)
    if controls and not is_trained:
        raise KgdriveError(
            f"--{next(iter(controls)).replace('_', '-')} cannot apply: these readings are too few to train on, so the "
            "model would be a recalibrated copy of another. Leave it out, or add healthy drives."
        )
    built_on = start[0] if start else None
    seen_until = built_on.knows_until if built_on else date.min
    backtest, heard = backtest_scores(predictor, timeline, seen_until) if is_trained and not last else (None, timeline)
    if isinstance(backtest, str):
        log.warning("No backtest: %s.", backtest)
    log.info("Training on %s to %s, on the %s.", data.first_day, data.last_day, _PROCESSORS[predictor.device.type])
    copied = fit(predictor, heard, data.last_day, failure_rate, start)
    card = make_card(manifest, name, "rgcn", predictor, timeline, horizon)
    card.backtest, card.no_backtest = (None, backtest) if isinstance(backtest, str) else (backtest, None)
    if is_trained and seen_until < data.first_day:
        card.held_out = held_out_scores(predictor, heard)
    note_origin(card, failure_rate, copied or built_on, is_copy=not is_trained)
    states = _embeddings(predictor, timeline, serials) if destination else None
    if processes.rank == 0:
        card = save_model(folder, card, predictor.save())
        if destination:
            write_table(states, destination)
    processes.barrier()
    return card


def _hard_disks(fleet: FleetHistory) -> tuple[Timeline, pa.Array]:
    """Returns the hard disks' readings, and each drive's serial number."""
    timeline = fleet.hard_disks()
    return timeline, fleet.names(fleet.serials, fleet.hard_disk_rows[timeline.starts])


def _embeddings(predictor: RGCNPredictor, timeline: Timeline, serials: pa.Array) -> pa.Table:
    """Returns the state of each drive's newest reading, as a column for each number."""
    rows = timeline.starts + timeline.lengths - 1
    states = {f"e{number}": column for number, column in enumerate(predictor.embeddings(timeline, rows).T)}
    return pa.table({"serial_number": serials, "date": timeline.day[rows].astype("datetime64[D]")} | states)


def _start_from(predictor: RGCNPredictor, workspace: Workspace, name: str, last: date | None) -> tuple[Card, Predictor]:
    card, other = load_predictor(workspace, name, "cpu")
    if card.warnings:
        raise KgdriveError(f"{card.warnings[0]} Or start from `starter`.")
    if not isinstance(other, RGCNPredictor):
        raise KgdriveError(f"--start-from needs an RGCN, and {name!r} is of the kind {card.kind}. Try `starter`.")
    if card.horizon != predictor.settings.horizon:
        raise KgdriveError(
            f"{name!r} looks {card.horizon} days ahead. To start from it, give --horizon {card.horizon}."
        )
    if last:
        require_unseen(card, last)
    predictor.start_from(other)
    return card, other
