"""Turns the `--device` option into a torch device, or explains why that device cannot be used."""

import torch

from kgdrive._common.errors import KgdriveError


def choose_device(name: str) -> torch.device:
    """Returns the device for "cpu", "cuda" or "auto", which takes a GPU if there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise KgdriveError(f"--device {name!r} is unknown. Choose auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        cause = "PyTorch finds no CUDA GPU" if torch.version.cuda else "this PyTorch was built without CUDA"
        raise KgdriveError(f"--device cuda cannot be used: {cause}. Use --device cpu, or auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
