"""`python -m kgdrive` with a small RGCN. Each process notes its steps, and the models that it saves, in RANK.pt."""

import os
import runpy
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import torch

from kgdrive.forecast import train
from kgdrive.forecast.rgcn import settings
from kgdrive.forecast.rgcn.batches import Batcher


@contextmanager
def recording():
    notes = {"gradients": [], "drives": [], "saves": 0}
    clip, batch, save = torch.nn.utils.clip_grad_norm_, Batcher.batch, train.save_model

    def noting_clip(parameters, *args, **options):
        notes["gradients"].append(torch.cat([parameter.grad.flatten() for parameter in parameters]))
        return clip(parameters, *args, **options)

    def noting_batch(self, targets, dropout=None):
        if dropout:
            notes["drives"].append(set(self.timeline.entity[targets].tolist()))
        return batch(self, targets, dropout)

    def noting_save(*args):
        notes["saves"] += 1
        return save(*args)

    with (
        patch.object(settings, "Settings", partial(settings.Settings, members=2, rounds=1, steps_per_round=6)),
        patch.object(torch.nn.utils, "clip_grad_norm_", noting_clip),
        patch.object(Batcher, "batch", noting_batch),
        patch.object(train, "save_model", noting_save),
    ):
        yield notes


if __name__ == "__main__":
    with recording() as found:
        try:
            runpy.run_module("kgdrive", run_name="__main__")
        finally:
            torch.save(found, f"{os.environ['RANK']}.pt")
