"""Which hard drives will fail in the next 30 days, and why.

Each command of the `kgdrive` program is one function here. The usual order is `build_kg` (or `collect`), then
`train_rgcn`, then `predict` and `explain`. `query` runs SPARQL on the graph.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that `--help` never waits for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
