"""Turns RDF into what models learn from: triple tables or an Oxigraph store go in, and tensors come out.

`from_tables` and `from_store` give a PyG `HeteroData`, by way of `convert`, which is the module to read first. `flat`
numbers all of that graph's nodes together. `unfold` views it as a `Timeline`, which has a row for each entity and day,
and from which a model's inputs are derived: `activity` and `neighbours` sum its messages with `pooling`. `task` gives
labelled rows, and batches of the graph that respect their times. `gathering` gives each row of any dated task its facts
and the pooled histories around it. A `GraphSpec` says which class and predicates matter, so nothing here is about
drives.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, because PyG takes seconds to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
