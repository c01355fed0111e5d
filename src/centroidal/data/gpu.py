"""Finding a GPU, and sending rows to it."""

import warnings
from typing import Any, NamedTuple

from ..arrays import is_tensor

_NATIVE = {f"torch.{name}" for name in ("float64", "float32", "float16", "bfloat16", "uint8", "int8")}
_USABLE_SHARE = 0.6  # of the free memory; the rest is for sorting and for tables


class Gpu(NamedTuple):
    device: Any

    def room(self) -> float:
        """The bytes that rows and their codes may take."""
        import torch

        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return float(_USABLE_SHARE * (torch.cuda.mem_get_info(self.device)[0] + cached))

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
    device = torch.device(name)
    count = torch.cuda.device_count()
    if not torch.cuda.is_available() or (device.index or 0) >= count:
        raise RuntimeError(
            f"device={name!r} was asked for, but PyTorch finds {count or 'no'} CUDA GPUs. Pass device='cpu'."
        )
    return Gpu(device)


def is_native(X: Any) -> bool:
    """Whether `X` is a tensor that the kernels can read with no conversion."""
    return is_tensor(X) and X.ndim == 2 and X.numel() and str(X.dtype) in _NATIVE
