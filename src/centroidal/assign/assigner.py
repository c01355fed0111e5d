"""What every assigner offers: labels, costs, the few nearest centers, and tables in bounded slabs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, Protocol

import numpy as np

from ..arrays import Array, float_type, plain
from ..blocks.block import UNWEIGHTED, Block
from ..blocks.frame import frame_of
from ..kernels.distance_kinds import DistanceKind
from ..kernels.nearest import LARGEST_SCALE, SMALLEST_TRUSTED, Ranking
from ..kernels.reach import find_magnitudes
from ..slabs import slabs
from .ranking import lowest_in_rows, rank_all

_FLOAT32_BLUR = 1e-4  # distances below this share of a row's length keep few of float32's digits

# Lengths whose squares might underflow.
_RESOLVED_RATIO = 2.0**340  # of the largest coordinate to the least, whose last digit then still has a square
_ZOOM = 2.0**448  # brings the largest length that is not trusted to about 1


class Distance(Protocol):
    """What an assigner needs to know of a metric. `metrics.metric.Metric` explains each."""

    kind: DistanceKind
    power: int
    is_length: bool

    def report(self, lengths: Array) -> Array: ...

    def between(self, a: Array, b: Array, scale: float) -> Array: ...


class Quantity(Enum):
    """What a table holds. All but the last are only good enough to search with."""

    COST = auto()  # in the frame
    DISTANCE = auto()  # the user's distance, in multiples of `Assigner.unit`
    SQUARED_DISTANCE = auto()  # the square of that
    EXACT_DISTANCE = auto()  # in the user's units, from float64 arithmetic


def same_centers(a: Array, b: Array | None) -> bool:
    """A worker gets a new copy of the centers with each step, so identity is not enough."""
    if a is b:
        return True
    return b is not None and a[-1].tobytes() == b[-1].tobytes() and np.array_equal(a, b)


def rising_scales(scale: float) -> Iterator[float]:
    """Powers of two from `scale` up. Any length that it covers has a trusted square at one of them."""
    while scale < LARGEST_SCALE:
        yield scale
        scale *= _ZOOM
    yield LARGEST_SCALE


class Assigner(ABC):
    """Finds the nearest centers for the rows of one block, and remembers its last answer.

    Centers are float64 arrays that nobody changes afterwards, so it keeps no copy of them. Costs are
    in the block's frame, and unweighted. A table is always (points, rows).
    """

    rough_type: type = np.float32  # what the search computes in

    def __init__(self, block: Block, metric: Distance) -> None:
        self.block = block
        self.metric = metric
        self.series = 0  # counts the times that it has started over, with centers unlike the last
        self._centers: Array | None = None  # those that the labels and costs are for
        self._labels: Array | None = None
        self._costs: Array | None = None
        self._rough_shift: Array | None = None
        self._rough_weights: Array | None = None

    # The nearest center

    def labels(self, centers: Array, repeated: bool = True) -> Array:
        """Each row's nearest center. `repeated` says that calls with nearby centers will follow."""
        if self._labels is None or not same_centers(centers, self._centers):
            self._centers = self._costs = None
            self._labels = self._label(centers, repeated)
        self._centers = centers  # an equal array, that nobody else may need, is let go
        return self._labels

    def stored_labels(self, centers: Array) -> Any:
        """The labels for a sweep, left where the rows are: for a GPU, in a tensor."""
        return self.labels(centers)

    def costs(self, centers: Array, repeated: bool = True) -> Array:
        """Each row's cost at its nearest center."""
        labels = self.labels(centers, repeated)
        if self._costs is None:
            self._costs = self.costs_under(labels, centers)
        return self._costs

    def differs(self, labels: Array, centers: Array) -> Array:
        """Which rows the metric can tell from their centers, though their costs may underflow."""
        return self.block.differs(labels, centers)

    def renumber(self, order: Array, centers: Array) -> None:  # noqa: B027
        """A hint that `centers` are the last ones, taken in this order. Ties may change sides."""

    def guess(self, labels: Array, k: int) -> None:  # noqa: B027
        """A hint that the next k centers will give about these labels. Nobody may change them meanwhile."""

    def few_nearest(self, centers: Array, count: int) -> Array:
        """Roughly each row's nearest centers, in order: (n, `count` or more). All must lie in the frame."""
        listed = self._list_nearest(centers, count)
        if listed is not None:
            return listed
        near = np.empty((self.block.n, count), np.int32)
        for rows, table in self.slabs(centers, Quantity.COST):
            columns = np.arange(table.shape[1])
            for place in range(count):
                near[rows, place] = table.argmin(axis=0)
                table[near[rows, place], columns] = np.inf
        return near

    # The m nearest centers

    def nearest(self, centers: Array, m: int) -> tuple[Array, Array]:
        """Each row's m nearest centers, exactly and in order, and the user's distances to them."""
        labels = np.empty((self.block.n, m), np.int32)
        distances = np.empty((self.block.n, m))
        is_resolved = self.resolves(centers)
        for rows in slabs(self.block.n, len(centers)):
            table = np.zeros((rows.stop - rows.start, len(centers)))  # where it stays so, all are tied
            if is_resolved:
                self.fill_table(table.T, centers, Quantity.EXACT_DISTANCE, rows)
            labels[rows], distances[rows], is_tied = lowest_in_rows(table, m)
            tied = rows.start + np.flatnonzero(is_tied)
            for part in slabs(len(tied), self.block.d):
                points = self.block.points(tied[part])
                ranking = rank_all(points, centers, self.metric.kind, m, self.block.n_jobs)
                labels[tied[part]] = ranking.labels
                distances[tied[part]] = self._report(ranking, centers, tied[part])
        return labels, distances

    def _report(self, ranking: Ranking, centers: Array, rows: Array | None = None) -> Array:
        """The user's distances for the ranking of some rows, or of all."""
        lengths = ranking.lengths
        is_unseen = np.isnan(lengths)
        if is_unseen.any():
            places = np.flatnonzero(is_unseen.any(axis=1))
            unseen = self.block.subset(places if rows is None else rows[places], UNWEIGHTED)
            assigner = type(self)(unseen, self.metric)
            for rank in range(lengths.shape[1]):
                lengths[places, rank] = assigner.lengths_under(ranking.labels[places, rank], centers)
        with np.errstate(over="ignore"):
            return self.metric.report(lengths)

    # Lengths in the embedding, which are right however far some of the rows or the points lie

    def resolves(self, points: Array) -> bool:
        """Whether one scale can show the distances between the rows and the points, both long and short."""
        least, largest = find_magnitudes(plain(points))
        return bool(max(largest, self.block.frame.reach) < _RESOLVED_RATIO * least)

    def lengths(self, centers: Array) -> Array:
        """From each row to its nearest center. The centers must lie in the frame."""
        if self.resolves(centers):
            return self._lengths_of(self.costs(centers, False), self.block.frame.scale)
        return self.lengths_under(self.labels(centers, False), centers)

    def lengths_under(self, labels: Array, points: Array) -> Array:
        """From each row to the point that `labels` gives it. Short ones are measured again, magnified."""
        lengths = np.zeros(self.block.n)
        is_short = np.ones(self.block.n, bool)
        for scale in rising_scales(self.block.frame.merge(frame_of(points)).scale):
            costs = self.costs_under(labels, points, scale)
            lengths[is_short] = self._lengths_of(costs[is_short], scale)
            is_short &= costs < SMALLEST_TRUSTED
            if not is_short.any():
                break
        return lengths

    def write_distances(self, out: Array, points: Array) -> None:
        """Fill a (rows, points) array with the user's distances."""
        if self.resolves(points):
            self.fill_table(out.T, points, Quantity.EXACT_DISTANCE)
            return
        together = np.zeros(self.block.n, np.int32)
        for j in range(len(points)):
            with np.errstate(over="ignore"):
                out[:, j] = self.metric.report(self.lengths_under(together, points[j : j + 1]))

    @np.errstate(over="ignore")
    def _lengths_of(self, costs: Array, scale: float) -> Array:
        return np.asarray((np.sqrt(costs) if self.metric.power == 2 else costs) / scale)

    # Tables

    @property
    def unit(self) -> float:
        """The distance that a table of `Quantity.DISTANCE` writes as 1."""
        return 1 / self.block.frame.scale if self.metric.is_length else 1.0

    @property
    def exact_type(self) -> type:
        """The type of a table of `Quantity.EXACT_DISTANCE`."""
        return float_type(self.block.X)

    @property
    def slab_jobs(self) -> int | None:
        """The threads that may each fill a slab at the same time."""
        return self.block.n_jobs

    def slabs(self, points: Array, quantity: Quantity) -> Iterator[tuple[slice, Array]]:
        """The table from the points to all the rows, as slabs of rows. The caller may overwrite each."""
        dtype = self.exact_type if quantity is Quantity.EXACT_DISTANCE else self.rough_type
        for rows in slabs(self.block.n, len(points)):
            table: Array = np.empty((len(points), rows.stop - rows.start), dtype)
            yield rows, self.fill_table(table, points, quantity, rows)

    def fill_table(self, out: Array, points: Array, quantity: Quantity, rows: slice | None = None) -> Array:
        """Write the table for some rows, or all, to the left of `out`, whose size the caller answers for.

        `out` may be in either order of memory.
        """
        rows = rows or slice(0, self.block.n)
        if quantity is Quantity.COST:
            self._fill_costs(out, points, rows)
        elif quantity is Quantity.EXACT_DISTANCE:
            self._fill_exact_distances(out, points, rows)
        else:
            self._fill_distances(out, points, rows, 1 if quantity is Quantity.DISTANCE else 2)
        return out

    # The precision of the search

    @property
    def rough_shift(self) -> Array:
        """The frame's shift, padded, and in the type that kernels subtract it in."""
        if self._rough_shift is None:
            dtype = np.dtype(np.float64) if self.rough_type is np.float64 else self.block.X.dtype
            self._rough_shift = self.block.frame.padded_shift(dtype)
        return self._rough_shift

    @property
    def rough_weights(self) -> Array:
        """One weight for each row, in the type that the search computes in."""
        if self._rough_weights is None:
            self._rough_weights = np.full(self.block.n, self.block.weights, self.rough_type)
        return self._rough_weights

    def use_float64(self) -> bool:
        """Search in float64 from now on. Say whether that is a change."""
        if self.rough_type is np.float64:
            return False
        self.rough_type = np.float64
        self._rough_shift = self._rough_weights = None
        return True

    def use_float64_for(self, centers: Array, labels: Array, cost: float) -> bool:
        """Change to float64, if a `cost` found with these centers is too small for float32 to have seen."""
        if self.rough_type is np.float64:
            return False
        power = self.metric.power
        placed = (self.block.frame.place(centers[part], np.float64) for part in slabs(*centers.shape))
        sizes = np.concatenate([(np.abs(points) ** power).sum(axis=1) for points in placed])
        blur = _FLOAT32_BLUR**power * (sizes[labels] * self.block.weights).sum()
        return bool(cost < blur) and self.use_float64()

    def take_precision(self, other: Assigner) -> None:
        """Search as precisely as the assigner of the block that these rows came from."""
        if other.rough_type is np.float64:
            self.use_float64()

    # Memory

    def kept_arrays(self) -> list[Any]:
        """The arrays that it holds between calls."""
        return [self._centers, self._labels, self._costs, self._rough_weights]

    def trim(self) -> None:  # noqa: B027
        """Keep the last answer, and drop what only serves nearby centers."""

    def release(self) -> None:
        """Drop the last answer too, and so let go of its centers."""
        self.trim()
        self._centers = self._labels = self._costs = None

    # What a subclass writes

    @abstractmethod
    def sweep_work(self, k: int) -> float:
        """Roughly the cycles that it takes to measure every row against k points."""

    @abstractmethod
    def costs_under(self, labels: Array, centers: Array, scale: float | None = None) -> Array:
        """Each row's cost at the center that `labels` gives it, in the frame's scale or in another."""

    @abstractmethod
    def _label(self, centers: Array, repeated: bool) -> Array: ...

    @abstractmethod
    def _fill_costs(self, out: Array, points: Array, rows: slice) -> None: ...

    @abstractmethod
    def _fill_exact_distances(self, out: Array, points: Array, rows: slice) -> None: ...

    def _fill_distances(self, out: Array, points: Array, rows: slice, power: int) -> None:
        """A subclass may know a quicker way than through the exact distances."""
        self._fill_exact_distances(out, points, rows)
        used = out[:, : rows.stop - rows.start]
        used /= self.unit
        used **= power

    def _list_nearest(self, centers: Array, count: int) -> Array | None:
        """`few_nearest` with no table, where a kernel can keep so many in its registers."""
        return None
