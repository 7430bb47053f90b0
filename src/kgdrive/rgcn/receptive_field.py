"""Prepares the input of `classifier`: cuts a `HeteroData` down to the hops around its targets, and adds features."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.rgcn.batch import Batch
from kgdrive.rgcn.layer import Relation, Relations
from kgdrive.rgcn.segments import Sparse

_QUARTILES = (0, 0.25, 0.5, 0.75, 1)
_COUNT_SCALE = 0.3  # scales the log of a count of neighbours to about the size of the other features

_Block = tuple[Ints, Ints, Floats]  # the rows, columns and values of one sparse block of the feature matrix


def receptive_field(data: HeteroData, target: str, layers: int, device: torch.device) -> dict[str, Batch]:
    """Returns the nodes whose messages reach the nodes of the type `target` through so many `layers`.

    The targets come first, then their neighbours, and so on. Each edge name is a relation, and so is its inverse. The
    first layer's means depend on no weight, so they are taken here, and the network's encoder is that layer's weights.

    Returns:
        A batch for each kind of input. With "features", a node sends its type, its numbers, its counts of neighbours
        and, if several targets share it, its identity. With "identities", every node sends only its identity.
    """
    node_type, hops, links, numbers = _within_reach(data, target, layers)
    within = [int((hops <= hop).sum()) for hop in range(layers + 1)]
    kept = np.argsort(hops, kind="stable")[: within[-1]]
    place = np.full(len(hops), -1)
    place[kept] = np.arange(len(kept))
    links = links.assign(source=place[links["source"]], target=place[links["target"]]).sort_values("target")
    numbers = numbers.assign(node=place[numbers["node"]])
    blocks = [*_node_features(node_type[kept], links, within[0], layers), *_number_features(numbers)]
    inputs = {"features": _side_by_side(blocks, len(kept)), "identities": sparse.eye_array(len(kept), format="csr")}
    # Each layer computes only the nodes that the layers after it read, and the last computes only the targets.
    receivers, *later = reversed(within[:-1] or within)
    edges = [_relations(links, count, device) for count in later]
    return {
        name: Batch([_first_means(sent, links, receivers, device)], edges, within[0]) for name, sent in inputs.items()
    }


def unreached_predicates(data: HeteroData, target: str, layers: int) -> list[str]:
    """Returns the predicates of which nothing reaches the nodes of the type `target` through so many `layers`."""
    _, _, links, numbers = _within_reach(data, target, layers)
    names = sorted({name for _, name, _ in data.edge_types})
    return sorted(set(names) - {names[code // 2] for code in links["relation"].unique()} - set(numbers["predicate"]))


def _within_reach(data: HeteroData, target: str, layers: int) -> tuple[Ints, Ints, pd.DataFrame, pd.DataFrame]:
    """Returns each node's type and its hops from the nearest target, and the links and numbers that reach a target."""
    sizes = [data[name].num_nodes for name in data.node_types]
    first = dict(zip(data.node_types, np.cumsum([0, *sizes]).tolist(), strict=False))
    node_type = np.repeat(np.arange(len(sizes)), sizes)
    links, numbers = _links_and_numbers(data, target, first)
    out_of_reach = layers + 1
    hops = np.where(node_type == data.node_types.index(target), 0, out_of_reach)
    for hop in range(1, layers + 1):
        senders = links["source"][hops[links["target"]] == hop - 1]
        hops[senders] = np.minimum(hops[senders], hop)
    return node_type, hops, links[hops[links["target"]] < layers], numbers[hops[numbers["node"]] <= layers]


def _links_and_numbers(data: HeteroData, target: str, first: dict[str, int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Flattens the graph into two tables. All nodes share one numbering, in which each type starts at `first`.

    The links are (source, target, relation), with each edge in both directions. The numbers are (node, predicate,
    value): an edge to a numeric value becomes a feature of its source, and not a link.
    """
    rows, columns = np.nonzero(~data[target].x.isnan().numpy())
    cells = {"node": first[target] + rows, "predicate": np.array(data[target].x_names, object)[columns]}
    numbers = [pd.DataFrame(cells | {"value": data[target].x.numpy()[rows, columns]})]
    links = [pd.DataFrame({"source": [], "target": [], "relation": []}, dtype=np.int64)]
    code = {name: 2 * place for place, name in enumerate(sorted({name for _, name, _ in data.edge_types}))}
    for (start, predicate, end), store in data.edge_items():
        tails, heads = store.edge_index.numpy()
        value = data[end].x[heads, 0].numpy() if end != target and "x" in data[end] else np.full(len(heads), np.nan)
        tails, heads, is_link = tails + first[start], heads + first[end], np.isnan(value)
        numbers.append(pd.DataFrame({"node": tails, "predicate": predicate, "value": value})[~is_link])
        for inverse, (sources, ends) in enumerate(((heads, tails), (tails, heads))):
            both = pd.DataFrame({"source": sources, "target": ends, "relation": code[predicate] + inverse})
            links.append(both[is_link])
    return pd.concat(links, ignore_index=True), pd.concat(numbers, ignore_index=True)


def _is_shared(links: pd.DataFrame, targets: int, nodes: int, layers: int) -> Mask:
    """Marks the nodes that reach two or more targets. An identity feature for any other could only be memorised."""
    sources, ends = links["source"].to_numpy(), links["target"].to_numpy()
    lowest, highest = np.full(nodes, targets), np.full(nodes, -1)
    lowest[:targets] = highest[:targets] = np.arange(targets)
    for _ in range(layers):
        np.minimum.at(lowest, sources, lowest[ends])
        np.maximum.at(highest, sources, highest[ends])
    return lowest < highest


def _node_features(node_type: Ints, links: pd.DataFrame, targets: int, layers: int) -> Iterator[_Block]:
    """Yields one-hot node types, one-hot identities of the shared nodes, and each target's counts of neighbours."""
    yield np.arange(len(node_type)), node_type, np.ones(len(node_type))
    shared = np.flatnonzero(_is_shared(links, targets, len(node_type), layers))
    yield shared, np.arange(len(shared)), np.ones(len(shared))
    # A layer takes the mean of its neighbours, which hides how many there are of each type.
    typed = links[links["target"] < targets].assign(type=lambda rows: node_type[rows["source"]])
    counts = typed.groupby(["target", "relation", "type"], as_index=False).size()
    columns = counts.groupby(["relation", "type"]).ngroup()
    yield counts["target"].to_numpy(), columns.to_numpy(), _COUNT_SCALE * np.log1p(counts["size"].to_numpy())


def _number_features(numbers: pd.DataFrame) -> Iterator[_Block]:
    """Yields each number as its rank among its predicate's values, and as a ramp from each quartile to the next.

    A node with several values of one predicate gets their mean.
    """
    values = numbers.groupby("predicate")["value"]
    repeats = numbers.groupby(["node", "predicate"])["value"].transform("size").to_numpy()
    encodings = [(values.rank() - 0.5) / values.transform("size")]
    for low, high in pairwise(values.transform("quantile", share) for share in _QUARTILES):
        encodings.append(((numbers["value"] - low) / (high - low)).fillna(0).clip(0, 1))
    for encoding in encodings:
        yield numbers["node"].to_numpy(), values.ngroup().to_numpy(), (encoding.to_numpy() - 0.5) / repeats


def _side_by_side(blocks: list[_Block], nodes: int) -> sparse.csr_array:
    """Joins the blocks into one sparse matrix, in which each block has columns of its own."""
    each = [
        sparse.coo_array((values, (rows, columns)), (nodes, columns.max(initial=0) + 1))
        for rows, columns, values in blocks
    ]
    return sparse.hstack(each, format="csr")


def _first_means(sent: sparse.csr_array, links: pd.DataFrame, receivers: int, device: torch.device) -> Sparse:
    """Returns, side by side, each receiver's own row of `sent` and its senders' mean for each relation."""
    means = [sent[:receivers].tocoo()]
    for _, edges in links.groupby("relation"):
        shares = 1 / edges.groupby("target")["source"].transform("size")
        mean = sparse.csr_array((shares, (edges["target"], edges["source"])), (receivers, sent.shape[0]))
        means.append((mean @ sent).tocoo())
    cells = sparse.hstack(means, format="coo")
    used, renumbered = np.unique(cells.col, return_inverse=True)  # A column without entries needs no weights.
    entries = cells.row.astype(np.int32), renumbered.astype(np.int32), cells.data.astype(np.float32)
    rows, columns, weights = (torch.from_numpy(part).to(device) for part in entries)
    return Sparse(rows, columns, weights, (receivers, len(used)))


def _relations(links: pd.DataFrame, receivers: int, device: torch.device) -> Relations:
    """Returns the edges into the first so many nodes."""
    links = links[links["target"] < receivers]
    each = (torch.tensor(edges[["source", "target"]].to_numpy().T.copy()) for _, edges in links.groupby("relation"))
    return Relations([Relation.from_edges(*ends.to(device)) for ends in each], outputs=receivers)
