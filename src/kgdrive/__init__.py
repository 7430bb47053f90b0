"""Which hard drives will fail in the next 30 days. Each command is one of these functions."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that `--help` never waits for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
