"""Handing a prepared matrix to a Dask cluster."""

import contextlib
import importlib.util
import os
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.stores import CHUNK_VALUES

_PATIENCE = 10  # seconds, for the scheduler to answer and for a first worker


def check_scheduler(address: str | None) -> None:
    if address and not importlib.util.find_spec("distributed"):
        raise ValueError("--scheduler needs Dask. Install centroidal with its dask extra.")


def _read(path: str, offset: int, dtype: Any, shape: tuple[int, int]) -> Array:
    return np.fromfile(path, dtype, shape[0] * shape[1], offset=offset).reshape(shape)


@contextlib.contextmanager
def spread_rows(address: str | None, X: Any) -> Iterator[Any]:
    """`X` as a Dask array on the cluster at `address`; with none, `X` itself.

    Workers that can see its file read from that, and so can replace one another. Others are sent it.
    """
    if not address:
        yield X
        return
    import dask
    import dask.array as da
    from distributed import Client

    try:
        client = Client(address, timeout=_PATIENCE)
        client.wait_for_workers(1, _PATIENCE)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot use the scheduler at {address}. {error}") from None
    with client, tempfile.TemporaryDirectory(prefix="centroidal-", ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, "rows")
        np.asarray(X).tofile(path)
        is_shared = all(client.run(os.access, path, os.R_OK).values())
        step = max(1, min(CHUNK_VALUES // X.shape[1], -(-len(X) // sum(client.nthreads().values()))))
        parts = []
        for start in range(0, len(X), step):
            shape = min(step, len(X) - start), X.shape[1]
            place = path, start * X.shape[1] * X.dtype.itemsize, X.dtype, shape
            part = dask.delayed(_read)(*place) if is_shared else client.scatter(_read(*place), hash=False)
            parts.append(da.from_delayed(part, shape, X.dtype))
        yield da.concatenate(parts)
