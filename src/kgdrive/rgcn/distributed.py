"""Data-parallel training over the processes that torchrun starts.

Each process works on its own share of the examples. Their gradients are averaged, so all end with the same model.
"""

import atexit
import os
import zlib
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from kgdrive._common.arrays import Floats, Ints, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive._common.torchrun import processes


@dataclass(frozen=True)
class ProcessGroup:
    """The processes that train together, and this one's rank among them. Without torchrun, it is a group of one."""

    rank: int = 0
    size: int = 1

    def owns(self, numbers: Ints) -> Mask:
        """Marks the numbered items that are this process's share of the work."""
        return numbers % self.size == self.rank

    def all_sum(self, part: Tensor) -> Tensor:
        """Sums a tensor over all the processes, in place, and returns it. Every process must call this."""
        if self.size > 1:
            distributed.all_reduce(part)
        return part

    def all_sum_array(self, part: Floats, device: torch.device | None) -> Floats:
        """Does the same for a NumPy array, by way of `device` or else of the CPU."""
        return self.all_sum(torch.from_numpy(part).to(device or "cpu")).cpu().numpy()

    def agrees_on(self, text: str, device: torch.device) -> bool:
        """Returns whether every process passed the same text. It waits until all of them have called it."""
        checksums = torch.zeros(self.size, dtype=torch.int64, device=device)
        checksums[self.rank] = zlib.crc32(text.encode())
        return len(self.all_sum(checksums).unique()) == 1

    def barrier(self) -> None:
        """Waits until every process has reached this point."""
        if self.size > 1:
            distributed.barrier()

    def data_parallel(self, module: nn.Module) -> nn.Module:
        """Wraps `module` in DistributedDataParallel, which averages the gradients, if there are several processes."""
        return DistributedDataParallel(module) if self.size > 1 else module


SINGLE_PROCESS = ProcessGroup()


def join_process_group(device: torch.device) -> ProcessGroup:
    """Connects to the other processes, if torchrun started any. On CUDA, each takes the GPU of its local rank."""
    if processes() == 1:
        return SINGLE_PROCESS
    if not distributed.is_initialized():
        if device.type == "cuda":
            if int(os.environ["LOCAL_WORLD_SIZE"]) > (gpus := torch.cuda.device_count()):
                raise KgdriveError(f"Each process needs a GPU. Give --nproc-per-node {gpus}, or --device cpu.")
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)
    return ProcessGroup(distributed.get_rank(), distributed.get_world_size())
