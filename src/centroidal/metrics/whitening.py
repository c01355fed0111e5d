"""Whitening: the change of coordinates after which a covariance matrix is the identity."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from .matrices import cholesky, product
from .metric import Training
from .moments import Columns, covariance

# A column is *flat* if the earlier ones foretell all but this share of its variance: the rest is rounding.
_FLAT = 1e-12
_FLAT_IN_FLOAT32 = 100 * _FLAT
_MOST_MISFIT = (
    1e-5  # between VI and its factors' product, for a diagonal of ones: what a flat column may leave
)

# A covariance matrix has twice the condition of its rows. So a smaller pivot than this has lost half its
# digits, and the rows are whitened once more (shifted CholeskyQR; Fukaya et al. 2020).
_LEAST_PIVOT = 1e-8
_FARTHEST = 2.0**40  # deviations, that a row counts as lying at: float64 would blur a farther one's gaps
_MOST_PASSES = 6  # each resolves four more of those twelve digits


class Whitening(NamedTuple):
    forward: Array  # (d, rank)
    backward: Array  # (rank, d)


def whiten_by_inverse(VI: Any, d: int, n_jobs: int | None) -> Whitening:
    VI = np.asarray(VI, np.float64)
    if VI.shape != (d, d) or not np.isfinite(VI).all():
        raise ValueError(f"VI must be a finite matrix of shape {(d, d)}.")
    sizes, scaled = _unit_diagonal(VI / 2 + VI.T / 2)
    lower, backward, pivots = cholesky(scaled, _FLAT, drops=True)
    forward = lower[:, pivots >= _FLAT]
    if not forward.size and not VI.any():
        return _no_direction(d)
    if forward.shape[1] < d:
        if not forward.size or not np.abs(product(forward, forward.T, n_jobs) - scaled).max() < _MOST_MISFIT:
            raise ValueError("VI must be positive semidefinite, as the inverse of a covariance matrix is.")
        backward = _pseudo_inverse(forward, n_jobs)
    return Whitening(sizes[:, None] * forward, backward / sizes)


def _pseudo_inverse(matrix: Array, n_jobs: int | None) -> Array:
    sizes, gram = _unit_diagonal(product(matrix.T, matrix, n_jobs))
    inverse = cholesky(gram, _FLAT).inverse / sizes
    return product(inverse.T, product(inverse, matrix.T, n_jobs), n_jobs)


def whiten_rows(training: Training, columns: Columns) -> Whitening:
    """By their own covariance. Flat columns drop out, and a far row flattens none but its own direction."""
    n_jobs = training.n_jobs
    flat = _FLAT if training.center_type is np.float64 else _FLAT_IN_FLOAT32
    found: Whitening | None = None  # for rows in units of their deviations
    for _ in range(_MOST_PASSES):
        matrix = covariance(training, functools.partial(_whiten, columns, found))
        usual_variances = 1.0 if found is None else np.einsum("ij,ij->j", found.forward, found.forward)
        kept = np.flatnonzero(matrix.diagonal() > (0 if found is None else flat * usual_variances))
        if not len(kept):
            return _no_direction(training.d)
        sizes, matrix = _unit_diagonal(matrix[np.ix_(kept, kept)])
        lower, inverse, pivots = cholesky(matrix, _LEAST_PIVOT)
        found = _extend(found, training.d, kept, Whitening((inverse / sizes).T, lower.T * sizes), n_jobs)
        if pivots.min() >= _LEAST_PIVOT:
            break
    assert found is not None
    return Whitening(found.forward / columns.deviations[:, None], found.backward * columns.deviations)


def _whiten(columns: Columns, whitening: Whitening | None, X: Array) -> Array:
    """Rows in units of their deviations, with far ones drawn in along their rays, and then whitened."""
    gaps = X - columns.origin
    if (columns.reaches / _FARTHEST > columns.deviations).any():
        # By exponents, since a quotient could overflow.
        excess = np.where(gaps != 0, np.frexp(gaps / _FARTHEST)[1] - np.frexp(columns.deviations)[1], 0)
        gaps = np.ldexp(gaps, -excess.max(axis=1, initial=0, keepdims=True))
    gaps /= columns.deviations
    return gaps if whitening is None else product(gaps, whitening.forward, 1)


def _extend(first: Whitening | None, d: int, kept: Array, then: Whitening, n_jobs: int | None) -> Whitening:
    """One whitening, and then another of the directions that are `kept`."""
    if first is not None:
        forward = product(first.forward[:, kept], then.forward, n_jobs)
        return Whitening(np.asfortranarray(forward), product(then.backward, first.backward[kept], n_jobs))
    both = Whitening(np.zeros((d, len(kept)), order="F"), np.zeros((len(kept), d)))
    both.forward[kept] = then.forward
    both.backward[:, kept] = then.backward
    return both


def _unit_diagonal(matrix: Array) -> tuple[Array, Array]:
    """The roots of a symmetric matrix's diagonal, and the matrix in those units. It is overwritten."""
    sizes = np.sqrt(np.abs(matrix.diagonal()))
    sizes[sizes == 0] = 1
    matrix /= sizes
    matrix /= sizes[:, None]
    return sizes, matrix


def _no_direction(d: int) -> Whitening:
    """A single one, in which every distance is 0."""
    return Whitening(np.zeros((d, 1)), np.zeros((1, d)))
