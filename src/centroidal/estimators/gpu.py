"""Finding a GPU, and rows that are held on one."""

import warnings
from typing import Any, NamedTuple

from ..arrays import float_type, is_tensor
from .dataset import Dataset

_NATIVE = {f"torch.{name}" for name in ("float64", "float32", "float16", "bfloat16", "uint8", "int8")}


class Gpu(NamedTuple):
    device: Any

    def room(self) -> float:
        """The bytes that rows and their codes may take. The rest is for sorting and for tables."""
        import torch

        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return float(0.6 * (torch.cuda.mem_get_info(self.device)[0] + cached))

    def send(self, X: Any) -> Any:
        import torch

        with warnings.catch_warnings(action="ignore"):  # about a read-only array, which is never written
            return torch.as_tensor(X).detach().to(self.device).contiguous()


def find_gpu(name: Any) -> Gpu:
    try:
        import torch
        import triton  # noqa: F401
    except ImportError as error:
        raise ImportError(
            f"Running on {name} needs PyTorch and Triton. "
            "Install centroidal with its gpu extra, or pass device='cpu'."
        ) from error
    device, count = torch.device(name), torch.cuda.device_count()
    if not torch.cuda.is_available() or (device.index or 0) >= count:
        raise RuntimeError(
            f"device={name!r} was asked for, but PyTorch finds {count or 'no'} CUDA GPUs. Pass device='cpu'."
        )
    return Gpu(device)


def is_native(X: Any) -> bool:
    """Whether `X` is a tensor that the kernels can read with no conversion."""
    return is_tensor(X) and X.ndim == 2 and X.numel() and str(X.dtype) in _NATIVE


class GpuDataset(Dataset):
    """`X` is a clean array or a native tensor."""

    def __init__(self, X: Any, sample_weight: Any, n_jobs: int | None, gpu: Gpu) -> None:
        self.names, self.X, self.n_jobs = None, gpu.send(X), n_jobs
        self.n, self.d = self.X.shape
        self.dtype = float_type(self.X)
        self._weigh(sample_weight)

    def glimpse(self) -> Dataset:
        return Dataset(self.X, None, self.n_jobs)
