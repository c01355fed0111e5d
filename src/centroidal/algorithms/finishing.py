"""The last touches: centers as the user gets them, none empty, and the largest cluster first."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.rows import Rows
from .shelf import Shelved, unshelve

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


def finish_centers(rows: Rows, centers: Shelved, dtype: type, by_size: bool) -> Clustering:
    def publish(farthest: steps.Farthest) -> Array:
        return rows.metric.unembed(farthest.points)

    form = _Format(rows.metric.embed_centers, publish)
    return _finish(rows, rows.metric.unembed(unshelve(centers)).astype(dtype), form, by_size)


def finish_medoids(rows: Rows, numbers: Array, fetch: Callable[[Array], Array], by_size: bool) -> Clustering:
    """`fetch` gives the user's rows of some numbers."""

    def embed(published: Array) -> Array:
        return rows.metric.embed_centers(fetch(published))

    return _finish(rows, numbers, _Format(embed, lambda farthest: farthest.numbers), by_size)


def _finish(rows: Rows, published: Array, form: _Format, by_size: bool) -> Clustering:
    """Centers may be large, so each copy is dropped as soon as the next is made."""
    published, centers, tally = _fill_empty(rows, published, form)
    # A tie goes to the lower number, so renumbering can only make a larger cluster larger.
    while by_size:
        before = tally
        order = _numbering(rows, centers, before.weights)
        if (order[1:] > order[:-1]).all():
            break
        published = published[order]
        centers = centers[order]
        tally = rows.reduce(steps.tally_renumbered, order, centers)
        if tally.occupied < before.occupied:
            published, centers, tally = _fill_empty(rows, published, form)
        elif (tally.weights == before.weights[order]).all():
            break
    return Clustering(published, centers, tally)


def _numbering(rows: Rows, centers: Array, weights: Array) -> Array:
    """The largest cluster first. Equal ones go by their centers, so that a partition has one numbering."""
    sizes = weights.tolist()
    if len(set(sizes)) == len(sizes):
        return np.argsort(-weights)
    centers = rows.metric.unembed(centers)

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


def _fill_empty(rows: Rows, published: Array, form: _Format) -> Clustering:
    """A round puts a center on a row for good, so k rounds are enough."""
    centers = form.embed(published)
    tally = rows.reduce(steps.tally, centers)
    for _ in range(len(centers)):
        before = tally
        if before.weights.all():
            break
        empty = np.flatnonzero(before.weights == 0)
        farthest = rows.reduce(steps.farthest, centers, centers, len(empty))
        published = published.copy()
        published[empty] = published[before.weights.argmax()]
        published[empty[: len(farthest.costs)]] = form.publish(farthest)
        centers = form.embed(published)
        tally = rows.reduce(steps.tally, centers)
        if tally.cost >= before.cost and tally.occupied <= before.occupied:
            break
    return Clustering(published, centers, tally)
