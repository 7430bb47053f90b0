"""Converts a network of format 1 to today's settings and weights. It then gives the risks that it gave."""

import re
from typing import Any

import numpy as np

from kgdrive._common.arrays import Floats

_RENAMED = {
    r"\.correction\.encode\.": ".network.encoders.0.",
    r"\.correction\.shared_nodes$": ".network.identities",
    r"\.correction\.": ".network.",
    r"\.spreads$": ".network.identity_scales",
}


def from_format_1(stored: dict[str, Any], weights: dict[str, Floats]) -> tuple[dict[str, Any], dict[str, Floats]]:
    """Takes and returns the contents of `network.json`, and the weights."""
    settings = stored["settings"] | {"pooled": False, "neighbour_half_lives": []}
    settings["layers"] += 1  # Format 1 did not count the hop that sums the counters' growth.
    settings["epochs"], settings["steps_per_epoch"] = settings.pop("rounds"), settings.pop("steps_per_round")
    renamed: dict[str, Floats] = {
        f"networks.{member}.neighbours": np.zeros(0, np.float32) for member in range(len(stored["losses"]))
    }
    for name, weight in weights.items():
        for old, new in _RENAMED.items():
            name = re.sub(old, new, name)
        renamed[name] = weight
    return stored | {"format": 2, "settings": settings}, renamed
