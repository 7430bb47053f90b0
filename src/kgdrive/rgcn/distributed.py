"""The processes that torchrun started. Each works on its own drives, and all end with the same model."""

import atexit
import os
import zlib
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from kgdrive._common.arrays import Ints, Mask
from kgdrive._common.errors import KgdriveError
from kgdrive._common.torchrun import processes


@dataclass(frozen=True)
class ProcessGroup:
    """A lone process is a team of one."""

    rank: int = 0
    size: int = 1

    def owns(self, numbers: Ints) -> Mask:
        return numbers % self.size == self.rank

    def total(self, part: Tensor) -> Tensor:
        """Adds the other processes' parts to `part`."""
        if self.size > 1:
            distributed.all_reduce(part)
        return part

    def agrees_on(self, text: str, device: torch.device) -> bool:
        """Waits for the other processes."""
        sums = torch.zeros(self.size, dtype=torch.int64, device=device)
        sums[self.rank] = zlib.crc32(text.encode())
        return len(self.total(sums).unique()) == 1

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def in_step(self, module: nn.Module) -> nn.Module:
        """`module`, with gradients that are the mean of every process's."""
        return DistributedDataParallel(module) if self.size > 1 else module


SINGLE_PROCESS = ProcessGroup()


def join(device: torch.device) -> ProcessGroup:
    """Meet the other processes, if torchrun started any. On CUDA, each takes the GPU of its local rank."""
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
