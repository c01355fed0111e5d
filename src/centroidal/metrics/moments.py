"""What metrics learn from the rows: where the columns lie, and how they vary. A weight of w is w rows."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import LEAST_DIVISOR, Array
from ..blocks.block import Block
from ..blocks.sampling import spread_rows
from ..slabs import runs
from .matrices import product
from .metric import Training

_BULK_ROWS = 1024  # that medians are read from
_SLAB_VALUES = 2**17  # which stay in the cache
_LEAST_SLAB_ROWS = 256  # so that a product with a large matrix runs at full speed

Change = Callable[[Array], Array]  # of coordinates, for a slab of rows


class Columns(NamedTuple):
    origin: Array  # a row near the middle; unlike the medians, it obeys every relation among the columns
    deviations: Array  # the size of a usual gap from there, which no far row sways
    reaches: Array  # and of the largest. Both are powers of two.


def survey_columns(training: Training) -> Columns:
    X, weights = training.glimpse()
    counted = np.arange(len(X)) if weights is None else np.flatnonzero(np.broadcast_to(weights, len(X)))
    few = X[counted[spread_rows(len(counted), _BULK_ROWS)]].astype(np.float64)
    gaps = np.abs(few - np.median(few, axis=0))
    usual = _median_but_zeros(gaps)
    with np.errstate(over="ignore"):
        origin = few[(gaps / usual).sum(axis=1).argmin()].copy()
    if training.reduce is None:
        reaches = np.abs(few - origin).max(axis=0)
    else:
        reaches = training.reduce(functools.partial(_find_reaches, origin)).values
    deviations = np.where(gaps.any(axis=0), usual, reaches)
    return Columns(origin, _power_above(deviations), _power_above(reaches))


def _median_but_zeros(gaps: Array) -> Array:
    """Of each column; 1 if it has only zeros."""
    rising = np.sort(gaps, axis=0)
    zeros = (rising == 0).sum(axis=0)
    places = np.minimum((zeros + len(gaps) - 1) // 2, len(gaps) - 1)
    medians = rising[places, np.arange(gaps.shape[1])]
    return np.where(medians > 0, medians, 1)


def _power_above(sizes: Array) -> Array:
    return np.ldexp(1.0, np.frexp(np.maximum(sizes, LEAST_DIVISOR))[1])


def _counted_slabs(block: Block) -> Iterator[tuple[Array, Array]]:
    """The rows that have weight, and their weights."""
    for part in runs(0, block.n, max(_LEAST_SLAB_ROWS, _SLAB_VALUES // block.d)):
        weights = block.row_weights(part)
        if weights.all():
            yield block.X[part], weights
        elif weights.any():
            yield block.X[part][weights > 0], weights[weights > 0]


class _Reaches(NamedTuple):
    values: Array

    def merge(self, other: "_Reaches") -> "_Reaches":
        return _Reaches(np.maximum(self.values, other.values))


def _find_reaches(origin: Array, block: Block) -> _Reaches:
    reaches = np.zeros(block.d)
    for X, _ in _counted_slabs(block):
        np.maximum(reaches, np.abs(X - origin).max(axis=0), out=reaches)
    return _Reaches(reaches)


class _Moments(NamedTuple):
    weight: float
    sums: Array
    products: Array  # of every pair of columns, or of each with itself

    def merge(self, other: "_Moments") -> "_Moments":
        return _Moments(self.weight + other.weight, self.sums + other.sums, self.products + other.products)


def _find_moments(change: Change, of_pairs: bool, block: Block) -> _Moments | None:
    total = None
    for X, weights in _counted_slabs(block):
        gaps = change(X)
        weighted = gaps * weights[:, None]
        products = (
            product(gaps.T, weighted, block.n_jobs) if of_pairs else np.einsum("ij,ij->j", gaps, weighted)
        )
        moments = _Moments(float(weights.sum()), weighted.sum(axis=0), products)
        total = moments if total is None else total.merge(moments)
    return total


def covariance(training: Training, change: Change, of_pairs: bool = True) -> Array:
    """Of all the rows, after a `change` that puts them near zero. But for `of_pairs`, only the variances."""
    assert training.reduce is not None
    weight, sums, products = training.reduce(functools.partial(_find_moments, change, of_pairs))
    means = sums / weight
    products /= weight
    products -= np.outer(means, means) if of_pairs else means**2
    count = weight * training.weight_unit
    products *= 1 / (1 - 1 / count) if count >= 2 else 1  # Bessel's correction
    return np.asarray(products)
