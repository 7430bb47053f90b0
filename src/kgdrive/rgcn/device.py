"""Where to compute."""

import torch

from kgdrive._common.errors import KgdriveError


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise KgdriveError(f"--device {name!r} is unknown. Choose auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        cause = "PyTorch finds no CUDA GPU" if torch.version.cuda else "this PyTorch was built without CUDA"
        raise KgdriveError(f"--device cuda cannot be used: {cause}. Use --device cpu, or auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
