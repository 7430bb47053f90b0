"""The relational GCN: layer, network, sampler and training. Knows nothing of RDF or files."""

from kgdrive.rgcn.layer import Relations, RGCNLayer

__all__ = ["RGCNLayer", "Relations"]
