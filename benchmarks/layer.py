"""A forward and backward pass of `RGCNLayer` against PyG's `RGCNConv`, on the same graph and weights.

usage: python benchmarks/layer.py
"""

from collections.abc import Callable

import torch
from torch.utils.benchmark import Timer
from torch_geometric.nn import RGCNConv

from kgdrive.rgcn import Relations, RGCNLayer

NODES, WIDTH, LAGS, BASES = 100_000, 32, (1, 3, 7, 14), 3


def seconds(forward: Callable[[], torch.Tensor]) -> float:
    timer = Timer("forward().sum().backward()", globals={"forward": forward}, num_threads=torch.get_num_threads())
    return timer.blocked_autorange(min_run_time=5).median


def main() -> None:
    torch.manual_seed(0)
    edges = [torch.stack([torch.arange(NODES - lag), torch.arange(lag, NODES)]) for lag in LAGS]
    edge_type = torch.cat([torch.full((part.shape[1],), number) for number, part in enumerate(edges)])
    edge_index, x = torch.cat(edges, dim=1), torch.randn(NODES, WIDTH, requires_grad=True)
    ours, peer = RGCNLayer(WIDTH, WIDTH, len(LAGS), BASES), RGCNConv(WIDTH, WIDTH, len(LAGS), num_bases=BASES)
    peer.load_state_dict(ours.state_dict())
    relations = Relations.from_edge_index(edge_index, edge_type, len(LAGS))
    torch.testing.assert_close(ours(x, relations), peer(x, edge_index, edge_type), rtol=1e-4, atol=1e-4)
    ratio = seconds(lambda: peer(x, edge_index, edge_type)) / seconds(lambda: ours(x, relations))
    print(f"RGCNLayer is {ratio:.1f} times as fast as RGCNConv on {NODES:,} nodes and {len(LAGS)} relations.")


if __name__ == "__main__":
    main()
