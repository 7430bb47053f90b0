"""Which hard drives will fail in the next 30 days. Each command is one of these functions."""

from importlib import import_module
from typing import TYPE_CHECKING

from kgdrive.errors import KgdriveError

if TYPE_CHECKING:
    from kgdrive.api.demo import simulate
    from kgdrive.api.fleet import load_graph
    from kgdrive.api.knowledge import build_kg, info, query
    from kgdrive.api.map import map_tables
    from kgdrive.api.predict import predict
    from kgdrive.api.train import train_rgcn

__all__ = ["KgdriveError", "build_kg", "info", "load_graph", "map_tables", "predict", "query", "simulate", "train_rgcn"]

# Loaded on first use, so that `--help` and `query` never wait for torch.
_MODULES = {
    "build_kg": "knowledge",
    "info": "knowledge",
    "query": "knowledge",
    "load_graph": "fleet",
    "map_tables": "map",
    "predict": "predict",
    "simulate": "demo",
    "train_rgcn": "train",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'kgdrive' has no attribute {name!r}")
    return getattr(import_module(f"kgdrive.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
