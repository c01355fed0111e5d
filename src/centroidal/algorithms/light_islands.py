"""More weight for far rows that have too little to hold a center in a close focus.

A focus shortens the vast gaps between islands of rows, so a light island would cross one for next to nothing.
All the weights of an island are lifted by one factor, which moves none of its centers.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.input_rows import InputRows
from ..data.reweighted import Lifted
from ..data.rows import MemoryRows
from ..metrics.bridges import BRIDGE_RADII
from ..metrics.metric import Metric
from .finishing import Clustering

ISLAND_RADII = BRIDGE_RADII / 8  # rows that lie farther apart may have a shortened gap between them

# Costs are counted here in *covers*: what all the rows would cost, were each a radius from its center.
# The anchors themselves, as centers, cost at most one.
_DEAR_CROSSING = 16  # covers: an island that costs this much to take across a gap is sure of a center
_CHEAP_FIT = 4  # covers: so a clustering that costs less has taken no such island across
_NEGLIGIBLE_CROSSING = 1e-4  # covers: a center would save more than this anywhere else
_LARGEST_FACTOR = 2.0**1000  # for weights at the very bottom of float64's range


class Focus(NamedTuple):
    """For rows that each lie within `radius` of one of the `anchors`."""

    metric: Metric
    anchors: Array
    radius: float
    power: int  # the search lowers the sum of the rows' lengths to this


def lift_light_islands(rows: InputRows, focus: Focus) -> Lifted | None:
    """The source under weights at which each crossing costs what it truly does, or is dear.

    None if its own weights do that. `rows` are in the focus.
    """
    points = focus.metric.embed_centers(focus.anchors)
    weights = rows.reduce(steps.tally, points).weights
    dear_weight = _DEAR_CROSSING * weights.sum() / focus.metric.crossing_radii**focus.power
    if weights[weights > 0].min() >= dear_weight:
        return None
    leaders = _find_leaders(rows.probe(1).like(points), weights, ISLAND_RADII * focus.radius)
    island_weights = np.bincount(leaders, weights)[leaders]
    with np.errstate(over="ignore", divide="ignore"):
        stretches = focus.metric.stretches(focus.anchors, int(weights.argmax()))[leaders]
        factors = np.minimum(stretches**focus.power, dear_weight / island_weights)
    factors[island_weights == 0] = 1  # of an anchor that repeats another
    # Under a ceiling, rows stay where they are. So one that is lifted but gets no center pulls a mean far.
    factors[factors * island_weights < _NEGLIGIBLE_CROSSING / _DEAR_CROSSING * dear_weight] = 1
    return Lifted(rows.source, points, factors.clip(1, _LARGEST_FACTOR))


def are_crossings_true(rows: InputRows, focus: Focus, clustering: Clustering) -> bool:
    """Whether any rows that were taken across a shortened gap would be taken across the whole one, too.

    Such rows are so light that they pull no center. `rows` have their lifted weights.
    """
    cost = rows.reduce(_cost_in_radii, clustering.centers, focus.radius, focus.power).value
    return bool(cost < _CHEAP_FIT * clustering.tally.weights.sum())


def _find_leaders(anchors: MemoryRows, weights: Array, reach: float) -> Array:
    """For each anchor, the heaviest of its island."""
    leaders = np.full(anchors.n, -1)
    only_label = np.zeros(anchors.n, np.int32)
    for anchor in np.argsort(-weights, kind="stable"):
        if leaders[anchor] < 0:
            lengths = anchors.assigner.lengths_under(only_label, anchors.block.points(anchor[None]))
            leaders[(leaders < 0) & (lengths <= reach)] = anchor
            leaders[anchor] = anchor  # a function may put a row at some distance from itself
    return leaders


@np.errstate(over="ignore")
def _cost_in_radii(rows: MemoryRows, centers: Array, radius: float, power: int) -> steps.Sum:
    radii = np.minimum(rows.assigner.lengths(centers) / radius, rows.metric.crossing_radii)
    return steps.weighted_sum(rows, radii**power)
