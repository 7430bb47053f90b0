"""Defines `kgdrive train-rgcn` and `classify`, which train a graph network."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import kgdrive
from kgdrive._common.errors import KgdriveError
from kgdrive._common.torchrun import is_first_process, processes
from kgdrive.cli.options import DeviceOption, HorizonOption, JsonOption, WorkspaceOption, date_option, output_option
from kgdrive.report.saving import check_destination

app = Typer()

SeedOption = Annotated[int, Option(metavar="N", help="On one CPU, the same seed and data give the same model.")]
_RATE_HELP = "Calibrate to this yearly failure rate, where the readings leave out healthy drives or failures."
FailureRateOption = Annotated[float | None, Option(metavar="PERCENT", help=_RATE_HELP)]

# The researcher's controls. Their defaults differ from command to command, and each one's page gives them.
LayersOption = Annotated[int | None, Option(metavar="N", help="How many hops messages travel. 0 passes none.")]
WidthOption = Annotated[int | None, Option(metavar="N", help="The size of a node's state.")]
BasesOption = Annotated[int | None, Option(metavar="N", help="Basis matrices that the relations share; 0 for none.")]
EpochsOption = Annotated[int | None, Option(metavar="N", help="How long to train.")]
LearningRateOption = Annotated[float | None, Option(metavar="RATE", help="Adam's learning rate.")]
DropoutOption = Annotated[float | None, Option(metavar="SHARE", help="Of each layer's output, dropped in training.")]
EmbeddingsOption = Annotated[Path | None, Option(metavar="FILE.parquet", help="Save the learned node states.")]


@app.command()
def train_rgcn(
    device: DeviceOption = "auto",
    until: Annotated[str | None, date_option("Learn from no day after this, and skip the backtest.")] = None,
    horizon: HorizonOption = None,
    seed: SeedOption = 0,
    name: Annotated[str | None, Option(help="The name to save the model under. [default: rgcn, or paper]")] = None,
    start_from: Annotated[
        str | None,
        Option(metavar="NAME", help="Go on from a saved model, or `starter`, where the fleet has too few failures."),
    ] = None,
    peers: Annotated[
        bool, Option("--peers", help="Also read how the same day's other drives of each model and place are doing.")
    ] = False,
    failure_rate: FailureRateOption = None,
    layers: LayersOption = None,
    width: WidthOption = None,
    bases: BasesOption = None,
    epochs: EpochsOption = None,
    learning_rate: LearningRateOption = None,
    dropout: DropoutOption = None,
    embeddings: EmbeddingsOption = None,
    preset: Annotated[
        str | None, Option(metavar="paper", help="Repeat the RGCN paper's same-day experiment. No model is replaced.")
    ] = None,
    no_merge: Annotated[
        bool, Option("--no-merge", help="With the preset: a node for every reading, even for equal ones. Far slower.")
    ] = False,
    output: Annotated[Path | None, output_option("With the preset: write an HTML report.")] = None,
    figures: Annotated[
        str | None, Option(metavar="png|svg", help="With the preset: also save the report's figures beside it.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Backtest, train and save the graph model."""
    if preset is None:
        from kgdrive.report.summaries import describe_card

        _refuse({"--no-merge": no_merge or None, "-o": output, "--figures": figures}, "needs --preset paper")
        if not is_first_process():  # Under torchrun, only one process prints.
            logging.disable(logging.WARNING)
        card = kgdrive.train_rgcn(
            device=device,
            until=until,
            horizon=30 if horizon is None else horizon,
            seed=seed,
            name="rgcn" if name is None else name,
            start_from=start_from,
            peers=peers,
            failure_rate=failure_rate,
            layers=layers,
            width=width,
            bases=bases,
            epochs=epochs,
            learning_rate=learning_rate,
            dropout=dropout,
            embeddings=embeddings,
            workspace=workspace,
        )
        if is_first_process():
            echo(card.model_dump_json(indent=2) if as_json else describe_card(card))
        return
    if preset != "paper":
        raise KgdriveError(f"--preset {preset!r} is unknown. The only preset is paper.")
    if processes() > 1:
        raise KgdriveError("--preset paper trains on one graph, in one process. Run it without torchrun.")
    forecasting = {
        "--horizon": horizon,
        "--start-from": start_from,
        "--peers": peers or None,
        "--failure-rate": failure_rate,
    }
    _refuse(forecasting, "is for forecasts, and --preset paper makes none")
    check_destination(output, figures)
    from kgdrive.report.paper import describe_paper  # after the checks, as it loads torch

    result = kgdrive.train_paper(
        device=device,
        until=until,
        seed=seed,
        name=name or "paper",
        merge=not no_merge,
        layers=layers,
        width=width,
        bases=bases,
        epochs=epochs,
        learning_rate=learning_rate,
        dropout=dropout,
        embeddings=embeddings,
        workspace=workspace,
    )
    echo(json.dumps(result.as_dict(), indent=2) if as_json else describe_paper(result))
    for path in kgdrive.save_report(result, output, figures=figures) if output else []:
        echo(f"Wrote {path}.", err=True)


def _refuse(options: Mapping[str, object], why: str) -> None:
    """Raises an error if any of the `options` was given, which means that its value is not None."""
    if given := [option for option, value in options.items() if value is not None]:
        raise KgdriveError(f"{given[0]} {why}. Leave it out.")


@app.command()
def classify(
    graph: Annotated[Path, Argument(metavar="GRAPH", help="An RDF file, such as .ttl, .nt or .nq; gzipped or not.")],
    train: Annotated[Path, Option(metavar="TSV", help="A table of the nodes to learn from, with their labels.")],
    test: Annotated[Path, Option(metavar="TSV", help="A table of the nodes to predict. Those with labels are scored.")],
    node_column: Annotated[str, Option(metavar="C", help="The column with each node's IRI, or the IRI's last part.")],
    label_column: Annotated[str, Option(metavar="C", help="The column with its label.")],
    val: Annotated[Path | None, Option(metavar="FILE", help="Labelled nodes that choose how long to train.")] = None,
    time_column: Annotated[
        str | None, Option(metavar="C", help="The column with each row's time. A row sees nothing later.")
    ] = None,
    time_predicate: Annotated[str | None, Option(metavar="IRI", help="The predicate that dates the nodes.")] = None,
    numeric: Annotated[bool, Option("--numeric", help="Predict a number, not a class.")] = False,
    ignore: Annotated[
        list[str] | None, Option(metavar="PREDICATE", help="Leave this predicate out. May be repeated.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="PREDICATE", help="Use it though it seems to restate the label. Likewise.")
    ] = None,
    layers: LayersOption = None,
    width: WidthOption = None,
    bases: BasesOption = None,
    epochs: EpochsOption = None,
    learning_rate: LearningRateOption = None,
    dropout: DropoutOption = None,
    output: Annotated[Path | None, output_option("Save the predictions as .csv or .parquet.")] = None,
    embeddings: EmbeddingsOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Classify the nodes of any RDF graph, dated or not, with no workspace."""
    from kgdrive.report.classification import describe_classification

    result = kgdrive.classify(
        graph,
        train=train,
        test=test,
        node_column=node_column,
        label_column=label_column,
        val=val,
        time_column=time_column,
        time_predicate=time_predicate,
        numeric=numeric,
        seed=seed,
        ignore=ignore or (),
        keep=keep or (),
        layers=layers,
        width=width,
        bases=bases,
        epochs=epochs,
        learning_rate=learning_rate,
        dropout=dropout,
        output=output,
        embeddings=embeddings,
        device=device,
    )
    echo(json.dumps(result.as_dict(), indent=2) if as_json else describe_classification(result))
