"""What torchrun tells the processes that it starts. Reading it loads no torch."""

import os


def processes() -> int:
    return _setting("WORLD_SIZE", 1)


def is_first_process() -> bool:
    """That one saves and prints."""
    return _setting("RANK", 0) == 0


def _setting(name: str, alone: int) -> int:
    """Other launchers set these names too, for work that is not ours to share."""
    return int(os.environ[name]) if "TORCHELASTIC_RUN_ID" in os.environ else alone
