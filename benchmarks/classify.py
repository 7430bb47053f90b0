"""Measures the accuracy of `classify` on AIFB and MUTAG, two standard benchmarks of node classification.

usage: python benchmarks/classify.py FOLDER [--cross-validate [SETTING=VALUE ...]]

FOLDER holds aifb/ and mutag/, each with its graph, trainingSet.tsv and testSet.tsv. By default the test sets are
scored over five seeds, by default and with the options of the published recipe.
--cross-validate reads no test file, so use it to choose settings.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold

import kgdrive
from kgdrive.experiments.classify import TARGET, listed_graph
from kgdrive.experiments.node_labels import LabelReader, read_rdf
from kgdrive.experiments.predicates import leave_out
from kgdrive.rgcn.classifier import LabelledNodes, predict_nodes
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead

# Each data set's node column, its label column, and the accuracy that Schlichtkrull et al. 2018 report.
DATA = {"aifb": ("person", "label_affiliation", 0.9583), "mutag": ("bond", "label_mutagenic", 0.7323)}
# The folds are repeated to give about 550 predictions, because two shuffles of MUTAG can differ by four points.
SHUFFLES = {"aifb": 4, "mutag": 2}
PUBLISHED_RECIPE = {"layers": 2, "width": 16, "bases": 0, "epochs": 50, "learning_rate": 0.01, "dropout": 0.0}  # AIFB's


def score(folder: Path, node_column: str, label_column: str, published: float, recipe: dict) -> None:
    options = {"train": folder / "trainingSet.tsv", "test": folder / "testSet.tsv", "device": "cpu"} | recipe
    graph, start = next(folder.glob("*.nt.gz")), time.process_time()
    runs = [
        kgdrive.classify(graph, node_column=node_column, label_column=label_column, seed=seed, **options)
        for seed in range(5)
    ]
    accuracy = np.array([run.accuracy for run in runs])
    print(
        f"{folder.name} {recipe or 'by default'}: "
        f"{accuracy.mean():.1%} ± {accuracy.std(ddof=1):.1%} ({accuracy.min():.1%} to "
        f"{accuracy.max():.1%}) of {runs[0].scored} nodes; published {published:.1%}; commonest label "
        f"{runs[0].majority_accuracy:.1%}; {(time.process_time() - start) / len(runs):.1f} CPU seconds a run; "
        f"left out {[each.predicate for each in runs[0].left_out]}"
    )


def cross_validate(folder: Path, node_column: str, label_column: str, settings: Controls) -> None:
    store = read_rdf(next(folder.glob("*.nt.gz")))
    known = LabelReader(store, node_column, label_column).read(folder / "trainingSet.tsv", needs_labels=True).by_node()
    leave_out(store, known)
    data, index = listed_graph(store, list(known))
    nodes, labels = np.array([index[node] for node in known]), np.unique(list(known.values()), return_inverse=True)[1]
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=SHUFFLES[folder.name], random_state=7)
    found, truth = [], []
    for seed, (train, held) in enumerate(folds.split(nodes, labels)):
        training, head = LabelledNodes(nodes[train], labels[train]), ClassHead(labels.max() + 1)
        found.extend(predict_nodes(data, TARGET, training, head, controls=settings, seed=seed).predictions[nodes[held]])
        truth.extend(labels[held])
    chances = np.array(found)
    loss = -np.log(chances[np.arange(len(truth)), truth]).mean()
    print(f"{folder.name}: {(chances.argmax(1) == truth).mean():.1%}, loss {loss:.3f}, with {settings}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cross-validate", nargs="*", metavar="SETTING=VALUE")
    arguments = parser.parse_args()
    for name, (nodes, labels, published) in DATA.items():
        if arguments.cross_validate is None:
            for recipe in ({}, PUBLISHED_RECIPE):
                score(arguments.folder / name, nodes, labels, published, recipe)
        else:
            changes = {key: json.loads(value) for key, value in (pair.split("=") for pair in arguments.cross_validate)}
            cross_validate(arguments.folder / name, nodes, labels, Controls(**changes))
