"""The few rows that lie far from all the others, and centers that keep them out of the others' clusters.

A silhouette rates "those rows, and the rest" as a near perfect clustering, so k is chosen on the rest.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import steps
from ..data.input_rows import InputRows
from ..data.reweighted import Without
from ..data.rows import Each, MemoryRows, Rows
from .hard import as_start, hard_lloyd
from .options import Limits

# The *bulk* is a ball around a central row that holds nearly all the weight.
_PROBED_ROWS = 2500  # on which it is measured
_CANDIDATES = 12  # for its middle
_OUTSIDE = 0.04  # of the weight: where three rows in a hundred are far, a probe's share stays under this
_HANDFUL = 3.5  # rows that may be outside in a small table, with a half against rounding
_FEW = 0.1  # of the rows: the most that can be far, however light they are

# In the bulk's radii. Rows are far from the widest gap between these two, so that no group is cut in half.
# One row in a hundred can take a center from the others at about four, and a normal tail ends before two.
_FAR_FROM = 2, 4

# Centers for far rows.
_TIGHT = 1 / 3  # of their distance from the middle: so near to one center, they lie together
_MOST_TIGHT_GROUPS = 8  # rows that need more are scattered, and get only the centers that keep them apart
_HARMLESS_PULL = 0.02  # of the bulk's radius: scattered rows that could move no center farther need none
_CENTERS_A_FURTHER_ONE = 4  # a round adds one, and one more for each so many that there are
_LEAST_CLUSTER = 10  # rows in a tight group, from which it is a cluster in its own right
_GROUP_LIMITS = Limits(100, 0)


class _Bulk(NamedTuple):
    middle: Array  # (1, d)
    radius: float  # in the frame
    weight: float  # of all the rows


class _Tier:
    """Far rows that were found in one frame."""

    def __init__(self, rows: MemoryRows, bulk: _Bulk) -> None:
        self._rows = rows
        self._bulk = bulk
        self._lengths = _lengths(rows, bulk.middle)
        self._tight_centers = _cover(rows, _TIGHT * self._lengths, _MOST_TIGHT_GROUPS)

    def centers_beside(self, k: int) -> Array:
        if self._tight_centers is not None:
            return self._tight_centers
        rows = self._rows
        radius = self._bulk.radius
        outward = np.argsort(self._lengths, kind="stable")
        pulls = np.cumsum((self._lengths * rows.block.weights)[outward]) / (self._bulk.weight / k)
        harmful = np.sort(outward[pulls > _HARMLESS_PULL * radius])
        if not len(harmful):
            return np.empty((0, rows.d))
        rows = rows.subset(harmful, rows.block.row_weights(harmful))
        loose = _cover(rows, self._lengths[harmful] - radius, rows.n)  # nearer than any center in the bulk
        return rows.block.points(np.arange(rows.n)) if loose is None else loose

    def looks_like_clusters(self) -> bool:
        """Rows that are far by one and the same value in a column share a code, such as 9999 for a gap."""
        if self._tight_centers is None:
            return False
        labels = self._rows.assigner.labels(self._tight_centers, False)
        for label, center in enumerate(self._tight_centers):
            members = np.flatnonzero(labels == label)[:_LEAST_CLUSTER]
            column = np.abs(center - self._bulk.middle).argmax()
            if len(members) < _LEAST_CLUSTER or not np.ptp(self._rows.block.points(members)[:, column]):
                return False
        return True


class FarRows(NamedTuple):
    numbers: Array  # in rising order
    rest: InputRows  # the other rows, in a frame of their own
    tiers: list[_Tier]

    @classmethod
    def none(cls, rows: InputRows) -> FarRows:
        return cls(np.empty(0, np.intp), rows, [])

    def centers_beside(self, k: int) -> Array:
        """Centers for the far rows, where the rest have k."""
        return np.concatenate([np.empty((0, self.rest.d)), *(tier.centers_beside(k) for tier in self.tiers)])

    def look_like_clusters(self) -> bool:
        """Whether there are any, and all seem to belong to small clusters, and not to be errors."""
        return bool(self.tiers) and all(tier.looks_like_clusters() for tier in self.tiers)


def find_far_rows(rows: InputRows) -> FarRows:
    """Beside a row of 1e300, the bulk's radius underflows, and so does a length of 1e9. That takes rounds."""
    far = FarRows.none(rows)
    while True:
        bulk = _find_bulk(far.rest)
        outside = _take_far(far.rest, bulk)
        if outside is None:
            return far if bulk.radius else FarRows.none(rows)  # with none, nearly all the rows are the same
        numbers = np.union1d(far.numbers, outside.block.row_numbers(np.arange(outside.n)))
        rest = InputRows(Without(rows.source, numbers), rows.metric).load()
        far = FarRows(numbers, rest, [*far.tiers, _Tier(outside, bulk)])
        if bulk.radius:
            return far


def _lengths(rows: MemoryRows, centers: Array) -> Array:
    """To the nearest center, in the frame. Unlike one minus a cosine, they obey the triangle inequality."""
    return rows.assigner.costs(centers, False) ** (1 / rows.metric.power)


def _find_bulk(rows: Rows) -> _Bulk:
    sample = rows.in_memory() if rows.n <= _PROBED_ROWS else rows.probe(_PROBED_ROWS)
    weights = sample.block.weights if sample.block.is_weighted else None
    inside = 1 - max(_OUTSIDE, min(_HANDFUL / sample.n, _FEW))
    middles = np.split(sample.probe(_CANDIDATES).block.points(np.arange(_CANDIDATES)), _CANDIDATES)
    lengths = [_lengths(sample, middle) for middle in middles]
    radii = np.quantile(lengths, inside, axis=1, weights=weights, method="inverted_cdf")
    return _Bulk(middles[radii.argmin()], float(radii.min()), float(rows.block_weights.sum()))


def _count_beyond(rows: MemoryRows, middle: Array, limit: float) -> steps.Sum:
    return steps.Sum(float((_lengths(rows, middle) > limit).sum()))


def _pick_beyond(rows: MemoryRows, middle: Array, limit: float) -> Each:
    places = np.flatnonzero(_lengths(rows, middle) > limit)
    return Each([rows.subset(places, rows.block.row_weights(places))] if len(places) else [])


def _take_beyond(rows: Rows, middle: Array, limit: float, most: float = np.inf) -> MemoryRows | None:
    """None if there are no such rows, or too many."""
    count = rows.reduce(_count_beyond, middle, limit).value
    return rows.take(_pick_beyond, middle, limit) if 0 < count <= most else None


def _take_far(rows: Rows, bulk: _Bulk) -> MemoryRows | None:
    nearest, farthest = (radii * bulk.radius for radii in _FAR_FROM)
    outside = _take_beyond(rows, bulk.middle, nearest, _FEW * rows.n)
    if outside is None or not bulk.radius:
        return outside
    lengths = _lengths(outside, bulk.middle)
    edges = np.concatenate([[nearest], np.sort(lengths[lengths < farthest]), [farthest]])
    widest = (edges[1:] / edges[:-1]).argmax()
    return _take_beyond(outside, bulk.middle, edges[widest])


def _cover(rows: MemoryRows, limits: Array, most: int) -> Array | None:
    """A k-means of few centers in which each row's length is under its limit. None if it takes too many."""
    centers = rows.block.points(np.arange(1))
    while len(centers) <= most:
        centers = hard_lloyd(rows, as_start(rows, centers), _GROUP_LIMITS).centers
        lengths = _lengths(rows, centers)
        missed = np.flatnonzero(lengths >= limits)
        if not len(missed):
            return centers[np.unique(rows.assigner.labels(centers, False))]  # a round may add one too many
        count = 1 + len(centers) // _CENTERS_A_FURTHER_ONE
        worst = missed[np.argsort(limits[missed] / lengths[missed], kind="stable")[:count]]
        centers = np.concatenate([centers, np.unique(rows.block.points(worst), axis=0)])
    return None
