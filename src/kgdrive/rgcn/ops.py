"""Lets one piece of arithmetic run on torch's tensors, for training and on a GPU, and on NumPy's arrays, for scoring.

Loading torch takes longer than scoring a day of a large fleet, so scoring on a CPU does without it. Most operations
are spelled alike in both libraries. The functions here are the few that are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import torch

Array: TypeAlias = Any  # a NumPy array or a tensor
Device: TypeAlias = "torch.device | None"  # None stands for NumPy


def library(x: Array) -> Any:
    """Returns the module `numpy` or `torch`, whichever `x` is from."""
    return np if isinstance(x, np.ndarray) else import_module("torch")


def on_device(x: Array, device: Device) -> Array:
    """Puts a NumPy array on a device."""
    return x if device is None else import_module("torch").from_numpy(x).to(device)


def as_numpy(x: Array) -> Array:
    return x if isinstance(x, np.ndarray) else x.cpu().numpy()


def as_indices(x: Array) -> Array:
    return x.astype(np.int64) if isinstance(x, np.ndarray) else x.long()


def take(x: Array, rows: Array) -> Array:
    """Returns `x[rows]`, more quickly."""
    return x.take(rows, axis=0) if isinstance(x, np.ndarray) else x.index_select(0, rows)


def look_up(table: Array, keys: Array) -> Array:
    """Returns `table[keys]` for a matrix of keys."""
    return table.take(keys, axis=0) if isinstance(table, np.ndarray) else library(table).embedding(table, keys)


def add_product(start: Array, x: Array, weight: Array) -> Array:
    """Returns `start + x @ weight`."""
    return start + x @ weight if isinstance(x, np.ndarray) else start.addmm(x, weight)


def column_major(weight: Array) -> Array:
    """Returns the same matrix, in the order in which torch's BLAS multiplies by it faster."""
    return weight if isinstance(weight, np.ndarray) else weight.mT.contiguous().mT


def relu(x: Array) -> Array:
    return np.maximum(x, 0) if isinstance(x, np.ndarray) else x.relu()


def softplus(x: Array) -> Array:
    """Returns log(1 + exp(x))."""
    return np.logaddexp(0, x) if isinstance(x, np.ndarray) else library(x).nn.functional.softplus(x)


def log_sigmoid(x: Array) -> Array:
    return -softplus(-x) if isinstance(x, np.ndarray) else library(x).nn.functional.logsigmoid(x)


def log_sum_exp(x: Array) -> Array:
    """Returns log(sum(exp(x))) over each row, as a column."""
    return np.logaddexp.reduce(x, 1, keepdims=True) if isinstance(x, np.ndarray) else x.logsumexp(1, keepdim=True)
