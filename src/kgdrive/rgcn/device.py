"""Turns the `--device` option into a torch device, or explains why that device cannot be used."""

import logging

import torch

from kgdrive._common.errors import KgdriveError

log = logging.getLogger(__name__)


def choose_device(name: str) -> torch.device:
    """Returns the device for "cpu", "cuda" or "auto", which takes a GPU if there is one that works."""
    if name not in ("auto", "cpu", "cuda"):
        raise KgdriveError(f"--device {name!r} is unknown. Choose auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        cause = "PyTorch finds no CUDA GPU" if torch.version.cuda else "this PyTorch was built without CUDA"
        raise KgdriveError(f"--device cuda cannot be used: {cause}. Use --device cpu, or auto.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    try:  # A GPU can be present and yet too old for this PyTorch, out of memory, or held by another process.
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        if name == "cuda":
            raise KgdriveError(f"--device cuda cannot be used: {cause}. Use --device cpu, or auto.") from error
        log.warning("Using the CPU, as the GPU cannot run: %s.", cause)
        return torch.device("cpu")
    return torch.device("cuda")
