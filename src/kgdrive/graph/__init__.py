"""Triple tables, or any Oxigraph store, to PyG `HeteroData` or a `Timeline`. Knows nothing of drives."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, because PyG takes seconds to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
