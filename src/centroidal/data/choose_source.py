"""The choice of a source for what the user passed: in memory, in files, on Dask, or on a GPU."""

from typing import Any

import numpy as np

from ..arrays import is_dask, is_sparse, is_tensor
from ..blocks.block import Storage
from ..metrics.metric import Entry
from ..metrics.table import names_for
from . import gpu, stores
from .files import FileSource
from .inputs import clean_rows, read_rows, read_table
from .source import MemorySource, Source

_GPU_COPIES = 2  # of the rows: as they are and, for cosine, as directions
_GPU_BYTES_A_VALUE = 4  # beside those: codes, and what making them takes
_GPU_BYTES_A_ROW = 100  # labels, bounds, and sorting


def choose_source(
    X: Any, sample_weight: Any, n_jobs: int | None, device: Any, entry: Entry, keeps_sparse: bool = False
) -> Source:
    """With no `device`, a CUDA tensor is worked on where it is, if the metric's `entry` allows.

    A frame of sparse columns is made dense, unless the caller `keeps_sparse` rows.
    """
    if type(X) is np.memmap:  # what lies behind an array decides, and not its type
        X = np.asarray(X)
    if type(X) is np.ndarray and device is None and not stores.is_large_map(X):  # the usual case, quickly
        return MemorySource(read_rows(X, n_jobs), sample_weight, n_jobs)
    if is_tensor(X) and str(X.layout) != "torch.strided":
        raise ValueError("A tensor must be dense. Pass sparse rows as a SciPy matrix.")
    is_on_gpu = is_tensor(X) and X.is_cuda
    takes_gpu = Storage.GPU in entry.storages
    if device is None:
        device = X.device if is_on_gpu and takes_gpu else "cpu"
    if str(device) == "cpu":
        return _on_host(X, sample_weight, n_jobs, keeps_sparse)
    if not takes_gpu or is_sparse(X) or is_dask(X):
        raise ValueError(
            "A GPU takes dense arrays, tensors and files, "
            f'with metric {names_for(Storage.GPU)}. Otherwise pass device="cpu".'
        )
    if is_on_gpu and str(device) == "cuda":
        device = X.device
    return _on_gpu(X, sample_weight, n_jobs, gpu.find_gpu(device))


def _on_host(X: Any, sample_weight: Any, n_jobs: int | None, keeps_sparse: bool) -> Source:
    if is_dask(X):
        from .dask import dask_source  # imports Dask

        return dask_source(X, sample_weight, n_jobs)
    if not stores.is_store(X):
        table = read_table(X, keeps_sparse=keeps_sparse)
        return MemorySource(clean_rows(table.values, n_jobs), sample_weight, n_jobs, table.names)
    store = stores.open_store(X)
    if store.nbytes > stores.HELD_BYTES:
        return FileSource(store, sample_weight, n_jobs)
    return MemorySource(stores.read_whole(store), sample_weight, n_jobs, store.names)


def _on_gpu(X: Any, sample_weight: Any, n_jobs: int | None, device: gpu.Gpu) -> Source:
    if stores.is_store(X):
        return FileSource(stores.open_store(X), sample_weight, n_jobs, device)
    names = None
    if not gpu.is_native(X):
        table = read_table(X)
        names = table.names
        X = clean_rows(table.values)
    n, d = X.shape
    needed = _GPU_COPIES * X.nbytes + n * (_GPU_BYTES_A_VALUE * d + _GPU_BYTES_A_ROW)
    if getattr(X, "is_cuda", False) or needed < device.room():
        return MemorySource(device.send(X), sample_weight, n_jobs, names)
    store = stores.array_store(read_rows(X))._replace(names=names)
    return FileSource(store, sample_weight, n_jobs, device)
