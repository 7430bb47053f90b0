"""Any `HeteroData`, cut down to what two layers can carry to its target nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive.rgcn.layer import Relation, Relations

# A number enters as its rank among its predicate's values, and as a ramp from each quartile to the next.
_QUARTILES = (0, 0.25, 0.5, 0.75, 1)
_COUNT_SCALE = 0.3  # brings counts to the size of the other inputs

_Block = tuple[Ints, Ints, Floats]  # the rows, columns and values of some features


@dataclass(frozen=True)
class ReceptiveField:
    """The targets come first, then their neighbours, then those nodes' neighbours."""

    features: Tensor  # sparse, a row for each node: its type, identity, counts of neighbours, and numbers
    outer: Relations  # into the targets and their neighbours
    inner: Relations  # into the targets
    targets: int
    near: int  # the targets and their neighbours

    @classmethod
    def of(cls, data: HeteroData, target: str, device: torch.device) -> Self:
        """Each predicate is a relation, and so is its inverse."""
        sizes = [data[name].num_nodes for name in data.node_types]
        first = dict(zip(data.node_types, np.cumsum([0, *sizes]).tolist(), strict=False))
        node_type = np.repeat(np.arange(len(sizes)), sizes)
        links, numbers = _links_and_numbers(data, target, first)
        hops = np.where(node_type == data.node_types.index(target), 0, 3)
        for hop in (1, 2):
            senders = links["source"][hops[links["target"]] == hop - 1]
            hops[senders] = np.minimum(hops[senders], hop)
        links, numbers = links[hops[links["target"]] < 2], numbers[hops[numbers["node"]] < 3]
        kept = np.argsort(hops, kind="stable")[: (hops < 3).sum()]
        place = np.full(len(hops), -1)
        place[kept] = np.arange(len(kept))
        links = links.assign(source=place[links["source"]], target=place[links["target"]]).sort_values("target")
        targets, near = int((hops == 0).sum()), int((hops < 2).sum())
        blocks = [*_nodes(node_type[kept], links, targets), *_numbers(numbers.assign(node=place[numbers["node"]]))]
        return cls(
            _side_by_side(blocks, len(kept)).to(device),
            _relations(links, device),
            _relations(links[links["target"] < targets], device),
            targets,
            near,
        )


def _links_and_numbers(data: HeteroData, target: str, first: dict[str, int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """(source, target, relation) in both directions, and (node, predicate, value), under one numbering of nodes."""
    rows, columns = np.nonzero(~data[target].x.isnan().numpy())
    own = {"node": first[target] + rows, "predicate": np.array(data[target].x_names, object)[columns]}
    numbers = [pd.DataFrame(own | {"value": data[target].x.numpy()[rows, columns]})]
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


def _is_shared(links: pd.DataFrame, targets: int, nodes: int) -> Mask:
    """Whether a node reaches two targets or more. The identity of any other could only be learnt by heart."""
    sources, ends = links["source"].to_numpy(), links["target"].to_numpy()
    lowest, highest = np.full(nodes, targets), np.full(nodes, -1)
    lowest[:targets] = highest[:targets] = np.arange(targets)
    for _ in range(2):
        np.minimum.at(lowest, sources, lowest[ends])
        np.maximum.at(highest, sources, highest[ends])
    return lowest < highest


def _nodes(node_type: Ints, links: pd.DataFrame, targets: int) -> Iterator[_Block]:
    yield np.arange(len(node_type)), node_type, np.ones(len(node_type))
    shared = np.flatnonzero(_is_shared(links, targets, len(node_type)))
    yield shared, np.arange(len(shared)), np.ones(len(shared))
    # A layer takes the mean of its neighbours, which hides how many there are of each type.
    typed = links[links["target"] < targets].assign(type=lambda rows: node_type[rows["source"]])
    counts = typed.groupby(["target", "relation", "type"], as_index=False).size()
    columns = counts.groupby(["relation", "type"]).ngroup()
    yield counts["target"].to_numpy(), columns.to_numpy(), _COUNT_SCALE * np.log1p(counts["size"].to_numpy())


def _numbers(numbers: pd.DataFrame) -> Iterator[_Block]:
    values = numbers.groupby("predicate")["value"]
    several = numbers.groupby(["node", "predicate"])["value"].transform("size").to_numpy()
    heights = [(values.rank() - 0.5) / values.transform("size")]
    for low, high in pairwise(values.transform("quantile", share) for share in _QUARTILES):
        heights.append(((numbers["value"] - low) / (high - low)).fillna(0).clip(0, 1))
    for height in heights:
        yield numbers["node"].to_numpy(), values.ngroup().to_numpy(), (height.to_numpy() - 0.5) / several


def _side_by_side(blocks: list[_Block], nodes: int) -> Tensor:
    rows, columns, values = zip(*blocks, strict=True)
    starts = np.cumsum([0, *(column.max(initial=-1) + 1 for column in columns)])
    places = np.stack([np.concatenate(rows), np.concatenate([c + s for c, s in zip(columns, starts, strict=False)])])
    cells = torch.from_numpy(np.concatenate(values)).float()
    return torch.sparse_coo_tensor(
        torch.from_numpy(places), cells, (nodes, starts[-1]), check_invariants=True
    ).coalesce()


def _relations(links: pd.DataFrame, device: torch.device) -> Relations:
    each = (torch.tensor(edges[["source", "target"]].to_numpy().T.copy()) for _, edges in links.groupby("relation"))
    return Relations([Relation.from_edges(*ends.to(device)) for ends in each])
