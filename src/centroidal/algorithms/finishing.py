"""The last touches: centers as the user gets them, none empty, and the largest cluster first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..rows import steps
from ..rows.rows import Rows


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

    form = _Format(embed, lambda far: rows.metric.restore(far.points))
    return _finish(rows, rows.metric.restore(centers).astype(dtype), form, by_size)


def finish_medoids(rows: Rows, numbers: Array, fetch: Callable[[Array], Array], by_size: bool) -> Clustering:
    """`fetch` gives the user's rows of some numbers."""
    form = _Format(lambda numbers: rows.metric.embed_centers(fetch(numbers)), lambda far: far.numbers)
    return _finish(rows, numbers, form, by_size)


def _finish(rows: Rows, published: Array, form: _Format, by_size: bool) -> Clustering:
    result = _fill_empty(rows, published, form)
    # A tie goes to the lower number, so renumbering can only make a larger cluster larger.
    while by_size and (result.tally.weights[1:] > result.tally.weights[:-1]).any():
        order, occupied = (
            np.argsort(-result.tally.weights, kind="stable"),
            np.count_nonzero(result.tally.weights),
        )
        centers = result.centers[order]
        rows.renumber(order, centers)
        result = Clustering(result.published[order], centers, rows.reduce(steps.tally, centers))
        if np.count_nonzero(result.tally.weights) < occupied:
            result = _fill_empty(rows, result.published, form)
    return result


def _fill_empty(rows: Rows, published: Array, form: _Format) -> Clustering:
    """A repair puts a center on a row for good, so k of them are enough."""
    centers = form.embed(published)
    tally = rows.reduce(steps.tally, centers)
    for _ in range(len(published)):
        if tally.weights.all():
            break
        holes, published = np.flatnonzero(tally.weights == 0), published.copy()
        far = rows.reduce(steps.farthest, centers, centers, len(holes))
        published[holes] = published[tally.weights.argmax()]
        published[holes[: len(far.costs)]] = form.publish(far)
        centers, before = form.embed(published), tally
        tally = rows.reduce(steps.tally, centers)
        if tally.costs.sum() >= before.costs.sum() and np.count_nonzero(tally.weights) <= len(centers) - len(
            holes
        ):
            break
    return Clustering(published, centers, tally)
