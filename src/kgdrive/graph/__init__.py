"""Triple tables, or any Oxigraph store, to PyG `HeteroData`. Knows nothing of drives."""

from kgdrive.graph.convert import from_tables
from kgdrive.graph.spec import GraphSpec
from kgdrive.graph.store import from_store

__all__ = ["GraphSpec", "from_store", "from_tables"]
