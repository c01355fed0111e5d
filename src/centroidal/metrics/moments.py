"""What metrics learn from the rows: where the columns lie, and how they vary. A weight of w is w rows."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import LEAST_DIVISOR, Array
from ..blocks.block import Block
from ..blocks.dense import DenseBlock
from ..blocks.matrices import product
from ..blocks.sampling import spread_rows
from ..slabs import runs
from .metric import Training

_BULK_ROWS = 1024  # that medians are read from
_FAR = 2.0**16  # usual gaps: beside such a cell, float32 keeps only two digits of the others
_WILD_SHARE = 0.45  # of the rows: any more are how the data is, as with probabilities
_SLAB_VALUES = 2**17  # which stay in the cache
_LEAST_SLAB_ROWS = 256  # so that a product with a large matrix runs at full speed

# Of coordinates, for a slab of rows and their weights. It may leave some out.
Change = Callable[[Array, Array], tuple[Array, Array]]


class Columns(NamedTuple):
    """A *wild* row is one of a minority that are far in several columns, and so make those look alike."""

    origin: Array  # a row near the middle; unlike the medians, it obeys every relation among the columns
    reaches: Array  # powers of two above the gaps from there
    tame_reaches: Array  # the same, without the wild rows
    limits: Array  # a cell is far if its gap is past this

    @np.errstate(over="ignore")
    def has_far_cells(self, factors: Array) -> bool:
        """Whether a cell is far for any column, once each column is multiplied by its factor."""
        used = factors > 0
        return bool(used.any() and (self.reaches * factors).max() > (self.limits[used] * factors[used]).min())


def survey_columns(training: Training) -> Columns:
    X, weights = training.glimpse()
    counted = np.arange(len(X)) if weights is None else np.flatnonzero(np.broadcast_to(weights, len(X)))
    few = X[counted[spread_rows(len(counted), _BULK_ROWS)]].astype(np.float64)
    gaps = np.abs(few - np.median(few, axis=0))
    usual = _median_but_zeros(gaps)
    with np.errstate(over="ignore"):
        origin = few[(gaps / usual).sum(axis=1).argmin()].copy()
        limits = _FAR * usual
    measure = functools.partial(_find_reaches, origin, limits)
    found = measure(DenseBlock(few)) if training.reduce is None else training.reduce(measure)
    is_minority = found.wild_rows <= _WILD_SHARE * found.rows
    tame = np.where(found.tame > 0, found.tame, found.whole) if is_minority else found.whole
    return Columns(origin, _power_above(found.whole), _power_above(tame), limits)


def _median_but_zeros(gaps: Array) -> Array:
    """Of each column; infinite if it has only zeros."""
    rising = np.sort(gaps, axis=0)
    zeros = (rising == 0).sum(axis=0)
    places = np.minimum((zeros + len(gaps) - 1) // 2, len(gaps) - 1)
    medians = rising[places, np.arange(gaps.shape[1])]
    return np.where(medians > 0, medians, np.inf)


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
    whole: Array
    tame: Array
    rows: int
    wild_rows: int

    def merge(self, other: _Reaches) -> _Reaches:
        return _Reaches(
            np.maximum(self.whole, other.whole),
            np.maximum(self.tame, other.tame),
            self.rows + other.rows,
            self.wild_rows + other.wild_rows,
        )


def _find_reaches(origin: Array, limits: Array, block: Block) -> _Reaches:
    found = _Reaches(np.zeros(block.d), np.zeros(block.d), 0, 0)
    for X, _ in _counted_slabs(block):
        gaps = np.abs(X - origin)
        whole = gaps.max(axis=0)
        slab = _Reaches(whole, whole, len(X), 0)
        if np.count_nonzero(whole > limits) > 1:
            is_wild = (gaps > limits).sum(axis=1) > 1
            slab = _Reaches(whole, gaps[~is_wild].max(axis=0, initial=0), len(X), int(is_wild.sum()))
        found = found.merge(slab)
    return found


class _Moments(NamedTuple):
    weight: float
    sums: Array
    products: Array  # of every pair of columns, or of each with itself

    def merge(self, other: _Moments) -> _Moments:
        return _Moments(self.weight + other.weight, self.sums + other.sums, self.products + other.products)


def _find_moments(change: Change, of_pairs: bool, block: Block) -> _Moments | None:
    total = None
    for gaps, weights in itertools.starmap(change, _counted_slabs(block)):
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
