"""With no GPU, the same kernels run on CPU tensors under Triton's interpreter."""

import os

import pytest
import torch

HAS_GPU = torch.cuda.is_available()
if not HAS_GPU:
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session")
def device():
    return torch.device("cuda:0" if HAS_GPU else "cpu")


@pytest.fixture
def gpu(device, monkeypatch):
    from centroidal.data import gpu

    if not HAS_GPU:
        monkeypatch.setattr(gpu, "find_gpu", lambda name: gpu.Gpu(device))
        monkeypatch.setattr(gpu.Gpu, "room", lambda self: 1e10)
    return gpu
