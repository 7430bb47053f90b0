"""Reads the environment variables that torchrun sets for distributed training, without importing torch."""

import os


def processes() -> int:
    """Returns the number of processes that train together, which is 1 without torchrun."""
    return _setting("WORLD_SIZE", 1)


def is_first_process() -> bool:
    """Tells whether this is the process of rank 0, which is the only one that saves and prints."""
    return _setting("RANK", 0) == 0


def _setting(name: str, default: int) -> int:
    # Other launchers set the same variables for unrelated work, so they count only under torchrun.
    return int(os.environ[name]) if "TORCHELASTIC_RUN_ID" in os.environ else default
