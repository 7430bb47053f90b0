"""The `classify` experiment: node classification on any RDF graph, with the RGCN layer that the drive models use.

It reads the graph and its labels, removes predicates that give the labels away, and trains `rgcn.classifier`.
"""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyoxigraph import NamedNode, Quad, Store
from torch_geometric.data import HeteroData

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, output_path
from kgdrive._common.options import check_seed
from kgdrive.experiments.node_labels import LabelReader, read_rdf
from kgdrive.formats.table import loose_name
from kgdrive.formats.writing import SUFFIXES, write_table
from kgdrive.graph import GraphSpec, from_store
from kgdrive.graph.label_leaks import LabelLeak, find_label_leaks
from kgdrive.mapping.names import local_name
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.rgcn.classifier import LabelledNodes, predict_nodes
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.heads import ClassHead

log = logging.getLogger(__name__)

TARGET = "urn:kgdrive:Listed"  # an RDF class that marks the training and test nodes for the converter


@dataclass(frozen=True)
class Classification:
    """The result of `classify`.

    Attributes:
        predictions: A row for each test node, with the columns node, predicted, probability and label.
        accuracy: The share of the labelled test nodes that were predicted correctly. None if none has a label.
        majority_accuracy: The accuracy of always predicting the commonest training label.
        scored: How many test nodes have a label.
        train_nodes: How many nodes were trained on.
        classes: The labels of the training nodes, sorted.
        left_out: The predicates that were removed from the graph, each with the reason.
        triples: How many triples the file holds.
        seed: The seed of the network.
    """

    predictions: pa.Table
    accuracy: float | None
    majority_accuracy: float | None
    scored: int
    train_nodes: int
    classes: list[str]
    left_out: list[LabelLeak]
    triples: int
    seed: int

    def as_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        lists = {"left_out": [vars(each) for each in self.left_out], "predictions": self.predictions.to_pylist()}
        return {name: value for name, value in vars(self).items() if name not in lists} | lists


def classify(
    graph: PathLike,
    *,
    train: PathLike,
    test: PathLike,
    node_column: str,
    label_column: str,
    seed: int = 0,
    ignore: Collection[str] = (),
    keep: Collection[str] = (),
    output: PathLike | None = None,
    device: str = "auto",
) -> Classification:
    """Learns the labels of some nodes of an RDF graph from the triples around them, and predicts those of others.

    It needs no workspace. Predicates that merely repeat the training labels are found and left out.

    Args:
        graph: An RDF file, such as .ttl, .nt or .nq. It may be gzipped.
        train: A table of the nodes to learn from, with their labels.
        test: A table of the nodes to predict. Those that have a label are also scored.
        node_column: The column that holds each node's IRI, or the last part of it.
        label_column: The column that holds its label.
        seed: The seed of the network.
        ignore: More predicates to leave out, each by its IRI or the last part of it.
        keep: Predicates to use even though they seem to repeat the label.
        output: A file to write the predictions to, such as .csv or .parquet.
        device: Where the RGCN runs: "auto", "cpu" or "cuda".

    Returns:
        The predictions, their accuracy, and the predicates that were left out.
    """
    processor = choose_device(device)
    path = None if output is None else output_path(output, SUFFIXES)
    check_seed(seed)
    if path and path.exists() and any(Path(given).exists() and path.samefile(given) for given in (train, test)):
        raise KgdriveError(f"Cannot write {path}: it is an input. Give another name.")
    store = read_rdf(Path(graph))
    reader, triples = LabelReader(store, node_column, label_column), len(store)
    known = {node: label for node, label in reader.read(Path(train), needs_labels=True).items() if label}
    asked = reader.read(Path(test), needs_labels=False)
    classes = _check_labels(known, asked, train, test)
    left_out = leave_out(store, known, ignore, keep)
    data, index = listed_graph(store, [*known, *asked])
    training = LabelledNodes(np.array([index[node] for node in known]), np.searchsorted(classes, list(known.values())))
    found = predict_nodes(data, TARGET, training, ClassHead(len(classes)), seed=seed, device=processor)
    chances = found.predictions[[index[node] for node in asked]]
    predicted = [classes[code] for code in chances.argmax(1)]
    scored = [(label, guess) for label, guess in zip(asked.values(), predicted, strict=True) if label]
    commonest = Counter(sorted(known.values())).most_common(1)[0][0]
    columns = {"node": list(asked), "predicted": predicted, "probability": chances.max(1).astype(float).round(4)}
    predictions = pa.table(columns | {"label": pa.array(asked.values(), pa.string())})
    if path:
        write_table(predictions, path)
    return Classification(
        predictions=predictions,
        accuracy=sum(label == guess for label, guess in scored) / len(scored) if scored else None,
        majority_accuracy=sum(label == commonest for label, _ in scored) / len(scored) if scored else None,
        scored=len(scored),
        train_nodes=len(known),
        classes=classes,
        left_out=left_out,
        triples=triples,
        seed=seed,
    )


def _check_labels(known: Mapping[str, str], asked: Mapping[str, str | None], train: object, test: object) -> list[str]:
    """Checks the training labels (`known`) and the test labels (`asked`), and returns the sorted classes."""
    if len(classes := sorted(set(known.values()))) < 2:
        raise KgdriveError(f"{train} needs two different labels or more, and has {len(classes)}. Check --label-column.")
    if both := [node for node in asked if node in known]:
        raise KgdriveError(f"{both[0]} is in both {train} and {test}, which would flatter the score. Keep it in one.")
    for one, other in pairwise(sorted(classes, key=loose_name)):
        if loose_name(one) == loose_name(other) and any(map(str.isalpha, one)):
            log.warning("%s has both %r and %r. They count as two labels.", train, one, other)
    if unseen := sorted(set(filter(None, asked.values())).difference(classes)):
        log.warning("%s has labels that %s lacks, such as %r. Those nodes count as wrong.", test, train, unseen[0])
    return classes


def leave_out(
    store: Store, known: Mapping[str, str], ignore: Collection[str] = (), keep: Collection[str] = ()
) -> list[LabelLeak]:
    """Removes the predicates that give the `known` labels away from `store`, and returns them with the reasons."""
    predicates = {quad.predicate.value for quad in store}
    ignored, kept = _predicates(ignore, predicates, "--ignore"), _predicates(keep, predicates, "--keep")
    leaks = {leak.predicate: leak for leak in find_label_leaks(store, known) if leak.predicate not in kept | ignored}
    leaks |= {predicate: LabelLeak(predicate, "--ignore names it") for predicate in sorted(ignored)}
    for quad in [quad for quad in store if quad.predicate.value in leaks]:
        if not (classes := leaks[quad.predicate.value].classes) or str(quad.object)[1:-1] in classes:
            store.remove(quad)
    return list(leaks.values())


def _predicates(names: Collection[str], predicates: set[str], option: str) -> set[str]:
    """Returns the IRIs of the predicates that an option names, in full or by their last part."""
    found = set()
    for name in [names] if isinstance(names, str) else names:
        if not (matches := {iri for iri in predicates if name in (iri, local_name(iri))}):
            hint = suggest(name, {local_name(iri) for iri in predicates})
            raise KgdriveError(f"{option} {name!r} is no predicate of the graph. {hint}")
        found |= matches
    return found


def listed_graph(store: Store, nodes: Sequence[str]) -> tuple[HeteroData, dict[str, int]]:
    """Returns the graph in which `nodes` have the type `TARGET`, and the row of each of them there."""
    store.extend(Quad(NamedNode(node), NamedNode(RDF_TYPE), NamedNode(TARGET)) for node in nodes)
    data = from_store(store, GraphSpec(target=TARGET))
    index = {node: row for row, node in enumerate(data[TARGET].terms.tolist())}
    return data, index
