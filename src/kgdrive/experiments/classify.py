"""The `classify` experiment: learns a class or a number for the nodes of any RDF graph, dated or not.

It reads the graph and its labels, removes predicates that give the labels away, and trains the network.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from pyoxigraph import NamedNode, Quad, Store
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, output_path
from kgdrive._common.options import check_seed
from kgdrive.experiments.classification import Classification, Fitted, LabelCoding, row_columns
from kgdrive.experiments.classify_dated import fit_dated
from kgdrive.experiments.label_checks import check_tables
from kgdrive.experiments.node_labels import LabelReader, LabelRows, LabelTable, read_rdf
from kgdrive.experiments.predicates import find_time_predicate, leave_out
from kgdrive.formats.writing import SUFFIXES, write_table
from kgdrive.graph import GraphSpec, from_store
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.rgcn.classifier import LabelledNodes, predict_nodes
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.heads import ClassHead, NumberHead
from kgdrive.rgcn.receptive_field import unreached_predicates

TARGET = "urn:kgdrive:Listed"  # an RDF class that marks the listed nodes of an undated graph for the converter


def classify(
    graph: PathLike,
    *,
    train: LabelTable,
    test: LabelTable,
    node_column: str,
    label_column: str,
    val: LabelTable | None = None,
    time_column: str | None = None,
    time_predicate: str | None = None,
    numeric: bool = False,
    seed: int = 0,
    ignore: Collection[str] = (),
    keep: Collection[str] = (),
    layers: int | None = None,
    width: int | None = None,
    bases: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    output: PathLike | None = None,
    embeddings: PathLike | None = None,
    device: str = "auto",
) -> Classification:
    """Learns the labels of some nodes of an RDF graph from the triples around them, and predicts those of others.

    It needs no workspace. Predicates that merely repeat the training labels are found and left out.

    Args:
        graph: An RDF file, such as .ttl, .nt or .nq. It may be gzipped.
        train: A file or DataFrame of the nodes to learn from, with their labels.
        test: The nodes to predict. Those that have a label are also scored.
        node_column: The column that holds each node's IRI, or the last part of it.
        label_column: The column that holds its label.
        val: Labelled nodes that choose how long to train. On a dated graph they are then learnt from too.
        time_column: The column that holds each row's time. A row sees only the nodes dated at or before it.
        time_predicate: The predicate that dates the graph's nodes, by its IRI or the last part of it.
        numeric: Whether the labels are numbers to predict, rather than classes.
        seed: The seed of the network.
        ignore: More predicates to leave out, each by its IRI or the last part of it.
        keep: Predicates to use even though they seem to repeat the label.
        layers: How many hops messages travel. For this and the next five, None is the default in docs/toolkit.md.
        width: The size of a node's state.
        bases: How many basis matrices the relations share. 0 gives each relation its own weights.
        epochs: How long to train.
        learning_rate: Adam's learning rate.
        dropout: The share of each layer's output that is dropped in training.
        output: A file to write the predictions to, such as .csv or .parquet.
        embeddings: A .parquet file to write the last state of every training, validation and test row to.
        device: Where the RGCN runs: "auto", "cpu" or "cuda".

    Returns:
        The predictions, their scores, the settings, and the predicates that were left out.
    """
    processor, controls = choose_device(device), Controls(layers, width, bases, epochs, learning_rate, dropout)
    check_seed(seed)
    if (time_column is None) != (time_predicate is None):
        raise KgdriveError(
            "--time-column dates the rows, and --time-predicate the graph's nodes. Give both or neither."
        )
    predictions_path, states_path = _outputs(output, embeddings, [train, val, test])
    store = read_rdf(Path(graph))
    triples, dated_by = len(store), None if time_predicate is None else find_time_predicate(store, time_predicate)
    reader = LabelReader(store, node_column, label_column, time_column, numeric)
    training = reader.read(train, True).labelled()
    validation = LabelRows("", [], [], []) if val is None else reader.read(val, True, "val").labelled()
    asked = reader.read(test, False, "test")
    check_tables(training, validation, asked, numeric)

    tables, known = [training, validation, asked], training.labels + validation.labels
    coding, nodes = LabelCoding.of(known, numeric), [node for table in tables for node in table.nodes]
    labels = coding.encode(known)
    head = NumberHead(float(coding.constant), float(labels.std())) if numeric else ClassHead(len(coding.classes))
    left_out = leave_out(store, training.by_node(), ignore, keep, dated_by)
    if dated_by:
        data, embed = from_store(store, GraphSpec(time=dated_by, time_unit="second")), bool(states_path)
        fitted = fit_dated(data, tables, labels, head, controls=controls, seed=seed, device=processor, embed=embed)
    else:
        fitted = _fit_undated(store, tables, labels, head, controls=controls, seed=seed, device=processor)

    predictions, scores = coding.table(asked, fitted.test["rgcn"], bool(dated_by)), coding.scores(asked, fitted.test)
    if predictions_path:
        write_table(predictions, predictions_path)
    if states_path and fitted.embeddings is not None:
        names = row_columns(nodes, [time for table in tables for time in table.times] if dated_by else None)
        states = {f"e{number}": column for number, column in enumerate(fitted.embeddings.T)}
        write_table(pa.table(names | states), states_path)
    return Classification(
        predictions=predictions,
        accuracy=scores.get("rgcn", {}).get("accuracy"),
        majority_accuracy=scores.get("constant", {}).get("accuracy"),
        scores=scores,
        validation_scores=coding.scores(validation, fitted.validation),
        scored=len(asked.labelled()),
        train_nodes=len(training),
        validation_nodes=len(validation),
        classes=coding.classes,
        positive=coding.positive,
        left_out=left_out,
        unused=fitted.unused,
        settings=fitted.settings,
        triples=triples,
        seed=seed,
    )


def _outputs(output: PathLike | None, embeddings: PathLike | None, inputs: Sequence[object]) -> list[Path | None]:
    """Checks the files for the predictions and for the embeddings, so that a mistake shows before the work."""
    wanted = ((output, SUFFIXES), (embeddings, [".parquet"]))
    paths = [None if name is None else output_path(name, suffixes) for name, suffixes in wanted]
    files = [Path(given) for given in inputs if isinstance(given, str | os.PathLike) and Path(given).exists()]
    for path in filter(None, paths):
        if path.exists() and any(map(path.samefile, files)):
            raise KgdriveError(f"Cannot write {path}: it is an input. Give another name.")
    if paths[0] and paths[1] and paths[0].resolve() == paths[1].resolve():
        raise KgdriveError(f"--output and --embeddings both name {paths[0]}. Give two names.")
    return paths


def _fit_undated(
    store: Store,
    tables: Sequence[LabelRows],
    labels: Ints | Floats,
    head: ClassHead | NumberHead,
    *,
    controls: Controls,
    seed: int,
    device: torch.device,
) -> Fitted:
    """Trains on the whole graph at once. The arguments are as for `fit_dated`."""
    data, index = listed_graph(store, [node for table in tables for node in table.nodes])
    train, val, test = (np.array([index[node] for node in table.nodes], int) for table in tables)
    training, held_out = LabelledNodes(train, labels[: len(train)]), LabelledNodes(val, labels[len(train) :])
    validation = held_out if len(val) else None
    found = predict_nodes(
        data, TARGET, training, head, validation=validation, controls=controls, seed=seed, device=device
    )
    layers = found.settings.given()["layers"]
    unreached = unreached_predicates(data, TARGET, layers)
    return Fitted(
        test={"rgcn": found.predictions[test]},
        validation={"rgcn": found.predictions[val]},
        embeddings=found.embeddings[np.concatenate([train, val, test])],
        settings=replace(found.settings, epochs=found.best_epoch),
        unused=dict.fromkeys(unreached, f"it is too far from the listed nodes for --layers {layers}"),
    )


def listed_graph(store: Store, nodes: Sequence[str]) -> tuple[HeteroData, dict[str, int]]:
    """Returns the graph in which `nodes` have the type `TARGET`, and the row of each of them there."""
    store.extend(Quad(NamedNode(node), NamedNode(RDF_TYPE), NamedNode(TARGET)) for node in nodes)
    data = from_store(store, GraphSpec(target=TARGET))
    index = {node: row for row, node in enumerate(data[TARGET].terms.tolist())}
    return data, index
