"""Sums messages over time-weighted edges. An edge from a dated node weighs 0.5 ** (its age / a half-life).

Listing those edges would take one for each pair of an event and a later row. So the events are summed in blocks of 1,
2, 4 and so on, and a row adds up the few blocks that cover its past. Nothing is subtracted, so a sum depends on no
event outside its reach, even in its last bit.
"""

from collections.abc import Sequence

import numpy as np

from kgdrive._common.arrays import Floats, Ints


def pool(
    senders: tuple[Ints, Ints],
    messages: Floats,
    receivers: tuple[Ints, Ints],
    half_lives: Sequence[float],
    reach: int | None = None,
) -> Floats:
    """Returns, for each receiver, the weighted sum of the messages that its node got at or before its time.

    Args:
        senders: The node that each message goes to, and the message's time. They must be sorted by both.
        messages: Of shape (columns, senders), or (half-lives, columns, senders) if they differ by half-life.
        receivers: The nodes and the times at which the sums are wanted, in any order.
        half_lives: In the units of the times. An infinite one gives the plain sum.
        reach: If set, a message that is older than this has no weight.

    Returns:
        The sums, of shape (half-lives, columns, receivers), in the floating-point type of `messages`.
    """
    (sender, sent), (receiver, now) = senders, receivers
    sums = np.zeros((len(half_lives), messages.shape[-2], len(now)), messages.dtype)
    if not (len(sent) and sums.size):
        return sums
    first_time = min(int(sent.min()), int(now.min()))
    span = max(int(sent.max()), int(now.max())) - first_time + 1
    key, origin = sender.astype(np.int64) * span + (sent - first_time), receiver.astype(np.int64) * span
    end = np.searchsorted(key, origin + (now - first_time), side="right")
    oldest = 0 if reach is None else np.maximum(now - first_time - reach, 0)
    count = end - np.searchsorted(key, origin + oldest)
    rates = (-1 / np.array(half_lives, messages.dtype))[:, None, None]

    # `blocks` holds the sum of the `size` messages that end at each one, as of that one's time.
    blocks = np.broadcast_to(messages, (*sums.shape[:2], len(sent))).copy()
    for size in (1 << level for level in range(int(count.max()).bit_length())):
        if half := size // 2:
            age = np.maximum(sent[half:] - sent[:-half], 0).astype(messages.dtype)
            for rate, columns in zip(rates.ravel(), blocks, strict=True):
                weight = np.exp2(rate * age)
                for column in columns:  # A single column fits in the processor's cache, and all together do not.
                    column[half:] += weight * column[:-half]
        if not len(takers := np.flatnonzero(count & size)):
            continue
        last = end[takers] - 1
        weighted = blocks.take(last, axis=2)
        weighted *= np.exp2(rates * (now[takers] - sent[last]).astype(messages.dtype))
        for total, part in zip(sums.reshape(-1, len(now)), weighted.reshape(-1, len(takers)), strict=True):
            total[takers] += part
        end[takers] -= size
    return sums
