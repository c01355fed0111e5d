"""Whitening: the change of coordinates after which a covariance matrix is the identity."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..blocks.matrices import cholesky, pivoted_cholesky, product
from .metric import Training
from .moments import Columns, covariance

# A column is *flat* if the earlier ones foretell all but this share of its variance: the rest is rounding.
_FLAT = 1e-12
_FLAT_IN_FLOAT32 = 100 * _FLAT
# Between VI, with a diagonal of ones, and its factors' product. Any more is not just rounding.
_MOST_MISFIT = 1e-6

# A covariance matrix squares the condition of its rows. So a smaller pivot than this has lost half its
# digits, and the rows are whitened once more (shifted CholeskyQR; Fukaya et al. 2020).
_LEAST_PIVOT = 1e-8
_FARTHEST = 2.0**40  # tame reaches: a farther row is left out, since its rounding would hide the others
_MOST_PASSES = 6  # each resolves four more of those twelve digits


class Whitening(NamedTuple):
    forward: Array  # (d, rank)
    backward: Array  # (rank, d)


def whiten_by_inverse(VI: Any, d: int, n_jobs: int | None) -> Whitening:
    VI = np.asarray(VI, np.float64)
    if VI.shape != (d, d) or not np.isfinite(VI).all():
        raise ValueError(f"VI must be a finite matrix of shape {(d, d)}.")
    sizes, scaled = _unit_diagonal(VI / 2 + VI.T / 2)
    forward = pivoted_cholesky(scaled, _FLAT)
    fitted = product(forward, forward.T, n_jobs) if forward.size else 0
    if not np.abs(fitted - scaled).max() < _MOST_MISFIT:
        raise ValueError("VI must be positive semidefinite, as the inverse of a covariance matrix is.")
    if not forward.size:
        return _no_direction(d)
    return Whitening(sizes[:, None] * forward, _pseudo_inverse(forward, n_jobs) / sizes)


def _pseudo_inverse(matrix: Array, n_jobs: int | None) -> Array:
    sizes, gram = _unit_diagonal(product(matrix.T, matrix, n_jobs))
    inverse = cholesky(gram, _FLAT).inverse / sizes
    return product(inverse.T, product(inverse, matrix.T, n_jobs), n_jobs)


def whiten_rows(training: Training, columns: Columns) -> Whitening:
    """By their own covariance. Flat columns drop out, and a far row flattens none but its own direction."""
    flat = _FLAT if training.center_type is np.float64 else _FLAT_IN_FLOAT32
    found: Whitening | None = None  # for rows in units of the tame reaches
    for _ in range(_MOST_PASSES):
        change = functools.partial(_whiten, columns, found)
        further = _whiten_further(covariance(training, change), found, flat)
        if further is None:
            return _no_direction(training.d)
        step, is_sure = further
        found = step if found is None else _chain(found, step, training.n_jobs)
        del further, step  # the next covariance needs their room
        if is_sure:
            break
    assert found is not None
    np.divide(found.forward, columns.tame_reaches[:, None], out=found.forward)
    np.multiply(found.backward, columns.tame_reaches, out=found.backward)
    return found


def _whiten_further(matrix: Array, earlier: Whitening | None, flat: float) -> tuple[Whitening, bool] | None:
    """For the covariance that an `earlier` whitening left, and whether that needs no further pass.

    None if every direction is flat. It is judged by the variance that independent columns would give it.
    """
    least = 0 if earlier is None else flat * np.einsum("ij,ij->j", earlier.forward, earlier.forward)
    is_flat = matrix.diagonal() <= least
    if is_flat.all():
        return None
    matrix[is_flat] = matrix[:, is_flat] = 0
    sizes, matrix = _unit_diagonal(matrix)
    lower, inverse, pivots = cholesky(matrix, _LEAST_PIVOT)
    del matrix
    inverse = inverse[~is_flat]
    inverse /= sizes
    backward = lower.T[~is_flat]
    backward *= sizes
    return Whitening(inverse.T, backward), bool(pivots[~is_flat].min() >= _LEAST_PIVOT)


def _chain(first: Whitening, then: Whitening, n_jobs: int | None) -> Whitening:
    forward = product(then.forward.T, first.forward.T, n_jobs).T
    return Whitening(forward, product(then.backward, first.backward, n_jobs))


def _whiten(columns: Columns, whitening: Whitening | None, X: Array, weights: Array) -> tuple[Array, Array]:
    """The rows that are not too far, in units of the tame reaches, and then whitened."""
    gaps = X - columns.origin
    if (columns.reaches / _FARTHEST > columns.tame_reaches).any():
        is_near = (np.abs(gaps) / _FARTHEST <= columns.tame_reaches).all(axis=1)
        gaps = gaps[is_near]
        weights = weights[is_near]
    gaps /= columns.tame_reaches
    return gaps if whitening is None else product(gaps, whitening.forward, 1), weights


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
