"""A block of sparse rows. Only the centers, and the smallest samples, are ever made dense."""

from typing import Any

import numpy as np

from ..arrays import Array, plain
from ..kernels.reach import LIMIT
from ..kernels.sparse import Csr
from .block import Block, Storage
from .dense import DenseBlock
from .frame import Frame
from .values import check_values

# A sample is searched in dense form, where Hartigan's moves apply, if it is small and not too empty.
_MOST_DENSE_VALUES = 2**20
_ALWAYS_DENSE_VALUES = 2**16  # so few take less time than a call does
_MOST_VALUES_A_STORED_ONE = 30  # dense kernels get through about so many in the time of a stored one


def csr_arrays(X: Any) -> Csr:
    """A matrix as the kernels take it."""
    return Csr(plain(X.indptr), plain(X.indices), plain(X.data))


def to_csr(points: Array, dtype: Any = np.float64) -> Any:
    """SciPy's own conversion takes several times as long."""
    from scipy.sparse import csr_array

    k, d = points.shape
    index_type = np.int32 if points.size < 2**31 else np.int64
    places = np.flatnonzero(points != 0)
    starts = places.searchsorted(np.arange(k + 1) * d)
    parts = points.take(places).astype(dtype), (places % d).astype(index_type), starts.astype(index_type)
    return csr_array(parts, shape=points.shape)


class SparseBlock(Block):
    """`X` is canonical CSR of floats, with no stored zero. Its frame has no shift."""

    storage = Storage.SPARSE

    @property
    def row_values(self) -> float:
        return float(self.X.nnz / self.n)

    def dense(self) -> None:
        return None

    def points(self, rows: Array) -> Array:
        return np.asarray(self.X[rows].astype(np.float64).toarray())

    def differs(self, labels: Array, centers: Array) -> Array:
        unequal = to_csr(centers)[labels] != self.X
        return np.asarray(unequal.sum(axis=1)).ravel() > 0

    def for_search(self) -> Block:
        worth_filling = _ALWAYS_DENSE_VALUES + _MOST_VALUES_A_STORED_ONE * self.X.nnz
        if self.n * self.d > min(_MOST_DENSE_VALUES, worth_filling):
            return self
        return DenseBlock(self.X.toarray(), self.weights, self.n_jobs, self.frame, self.offset, self.numbers)

    def _find_frame(self) -> Frame:
        reach = float(np.abs(self.X.data).max(initial=0))
        if not reach <= LIMIT:
            check_values(self.X)
        return Frame(np.zeros(self.d), reach)

    def _store(self, points: Array) -> Any:
        return to_csr(points, self.X.dtype)

    def _stack(self, arrays: list[Any]) -> Any:
        from scipy.sparse import vstack

        return vstack(arrays, format="csr")
