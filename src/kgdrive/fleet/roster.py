"""Lists a workspace's drives, and numbers them in two ways.

In memory a drive goes by its position, which follows the order of the drives' IRIs. Positions shift when a drive is
added. So the cache stores each drive's arrival number, which follows the order in which the drives became known.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Ints
from kgdrive._common.columns import flat
from kgdrive._common.errors import KgdriveError
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_table
from kgdrive.workspace.vocabulary import KG


class Roster:
    """Every drive of a workspace.

    Attributes:
        nodes: The IRI of the drive at each position.
        serials: Its serial number.
    """

    def __init__(self, workspace: Workspace, manifest: Manifest) -> None:
        facts = read_table(workspace, manifest.facts)
        serials = next((flat(cells) for kind, cells in facts.objects if kind.predicate == KG + "serialNumber"), None)
        if serials is None or facts.since is None:
            raise KgdriveError("The drives have no kg:serialNumber as text. Add it to the mapping, and build anew.")
        self.nodes, self.serials = facts.subjects.filter(serials.is_valid()), serials.drop_null().cast(pa.string())
        since = facts.since.filter(serials.is_valid()).cast(pa.int32()).to_numpy()
        self._by_arrival = np.argsort(since, kind="stable").astype(np.int32)
        self._arrivals = np.argsort(self._by_arrival).astype(np.int32)

    def __len__(self) -> int:
        return len(self.serials)

    def find(self, serials: Iterable[str] | pa.Array) -> Ints:
        """Returns each drive's position, or -1 for an unknown serial number."""
        texts = serials if isinstance(serials, pa.Array | pa.ChunkedArray) else pa.array(list(serials), pa.string())
        return _positions(texts, self.serials)

    def find_nodes(self, nodes: list[str]) -> Ints:
        """Returns the position of the drive with each of these IRIs, or -1."""
        return _positions(pa.array(nodes, pa.string()), self.nodes)

    def to_stored(self, drives: Ints) -> Ints:
        """Turns positions into arrival numbers."""
        return self._arrivals.take(drives)

    def from_stored(self, arrivals: pa.Array) -> Ints:
        """Turns arrival numbers, as they come from the cache, into positions."""
        positions: Ints = self._by_arrival.take(arrivals.to_numpy())
        return positions


def _positions(texts: pa.Array, among: pa.Array) -> Ints:
    positions: Ints = pc.index_in(texts, among).fill_null(-1).to_numpy().astype(int)
    return positions
