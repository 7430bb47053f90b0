"""`python -m kgdrive` with a small RGCN. Each process notes its steps, and the models that it saves, in RANK.pt."""

import os
import runpy
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import torch

from kgdrive.forecast import train
from kgdrive.forecast.rgcn import settings
from kgdrive.forecast.rgcn.drive_graph import DriveGraph


@contextmanager
def recording():
    notes = {"gradients": [], "rows": [], "saves": 0}
    clip, batch, save = torch.nn.utils.clip_grad_norm_, DriveGraph.cut, train.save_model

    def noting_clip(parameters, *args, **options):
        notes["gradients"].append(torch.cat([parameter.grad.flatten() for parameter in parameters]))
        return clip(parameters, *args, **options)

    def noting_batch(self, targets, kept=None):
        if kept is not None:
            notes["rows"].append(targets.tolist())
        return batch(self, targets, kept)

    def noting_save(*args):
        notes["saves"] += 1
        return save(*args)

    with (
        patch.object(
            settings, "Settings", partial(settings.Settings, members=2, epochs=1, steps_per_epoch=6, dropout=0)
        ),
        patch.object(torch.nn.utils, "clip_grad_norm_", noting_clip),
        patch.object(DriveGraph, "cut", noting_batch),
        patch.object(train, "save_model", noting_save),
    ):
        yield notes


if __name__ == "__main__":
    with recording() as found:
        try:
            runpy.run_module("kgdrive", run_name="__main__")
        finally:
            torch.save(found, f"{os.environ['RANK']}.pt")
