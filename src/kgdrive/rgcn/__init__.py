"""Relational graph convolutional networks (RGCNs) for any graph. This package knows nothing of RDF or files.

Tensors or a `HeteroData` go in, and new node states or class probabilities come out. Read `layer` first: it holds
`RGCNLayer`, which `stacked` and `segments` make fast. Two networks are built from it: `classifier` labels the nodes
of any graph, and `paper` repeats the network of Chhetri et al. 2022. `device` and `distributed` choose where to run.
`frozen` runs a trained network without torch.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, because torch takes seconds to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
