"""Relational graph convolutional networks (RGCNs) for any graph. This package knows nothing of RDF or files.

Tensors or a `HeteroData` go in, and new node states or class probabilities come out. Read `layer` first: it holds
`RGCNLayer`, which `stacked` and `segments` make fast. Two networks are built from it: `classifier` labels the nodes
of any graph, and `paper` repeats the network of Chhetri et al. 2022. `device` and `distributed` choose where to run.
"""

from kgdrive.rgcn.layer import Relations, RGCNLayer

__all__ = ["RGCNLayer", "Relations"]
