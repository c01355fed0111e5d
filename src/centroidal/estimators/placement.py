"""The choice of a dataset for what the user passed: in memory, in chunks, or on a GPU."""

from typing import Any

import numpy as np

from ..arrays import is_dask, is_sparse, is_tensor
from . import gpu, stores
from .dataset import Dataset
from .inputs import column_names, read_rows
from .large import DaskDataset, LocalDataset

GPU_METRICS = "euclidean", "l2", "cosine"


def read_dataset(
    X: Any, sample_weight: Any, n_jobs: int | None, device: Any = "cpu", metric: Any = None
) -> Dataset:
    """With no `device`, a CUDA tensor is worked on where it is, if the metric allows."""
    if type(X) is np.ndarray and (device is None or device == "cpu"):
        return Dataset(X, sample_weight, n_jobs)
    if is_tensor(X) and str(X.layout) != "torch.strided":
        raise ValueError("A tensor must be dense. Pass sparse rows as a SciPy matrix.")
    if device is None:
        device = X.device if is_tensor(X) and X.is_cuda and metric in GPU_METRICS else "cpu"
    if str(device) == "cpu":
        data = DaskDataset(X, sample_weight, n_jobs) if is_dask(X) else _on_host(X, sample_weight, n_jobs)
    elif metric not in GPU_METRICS or is_sparse(X) or is_dask(X):
        raise ValueError(
            "A GPU takes dense arrays, tensors and files, "
            'with metric "euclidean" or "cosine". Otherwise pass device="cpu".'
        )
    else:
        is_there = is_tensor(X) and X.is_cuda and str(device) == "cuda"
        data = _on_gpu(X, sample_weight, n_jobs, gpu.find_gpu(X.device if is_there else device))
    data.home = X.device if is_tensor(X) else None
    return data


def _on_host(X: Any, sample_weight: Any, n_jobs: int | None) -> Dataset:
    if not stores.is_store(X):
        return Dataset(X, sample_weight, n_jobs)
    source = stores.open_store(X)
    if source.cuts[-1] * source.d * source.dtype.itemsize > stores.HELD_BYTES:
        return LocalDataset(source, sample_weight, n_jobs)
    data = Dataset(stores.read_whole(source), sample_weight, n_jobs)
    data.names = source.names
    return data


def _on_gpu(X: Any, sample_weight: Any, n_jobs: int | None, device: gpu.Gpu) -> Dataset:
    if stores.is_store(X):
        return LocalDataset(stores.open_store(X), sample_weight, n_jobs, device)
    names, X = column_names(X), X if gpu.is_native(X) else read_rows(X)
    n, d = X.shape
    # Beside the rows come their codes and, for cosine, their directions.
    if getattr(X, "is_cuda", False) or 2 * X.nbytes + n * (4 * d + 100) < device.room():
        data: Dataset = gpu.GpuDataset(X, sample_weight, n_jobs, device)
    else:
        data = LocalDataset(stores.array_source(read_rows(X)), sample_weight, n_jobs, device)
    data.names = names
    return data
