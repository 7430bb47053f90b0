import pytest
import torch

from kgdrive import KgdriveError
from kgdrive.rgcn.device import choose_device


@pytest.fixture
def _gpu_that_cannot_run(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", refuse)


@pytest.mark.usefixtures("_gpu_that_cannot_run")
def test_auto_falls_back_to_the_cpu_and_says_why(caplog):
    assert choose_device("auto") == torch.device("cpu")
    assert caplog.messages == [
        "Using the CPU, as the GPU cannot run: CUDA error: no kernel image is available for execution on the device."
    ]


@pytest.mark.usefixtures("_gpu_that_cannot_run")
def test_a_gpu_that_was_asked_for_is_never_replaced_and_the_cpu_never_tries_it(caplog):
    with pytest.raises(KgdriveError, match="--device cuda cannot be used: CUDA error: no kernel image"):
        choose_device("cuda")
    assert choose_device("cpu") == torch.device("cpu") and not caplog.messages


def test_without_a_gpu_auto_takes_the_cpu_silently(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto") == torch.device("cpu") and not caplog.messages
    with pytest.raises(KgdriveError, match="--device cuda cannot be used"):
        choose_device("cuda")
