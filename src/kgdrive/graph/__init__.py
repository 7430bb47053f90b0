"""Turns RDF into what models learn from: triple tables or an Oxigraph store go in, and tensors come out.

`from_tables` and `from_store` give a PyG `HeteroData`. `unfold` gives a `Timeline`, which has a row for each entity and
day, and from which `features`, `activity` and `peers` derive a model's inputs. A `GraphSpec` tells them which class and
predicates matter, so nothing here is about drives.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, because PyG takes seconds to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
