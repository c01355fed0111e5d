"""The last touches: centers as the user gets them, none empty, and the largest cluster first."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.rows import Rows

_ROUNDING = (
    2.0**-36
)  # of two centers' largest gap: a smaller gap in another column may be their sums' rounding


class Clustering(NamedTuple):
    published: Array  # the centers as the user gets them, or the numbers of the medoids
    centers: Array  # exactly those, in the metric's coordinates
    tally: steps.Tally


class _Format(NamedTuple):
    embed: Callable[[Array], Array]  # from published centers to the metric's coordinates
    publish: Callable[[steps.Farthest], Array]  # rows, as published centers


def finish_centers(rows: Rows, centers: Array, dtype: type, by_size: bool) -> Clustering:
    def embed(published: Array) -> Array:
        embedded = rows.metric.embed_centers(published)
        return centers if np.array_equal(embedded, centers) else embedded  # the rows know `centers`

    def publish(farthest: steps.Farthest) -> Array:
        return rows.metric.unembed(farthest.points)

    return _finish(rows, rows.metric.unembed(centers).astype(dtype), _Format(embed, publish), by_size)


def finish_medoids(rows: Rows, numbers: Array, fetch: Callable[[Array], Array], by_size: bool) -> Clustering:
    """`fetch` gives the user's rows of some numbers."""

    def embed(published: Array) -> Array:
        return rows.metric.embed_centers(fetch(published))

    return _finish(rows, numbers, _Format(embed, lambda farthest: farthest.numbers), by_size)


def _finish(rows: Rows, published: Array, form: _Format, by_size: bool) -> Clustering:
    result = _fill_empty(rows, _tallied(rows, published, form), form)
    # A tie goes to the lower number, so renumbering can only make a larger cluster larger.
    while by_size:
        before = result.tally
        order = _numbering(rows, result)
        if (order[1:] > order[:-1]).all():
            break
        centers = result.centers[order]
        tally = rows.reduce(steps.tally_renumbered, order, centers)
        result = Clustering(result.published[order], centers, tally)
        if tally.occupied < before.occupied:
            result = _fill_empty(rows, _tallied(rows, result.published, form), form)
        elif (tally.weights == before.weights[order]).all():
            break
    return result


def _numbering(rows: Rows, result: Clustering) -> Array:
    """The largest cluster first. Equal ones go by their centers, so that a partition has one numbering."""
    weights = result.tally.weights
    sizes = weights.tolist()
    if len(set(sizes)) == len(sizes):
        return np.argsort(-weights)
    centers = rows.metric.unembed(result.centers)

    def compare(a: int, b: int) -> int:
        gap = sizes[b] - sizes[a] or _first_gap(centers[a], centers[b])
        return (gap > 0) - (gap < 0)

    nearly_sorted = np.lexsort((centers[:, 0], -weights)).tolist()
    return np.array(sorted(nearly_sorted, key=functools.cmp_to_key(compare)))


def _first_gap(a: Array, b: Array) -> float:
    """The difference of two centers, in the first column that tells them apart."""
    gaps = a - b
    lengths = np.abs(gaps)
    return float(gaps[(lengths >= _ROUNDING * lengths.max()).argmax()])


def _tallied(rows: Rows, published: Array, form: _Format) -> Clustering:
    centers = form.embed(published)
    return Clustering(published, centers, rows.reduce(steps.tally, centers))


def _fill_empty(rows: Rows, result: Clustering, form: _Format) -> Clustering:
    """A round puts a center on a row for good, so k rounds are enough."""
    for _ in range(len(result.centers)):
        before = result.tally
        if before.weights.all():
            break
        empty = np.flatnonzero(before.weights == 0)
        farthest = rows.reduce(steps.farthest, result.centers, result.centers, len(empty))
        published = result.published.copy()
        published[empty] = published[before.weights.argmax()]
        published[empty[: len(farthest.costs)]] = form.publish(farthest)
        result = _tallied(rows, published, form)
        if result.tally.cost >= before.cost and result.tally.occupied <= before.occupied:
            break
    return result
