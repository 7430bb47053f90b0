"""`classify` on a dated graph: trains the RGCN and LightGBM on the same inputs, and predicts the test rows.

Each model first learns from the training rows alone, and the validation rows choose a few of its settings. It then
learns afresh from both, because the newest rows are the most like those to come.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Ints
from kgdrive._common.errors import KgdriveError
from kgdrive._common.progress import progress_bar
from kgdrive.experiments.classification import Fitted
from kgdrive.experiments.node_labels import LabelRows
from kgdrive.graph.flat import FlatGraph
from kgdrive.graph.gathering import gather_inputs, unused_predicates
from kgdrive.graph.row_inputs import RowInputs
from kgdrive.graph.spec import RESOURCE
from kgdrive.graph.times import ALWAYS
from kgdrive.graph.walks import DatedGraph
from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.heads import ClassHead, NumberHead
from kgdrive.rgcn.row_choices import choose_model
from kgdrive.rgcn.row_graph import RowGraph
from kgdrive.rgcn.row_model import DEFAULTS, RowModel
from kgdrive.rgcn.trainer import seeded
from kgdrive.tabular.row_trees import RowTrees

log = logging.getLogger(__name__)

_UNVALIDATED_EPOCHS = 16
_MEMBERS = 5
_HELD_OUT_SHARE = 0.2  # Without validation rows, this share of the training rows, the newest, stands in for them.
_FEWEST_HELD_OUT = 30
_ROW_HALF_LIFE = 0.25  # A row's weight halves with each such share of the rows' span of time.


def fit_dated(
    data: HeteroData,
    tables: Sequence[LabelRows],
    labels: Ints | Floats,
    head: ClassHead | NumberHead,
    *,
    controls: Controls,
    seed: int,
    device: torch.device,
    embed: bool,
) -> Fitted:
    """Trains both models, and predicts the test rows.

    Args:
        data: The graph, with its times in seconds.
        tables: The training, validation and test rows.
        labels: The classes, counted from 0, or the numbers of the training and then the validation rows.
        head: Whether the labels are classes or numbers.
        controls: The settings to change from the defaults.
        seed: For both models.
        device: Where the network runs.
        embed: Whether to return the rows' states.
    """
    settings = replace(DEFAULTS, **controls.given())
    times = np.array([time for table in tables for time in table.times])
    known, test = np.split(np.arange(len(times)), [len(labels)])
    inputs, unused = _inputs(data, tables, times, len(labels), settings.given()["layers"])
    earlier, held_out = _hold_out(times[known], len(tables[0]))
    features, neighbourhoods = inputs.scaled()
    plain = RowModel(RowGraph.of(features, device, neighbourhoods=neighbourhoods), head, labels, settings)
    classes = head.outputs if isinstance(head, ClassHead) else 0
    trees = RowTrees(inputs.table, len(inputs.links), classes, labels, seed)

    model, epochs, tuned, validation = plain, settings.epochs or _UNVALIDATED_EPOCHS, None, {}
    with seeded(seed, device):
        if len(held_out):
            links, weights = list(inputs.links.values()), _recency(times[earlier])
            graph = RowGraph.of(
                features, device, links=links, identities=inputs.identities, neighbourhoods=neighbourhoods
            )
            linked = replace(plain, graph=graph) if links else None
            model, epochs, validation["rgcn"] = choose_model(plain, linked, earlier, weights, held_out)
            tuned = trees.tune(earlier, weights, held_out)
            validation["lightgbm"] = trees.predict(tuned, held_out)
        weights = _recency(times[known])
        with progress_bar("Training", _MEMBERS * epochs) as advance:
            networks = [model.fit(known, weights, epochs, advance) for _ in range(_MEMBERS)]
    return Fitted(
        test={"rgcn": model.predict(networks, test), "lightgbm": trees.predict(trees.fit(known, weights, tuned), test)},
        validation=validation if len(tables[1]) else {},
        embeddings=model.embed(networks[0], np.arange(len(times))) if embed else None,
        settings=replace(settings, epochs=epochs),
        unused=unused,
    )


def _inputs(
    data: HeteroData, tables: Sequence[LabelRows], times: Ints, known: int, hops: int
) -> tuple[RowInputs, dict[str, str]]:
    """Returns the rows' inputs, of which the first `known` rows choose the columns, and the unused predicates."""
    flat = FlatGraph(data)
    terms = pd.Index(flat.terms(np.arange(len(flat))).to_pandas())
    nodes = terms.get_indexer(pd.Index([node for table in tables for node in table.nodes]))
    graph = DatedGraph(flat, int(times[:known].max()), nodes[nodes >= 0])
    if not ((flat.time != ALWAYS) & (flat.time <= graph.cutoff)).any():
        raise KgdriveError(
            f"No node of the graph is dated at or before a row of {tables[0].name}. "
            "Check --time-column and --time-predicate."
        )
    _warn_of_missing_times(graph)
    inputs = gather_inputs(graph, nodes, times, np.arange(len(times)) < known, hops)
    return inputs, unused_predicates(graph, inputs, hops)


def _warn_of_missing_times(graph: DatedGraph) -> None:
    """Names each class in which only some nodes have a time, because every row sees the others."""
    for name in sorted(set(graph.flat.type_names) - {RESOURCE}):
        span = graph.flat.span(name)
        undated = span.start + np.flatnonzero(graph.time[span] == ALWAYS)
        if len(undated) and (graph.flat.time[span] != ALWAYS).any():
            log.warning(
                "%s of the %s nodes of %s, such as %s, have no time and count as always known. Date or remove them.",
                *(f"{len(undated):,}", f"{span.stop - span.start:,}", name, graph.flat.terms(undated[:1])[0].as_py()),
            )


def _hold_out(times: Ints, training: int) -> tuple[Ints, Ints]:
    """Splits the labelled rows into earlier and held-out ones. The first `training` are the training rows."""
    rows = np.arange(len(times))
    if training < len(times):
        return rows[:training], rows[training:]
    is_held = times > np.quantile(times, 1 - _HELD_OUT_SHARE, method="lower")
    if not is_held.any():  # The last time has more than that share of the rows.
        is_held = times == times.max() if np.ptp(times) else rows % round(1 / _HELD_OUT_SHARE) == 0
    return (rows[~is_held], rows[is_held]) if is_held.sum() >= _FEWEST_HELD_OUT else (rows, rows[:0])


def _recency(times: Ints) -> Floats:
    return 0.5 ** ((times.max() - times) / max(np.ptp(times), 1) / _ROW_HALF_LIFE)
