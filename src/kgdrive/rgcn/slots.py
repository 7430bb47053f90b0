"""The RGCN layer's arithmetic for a graph whose receivers all have the same slots. It needs no torch (`ops.py`)."""

from dataclasses import dataclass

from kgdrive.rgcn.ops import Array, add_product, column_major, take


@dataclass(frozen=True)
class Slots:
    """The edges into the first nodes of a graph, each of which has the same slots for its senders.

    The layer then needs one gather and one batched matrix product for all relations, and no sorting.

    Attributes:
        senders: For each receiver and slot, the node that sends.
        shares: That sender's share of the mean over its relation. An empty slot has 0.
        relations: The relation of each slot.
        receivers_only: Whether the layer returns only the receivers' rows.
    """

    senders: Array
    shares: Array
    relations: Array
    receivers_only: bool = False

    def convolve(self, x: Array, weights: Array, comp: Array | None, root: Array, bias: Array) -> Array:
        """Returns the layer's output, given its parameters. With `comp`, `weights` holds the basis matrices.

        The slots' messages are then mixed into one for each basis first, which leaves fewer to multiply by a matrix.
        """
        (receivers, slots), width = self.senders.shape, x.shape[1]
        messages = take(x, self.senders.T.flatten())
        messages *= self.shares.T.reshape(-1, 1)
        if comp is None:
            weights = take(weights, self.relations)
        else:
            messages = take(comp, self.relations).T @ messages.reshape(slots, receivers * width)
        received = (messages.reshape(len(weights), receivers, width) @ weights).sum(0)
        if self.receivers_only:
            return add_product(received + bias, x[:receivers], root)
        out = add_product(bias, x, column_major(root))
        out[:receivers] += received
        return out
