"""Node classification on any RDF graph, with the layer that the drive models use."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from pyoxigraph import NamedNode, Quad, Store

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
from kgdrive.rgcn.classifier import ClassifierSettings, classify_nodes
from kgdrive.rgcn.device import choose_device
from kgdrive.rgcn.receptive_field import ReceptiveField

log = logging.getLogger(__name__)

_TARGET = "urn:kgdrive:Listed"  # the class given to the nodes of both tables


@dataclass(frozen=True)
class Classification:
    predictions: pa.Table  # the test nodes: node, predicted, probability, label
    accuracy: float | None  # over the test nodes that have a label, if any has
    majority_accuracy: float | None  # of always giving the commonest training label
    scored: int
    train_nodes: int
    classes: list[str]
    left_out: list[LabelLeak]
    triples: int
    seed: int

    def as_dict(self) -> dict[str, Any]:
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
    """Learn the labels of the nodes in `train` from the graph around them, and predict those in `test`.

    Predicates that restate the training labels are left out, but for those in `keep`; so are those in `ignore`.
    """
    processor, path = choose_device(device), None if output is None else output_path(output, SUFFIXES)
    check_seed(seed)
    if path and path.exists() and any(Path(given).exists() and path.samefile(given) for given in (train, test)):
        raise KgdriveError(f"Cannot write {path}: it is an input. Give another name.")
    store = read_rdf(Path(graph))
    reader, triples = LabelReader(store, node_column, label_column), len(store)
    known = {node: label for node, label in reader.read(Path(train), needs_labels=True).items() if label}
    asked = reader.read(Path(test), needs_labels=False)
    classes = _check_labels(known, asked, train, test)
    left_out = leave_out(store, known, ignore, keep)
    reach, place = convert(store, [*known, *asked], processor)
    labels = np.searchsorted(classes, list(known.values()))
    chances = classify_nodes(reach, np.array([place[node] for node in known]), labels, ClassifierSettings(), seed)
    chances = chances[[place[node] for node in asked]]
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
    """Remove what would give the labels away, and say what that was."""
    predicates = {quad.predicate.value for quad in store}
    ignored, kept = _predicates(ignore, predicates, "--ignore"), _predicates(keep, predicates, "--keep")
    found = [each for each in find_label_leaks(store, known) if each.predicate not in kept | ignored]
    found += [LabelLeak(predicate, "--ignore names it") for predicate in sorted(ignored)]
    reasons = {each.predicate: each for each in found}
    for quad in [quad for quad in store if quad.predicate.value in reasons]:
        if not (classes := reasons[quad.predicate.value].classes) or str(quad.object)[1:-1] in classes:
            store.remove(quad)
    return found


def _predicates(names: Collection[str], predicates: set[str], option: str) -> set[str]:
    found = set()
    for name in [names] if isinstance(names, str) else names:
        if not (matches := {iri for iri in predicates if name in (iri, local_name(iri))}):
            cure = suggest(name, {local_name(iri) for iri in predicates})
            raise KgdriveError(f"{option} {name!r} is no predicate of the graph. {cure}")
        found |= matches
    return found


def convert(store: Store, nodes: Sequence[str], device: torch.device) -> tuple[ReceptiveField, dict[str, int]]:
    """(what can reach the `nodes`, each one's place among the targets)."""
    store.extend(Quad(NamedNode(node), NamedNode(RDF_TYPE), NamedNode(_TARGET)) for node in nodes)
    data = from_store(store, GraphSpec(target=_TARGET))
    return ReceptiveField.of(data, _TARGET, device), {
        node: place for place, node in enumerate(data[_TARGET].terms.tolist())
    }
