"""Clustering again, in closer focus, where a few far rows leave the others too fine to see.

No float holds both the cost of a cell of 1e300 and that of an ordinary row. So a clustering may set the
far rows apart and yet be blind to the rest. Its radius then says how closely to look the next time.
Ordinary data is in focus at once, which its cost shows with no further pass.
"""

from collections.abc import Callable
from typing import Protocol

from ..arrays import Array
from ..data import steps
from ..data.input_rows import InputRows
from ..metrics.bridges import BRIDGE_RADII
from .finishing import Clustering

_LEAST_ZOOM = 2  # a radius that has not shrunk by this is already that of the clusters themselves
_STRAYED = BRIDGE_RADII / 8  # in radii: a row so far from its center lies where the focus distorts


class HasClustering(Protocol):
    @property
    def clustering(self) -> Clustering: ...


def cluster_in_focus[F: HasClustering](
    rows: InputRows, cluster: Callable[[InputRows], F]
) -> tuple[InputRows, F]:
    """The last result of `cluster`, and the rows as it saw them. The caller should keep no `rows`."""
    source = rows.source
    found = cluster(rows)
    last_radius = float("inf")
    while not rows.is_in_focus(found.clustering.tally):
        anchors, radius = _cover(rows, found.clustering)
        if not 0 < radius < last_radius / _LEAST_ZOOM:  # there is nothing finer to see
            break
        metric = rows.metric
        focused = metric.focused_on(anchors, radius)
        if focused is None:  # the cost is small only for the weights
            break
        del rows  # two copies would break the memory promise
        rows = InputRows(source, focused).load()
        closer = cluster(rows)
        centers = closer.clustering.centers
        if rows.reduce(steps.radius, centers, centers).value > _STRAYED * radius:
            # A cluster spans two islands, so its center is not true. The last result is, though coarser.
            del rows
            return InputRows(source, metric).load(), found
        found = closer
        last_radius = radius
    return rows, found


def _cover(rows: InputRows, clustering: Clustering) -> tuple[Array, float]:
    """One of the user's rows for each cluster, and the distance within which those lie of all the others.

    Centers would not do, since a far one may miss its row by a rounding that dwarfs the other clusters.
    """
    exemplars = clustering.tally.exemplars
    anchors = rows.source.fetch(exemplars.clip(exemplars[exemplars >= 0].min()))
    return anchors, rows.reduce(steps.radius, clustering.centers, rows.metric.embed_centers(anchors)).value
