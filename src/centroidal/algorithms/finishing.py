"""The last touches: centers as the user gets them, none empty, and the largest cluster first."""

import functools
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.rows import Rows
from ..metrics.metric import Metric
from ..slabs import SLAB_VALUES, slabs
from .shelf import Shelved, unshelve

# Of two centers' largest gap. A smaller gap in another column may be only the rounding of their sums.
_LEAST_GAP = 2.0**-36


class Numbering(Enum):
    AS_FOUND = auto()
    BY_SIZE = auto()  # the largest first, and equal ones as they were found
    BY_SIZE_AND_CENTER = auto()  # so that one partition has one numbering


def numbering_for(start: object) -> Numbering:
    """A start that the user gave keeps its order."""
    return Numbering.BY_SIZE_AND_CENTER if start is None else Numbering.AS_FOUND


class _Format(NamedTuple):
    embed: Callable[[Metric, Array], Array]  # from published centers to the metric's coordinates
    publish: Callable[[Metric, steps.Farthest], Array]  # rows, as published centers
    numbering: Numbering


class Clustering(NamedTuple):
    published: Array  # the centers as the user gets them, or the numbers of the medoids
    centers: Array  # exactly those, in the metric's coordinates
    tally: steps.Tally
    form: _Format


def finish_centers(rows: Rows, centers: Shelved, dtype: type, numbering: Numbering) -> Clustering:
    form = _Format(
        embed=lambda metric, published: metric.embed_centers(published),
        publish=lambda metric, farthest: metric.unembed(farthest.points),
        numbering=numbering,
    )
    rows.make_room(centers.shape[0])
    return _finish(rows, rows.metric.unembed(unshelve(centers)).astype(dtype, copy=False), form)


def finish_medoids(
    rows: Rows, numbers: Array, fetch: Callable[[Array], Array], numbering: Numbering
) -> Clustering:
    """`fetch` gives the user's rows of some numbers."""
    form = _Format(
        embed=lambda metric, published: metric.embed_centers(fetch(published)),
        publish=lambda metric, farthest: farthest.numbers,
        numbering=numbering,
    )
    return _finish(rows, numbers, form)


def finish_again(rows: Rows, clustering: Clustering) -> Clustering:
    """For the same rows under other weights, or in another focus."""
    return _finish(rows, clustering.published, clustering.form)


def _finish(rows: Rows, published: Array, form: _Format) -> Clustering:
    """Centers may be large, so each copy is dropped as soon as the next is made."""
    published, centers, tally, _ = _fill_empty(rows, published, form)
    # A tie goes to the lower number, so renumbering can only make a larger cluster larger.
    while form.numbering is not Numbering.AS_FOUND:
        before = tally
        order = _order(rows, centers, before.weights, form.numbering)
        if (order[1:] > order[:-1]).all():
            break
        published = published[order]
        centers = centers[order]
        tally = rows.reduce(steps.tally_renumbered, order, centers)
        if tally.occupied < before.occupied:
            published, centers, tally, _ = _fill_empty(rows, published, form)
        elif (tally.weights == before.weights[order]).all():
            break
    return Clustering(published, centers, tally, form)


def _order(rows: Rows, centers: Array, weights: Array, numbering: Numbering) -> Array:
    sizes = weights.tolist()
    if numbering is Numbering.BY_SIZE or len(set(sizes)) == len(sizes):
        return np.argsort(-weights, kind="stable")
    centers = rows.metric.unembed(centers)

    def compare(a: int, b: int) -> int:
        gap = sizes[b] - sizes[a] or _first_gaps(centers[a : a + 1], centers[b : b + 1]).item()
        return (gap > 0) - (gap < 0)

    order = _nearly_sorted(centers, weights)
    for part in slabs(len(order) - 1, centers.shape[1]):
        before = order[:-1][part]
        after = order[1:][part]
        is_tied = weights[before] == weights[after]
        if (_first_gaps(centers[before[is_tied]], centers[after[is_tied]]) > 0).any():
            return np.array(sorted(order.tolist(), key=functools.cmp_to_key(compare)))
    return order


def _nearly_sorted(centers: Array, weights: Array) -> Array:
    """The heaviest first, and then by the first columns in turn, however little they differ."""
    keys = np.column_stack([-weights, centers[:, : max(1, SLAB_VALUES // len(centers))]]) + 0.0  # no -0.0
    bits = keys.view(np.int64)
    bits ^= (bits >> 63) | np.iinfo(np.int64).min  # so that they sort as unsigned bytes do
    return bits.astype(">i8").view(f"V{keys[0].nbytes}").ravel().argsort(kind="stable")


def _first_gaps(a: Array, b: Array) -> Array:
    """The differences of pairs of centers, each in the first column that tells the two apart."""
    gaps = a - b
    lengths = np.abs(gaps)
    columns = (lengths >= _LEAST_GAP * lengths.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.asarray(gaps[np.arange(len(gaps)), columns])


def _fill_empty(rows: Rows, published: Array, form: _Format) -> Clustering:
    """A round puts a center on a row for good, so k rounds are enough."""
    centers = form.embed(rows.metric, published)
    tally = rows.reduce(steps.tally, centers)
    for _ in range(len(centers)):
        before = tally
        if before.weights.all():
            break
        empty = np.flatnonzero(before.weights == 0)
        farthest = rows.reduce(steps.farthest, centers, centers, len(empty))
        published = published.copy()
        published[empty] = published[before.weights.argmax()]
        published[empty[: len(farthest.costs)]] = form.publish(rows.metric, farthest)
        centers = form.embed(rows.metric, published)
        tally = rows.reduce(steps.tally, centers)
        if tally.cost >= before.cost and tally.occupied <= before.occupied:
            break
    return Clustering(published, centers, tally, form)
