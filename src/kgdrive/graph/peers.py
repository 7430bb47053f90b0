"""Features from an entity's peers: the other entities that link to the same node on the same day."""

from dataclasses import replace

import numpy as np

from kgdrive.graph.features import FeatureSettings
from kgdrive.graph.timeline import Timeline

PEERS = "peers/"
_PRIOR_PEERS = 20  # a share among few peers is pulled towards zero


def with_peers(timeline: Timeline, settings: FeatureSettings) -> Timeline:
    """Adds, for each link, the share of the peers whose error counters grew in the week up to that day."""
    if not settings.peers or not len(timeline) or any(name.startswith(PEERS) for name in timeline.values):
        return timeline
    week_ago = timeline.oldest_within(np.arange(len(timeline)), 7)
    growing, values = np.zeros(len(timeline), bool), dict(timeline.values)
    for name in settings.counters:
        level = timeline.filled(name, settings.fill_days)
        growing |= level > level[week_ago]
    for name in timeline.links:
        link = timeline.filled_link(name, settings.fill_days)
        group = np.unique(link.codes.astype(np.int64) * 2**32 + timeline.day[link.rows], return_inverse=True)[1]
        own = growing[link.rows]
        share = (np.bincount(group, own)[group] - own) / (np.bincount(group)[group] - 1 + _PRIOR_PEERS)
        values[PEERS + name] = np.zeros(len(timeline), np.float32)
        np.fmax.at(values[PEERS + name], link.rows, (100 * share).astype(np.float32))
    return replace(timeline, values=values)
