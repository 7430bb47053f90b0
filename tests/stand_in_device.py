"""A stand-in for a GPU, which computes on the CPU but keeps a GPU's rules, and records what would cost a GPU time.

A tensor that is moved to `DEVICE`, or made there, is wrapped in a `DeviceTensor`. As with CUDA, an operation that mixes
such a tensor with one of the host is an error, and so is reading it as a NumPy array.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("cpu", 1)  # torch keeps this index apart from plain "cpu", and has every kernel for it
COPY, SYNC = "copy to the device", "wait for the device"

aten = torch.ops.aten
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}  # these accept indices of the host
_WAITING_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class MixedDevicesError(RuntimeError):
    pass


class DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        strides = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(cls, values.shape, dtype=values.dtype, device=DEVICE, **strides)
        tensor.values_on_host = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        raise RuntimeError("a tensor of the stand-in device was used outside `stand_in_device()`")

    # With these two methods, `Module.to` swaps a parameter for its wrapped copy, and does not assign to its `data`.
    def __tensor_flatten__(self):
        return ["values_on_host"], None

    @staticmethod
    def __tensor_unflatten__(tensors, *_):
        return DeviceTensor(tensors["values_on_host"])

    def tolist(self):
        return self.cpu().tolist()

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        return memo.setdefault(id(self), torch.nn.Parameter(copy) if isinstance(self, torch.nn.Parameter) else copy)

    def __repr__(self):
        return f"DeviceTensor({self.values_on_host!r})"


class _Operations(TorchDispatchMode):
    def __init__(self, events):
        super().__init__()
        self.events = events

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        on_device = {id(each.values_on_host): each for each in tensors if isinstance(each, DeviceTensor)}
        if not on_device and kwargs.get("device") != DEVICE:
            return func(*args, **kwargs)
        result_on_device = self._check(func, args, kwargs, tensors)
        if kwargs.get("device"):
            kwargs["device"] = torch.device("cpu")
        args, kwargs = tree_map_only(DeviceTensor, lambda each: each.values_on_host, (args, kwargs))
        result = func(*args, **kwargs)
        if not result_on_device:
            return result

        def wrapped(values):  # an operation in place returns its own argument
            return on_device[id(values)] if id(values) in on_device else DeviceTensor(values)

        return tree_map_only(torch.Tensor, wrapped, result)

    def _check(self, func, args, kwargs, tensors):
        """Records a copy or a wait, refuses mixed devices, and returns whether the result is on the device."""
        operation = func.overloadpacket
        if operation in (aten._to_copy, aten.copy_):
            if operation is aten.copy_:
                arrives, leaves = (isinstance(each, DeviceTensor) for each in args[:2])
            else:
                arrives, leaves = kwargs.get("device", DEVICE) == DEVICE, isinstance(args[0], DeviceTensor)
            if arrives != leaves:
                self.events.append((COPY if arrives else SYNC, str(func)))
            return arrives
        if operation in _INDEXING:
            indices = [index for index in args[1] if index is not None]
            if isinstance(args[0], DeviceTensor):
                self.events += [(COPY, str(func)) for index in indices if not isinstance(index, DeviceTensor)]
                tensors = [each for each in tensors if not any(each is index for index in indices)]
            waits = any(index.dtype == torch.bool for index in indices)
        else:
            waits = not _WAITING_TAGS.isdisjoint(func.tags)
        if waits:
            self.events.append((SYNC, str(func)))
        # A single number of the host may meet any tensor, and a tensor may serve as the pattern of a new one.
        if not kwargs.get("device") and any(each.dim() and not isinstance(each, DeviceTensor) for each in tensors):
            raise MixedDevicesError(f"{func} got tensors of both the host and the device")
        return (kwargs.get("device") or DEVICE) == DEVICE


class _Constructors(TorchFunctionMode):
    """Handles the functions that build a tensor from Python's data, which no `TorchDispatchMode` sees."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if func is torch.Tensor.new_tensor and isinstance(args[0], DeviceTensor):
            func, args, kwargs = torch.tensor, args[1:], {"dtype": args[0].dtype, "device": DEVICE} | kwargs
        if func in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return func(*args, **kwargs | {"device": None}).to(DEVICE)
        return func(*args, **kwargs)


@contextmanager
def stand_in_device():
    """Makes `DEVICE` usable, and yields a list that collects (`COPY` or `SYNC`, the operation) as they happen."""
    events = []
    with _Constructors(), _Operations(events):
        yield events
