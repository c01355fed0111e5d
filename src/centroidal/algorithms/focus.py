"""Clustering again, in closer focus, where a few far rows leave the others too fine to see.

No float holds both the cost of a cell of 1e300 and that of an ordinary row. So a clustering may set the
far rows apart and yet be blind to the rest. Its radius then says how closely to look the next time.
Ordinary data is in focus at once, which its cost shows with no further pass.
"""

from collections.abc import Callable, Iterator
from typing import Protocol, Self

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.input_rows import InputRows
from ..data.source import Source
from .finishing import Clustering, finish_again
from .light_islands import ISLAND_RADII, Focus, are_crossings_true, lift_light_islands

_LEAST_ZOOM = 2  # a radius that has not shrunk by this is already that of the clusters themselves
_FURTHER_ANCHORS = 16, 32, 64, 128, 256  # in each round: a pass measures every row against all so far


class HasClustering(Protocol):
    @property
    def clustering(self) -> Clustering: ...

    def _replace(self, *, clustering: Clustering) -> Self: ...


def cluster_in_focus[F: HasClustering](
    rows: InputRows, cluster: Callable[[InputRows], F], sums_distances: bool = False
) -> tuple[InputRows, F]:
    """The last result of `cluster`, and the rows that it holds for. The caller should keep no `rows`.

    `sums_distances` says that `cluster` lowers the sum of the distances, whatever the metric's cost is.
    """
    source = rows.source
    power = 1 if sums_distances else rows.metric.power
    found = cluster(rows)
    last_radius = float("inf")
    is_sharp = rows.is_in_focus(found.clustering.tally) and not _may_hide_far_rows(rows, found.clustering)
    while not is_sharp:
        focus = _closer_focus(rows, found.clustering, last_radius, power)
        if focus is None:
            break
        metric = rows.metric
        del rows  # two copies would break the memory promise
        closer = _cluster_closer(source, focus, cluster)
        if closer is None:  # the last result is true, though coarser
            return InputRows(source, metric).load(), found
        rows, found = closer
        del closer
        last_radius = focus.radius
        is_sharp = rows.is_in_focus(found.clustering.tally)
    return rows, found


def _may_hide_far_rows(rows: InputRows, clustering: Clustering) -> bool:
    """A row beyond the metric's ceiling shows in the cost, unless it is very light."""
    ceiling = rows.metric.ceiling
    if not rows.source.is_weighted or ceiling == np.inf:
        return False
    return rows.reduce(steps.longest_length, clustering.centers[:1]).value > ceiling


def _closer_focus(rows: InputRows, clustering: Clustering, last_radius: float, power: int) -> Focus | None:
    """None if there is nothing finer to see."""
    for anchors, radius in _covers(rows, clustering):
        if not radius:
            break
        if radius < last_radius / _LEAST_ZOOM and (metric := rows.metric.focused_on(anchors, radius)):
            return Focus(metric, anchors, radius, power)
    return None


def _covers(rows: InputRows, clustering: Clustering) -> Iterator[tuple[Array, float]]:
    """More and more of the user's rows, each time with the distance within which they lie of all the others.

    At first there is one for each cluster. Centers would not do, since a far one may miss its row by a
    rounding that dwarfs the other clusters. The further ones are for far rows too light to have a cluster.
    """
    exemplars = clustering.tally.exemplars
    anchors = rows.source.fetch(exemplars.clip(exemplars[exemplars >= 0].min()))
    points = rows.metric.embed_centers(anchors)
    yield anchors, rows.reduce(steps.radius, clustering.centers, points).value
    for count in _FURTHER_ANCHORS if rows.source.is_weighted else ():
        farthest = rows.reduce(steps.farthest, points, points, count).numbers
        if not len(farthest):
            return
        anchors = np.concatenate([anchors, rows.source.fetch(farthest)])
        points = rows.metric.embed_centers(anchors)
        yield anchors, rows.reduce(steps.radius, points, points).value


def _cluster_closer[F: HasClustering](
    source: Source, focus: Focus, cluster: Callable[[InputRows], F]
) -> tuple[InputRows, F] | None:
    """None if a cluster spans two islands that should be apart, so that its center is not true."""
    rows = InputRows(source, focus.metric).load()
    lifted = lift_light_islands(rows, focus)
    if lifted is not None:
        del rows
        rows = InputRows(lifted, focus.metric).load()
    found = cluster(rows)
    longest = rows.reduce(steps.longest_length, found.clustering.centers).value
    has_strays = longest > ISLAND_RADII * focus.radius
    if has_strays and not are_crossings_true(rows, focus, found.clustering):
        return None
    if has_strays or lifted is not None:  # the tally is not of the true distances, or of the true weights
        del rows
        rows = InputRows(source, focus.metric.for_any_rows() if has_strays else focus.metric).load()
        found = found._replace(clustering=finish_again(rows, found.clustering))
    return rows, found
