"""One-pass clustering: a summary of the stream, and centers that depend on its rows alone.

Learning only stores rows, and condenses them whenever the buffer fills. Centers are worked out
when asked for, by a rule in which the time of asking plays no part:

1. The rows up to a round count are clustered by the batch search.
2. Later rows move those centers as running means. If they cost more than the earlier rows
   foretold, a nearer round count is taken instead, and at last the count itself.
3. Each clustering is numbered after an *anchor*: the one at the last power of two.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..kernels import online
from ..metrics.metric import EUCLIDEAN
from ..rows import steps
from ..rows.dense import DenseBlock
from ..rows.rows import MemoryRows
from .coreset import Weighted, condense
from .finishing import finish_centers
from .lloyd import lloyd
from .search import Plan, search
from .sequential import Sequential
from .stopping import Limits

_BUFFERS = 7  # the buffer holds this many summaries, so condensing costs little more than the new rows
_MOST_SNAPSHOTS = 7  # anchors whose clustering is put off until someone asks
_LOYALTY = 1.004  # the anchor's centers, refitted, are kept unless a new search beats them by this
_LIMITS = Limits(50, 1e-4)


@dataclass
class Summary:
    """All that a stream has stored."""

    k: int
    size: int
    seed: int
    points: Array  # (room, d): `condensed` means, then rows as they came, up to `used`
    weights: Array
    used: int = 0
    condensed: int = 0
    lost: float = 0.0
    count: int = 0  # rows learned
    origin: Array | None = None  # the centers of the last anchor whose rows were dropped
    snapshots: list[Weighted] = field(default_factory=list)  # the rows of the anchors since

    def is_consistent(self) -> bool:
        """For one that was read from a file."""
        counts = self.k, self.size, self.seed, self.used, self.condensed, self.count
        if not all(type(count) is int and 0 <= count < 2**62 for count in counts) or self.used != len(
            self.points
        ):
            return False
        if not self.points.shape[1]:
            return not (self.count or self.used or self.size or self.snapshots)
        return (
            2 * self.k <= self.size
            and self.condensed <= min(self.size, self.flushed)
            and 0 <= self.used - self.condensed < _BUFFERS * self.size
            and bool(self.flushed) == bool(self.condensed) == bool(self.snapshots)
            and len(self.snapshots) <= _MOST_SNAPSHOTS
            and all(len(rows.points) for rows in self.snapshots)
        )

    def up_to(self, count: int) -> Weighted:
        stop = self.used - (self.count - count)
        return Weighted(self.points[:stop], self.weights[:stop], self.lost)

    @property
    def flushed(self) -> int:
        """The rows that have been condensed."""
        return self.count - (self.used - self.condensed)


@dataclass
class _Tracker:
    start: int
    position: int
    model: Sequential
    limit: float  # on the model's surprise


def _copy(rows: Weighted) -> Weighted:
    return Weighted(rows.points.copy(), rows.weights.copy(), rows.lost)


def _cluster(
    rows: Weighted, k: int, seed: int, parent: Array | None, effort: str
) -> tuple[Array, Array, float]:
    """Centers numbered after `parent`, their weights, and the whole cost."""
    from scipy.optimize import linear_sum_assignment

    unit = rows.weights.max()
    data = MemoryRows(DenseBlock(rows.points, rows.weights / unit, EUCLIDEAN, None))
    plan = Plan(k, effort if data.n > 8 * k else "fast", "k-means++", 1, np.random.default_rng(seed))
    best = finish_centers(data, search(data, plan, _LIMITS).centers, np.float64, by_size=True)
    if parent is not None:
        kept = finish_centers(data, lloyd(data, parent, _LIMITS).centers, np.float64, by_size=False)
        centers = kept.centers
        if kept.tally.costs.sum() > _LOYALTY * best.tally.costs.sum():
            pairs = data.block.labels(kept.centers) * np.intp(k), data.block.labels(best.centers)
            shared = np.bincount(pairs[0] + pairs[1], data.block.weights, k * k).reshape(k, k)
            centers = best.centers[linear_sum_assignment(shared, maximize=True)[1]]
        best = best._replace(centers=centers, tally=data.reduce(steps.tally, centers))
    with np.errstate(over="ignore"):
        cost = best.tally.costs.sum() * unit / data.frame.scale / data.frame.scale + np.square(rows.lost)
    return best.centers, best.tally.weights * unit, float(cost)


class Stream:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self._forget()

    def _forget(self) -> None:
        self._anchors: list[Array] = []  # the centers of as many snapshots as were asked for
        self._trackers: dict[int, _Tracker] = {}
        self._latest: tuple[int, Sequential] | None = None

    def widen(self, count: int) -> None:
        """Add features, in which all earlier rows are 0."""
        s = self.summary

        def pad(points: Array) -> Array:
            return np.pad(points, [(0, 0), (0, count)])

        s.points, s.origin = pad(s.points), None if s.origin is None else pad(s.origin)
        s.snapshots = [rows._replace(points=pad(rows.points)) for rows in s.snapshots]
        self._forget()

    def add_loss(self, lost: float) -> None:
        """Count the cost inside points that another stream condensed."""
        self.summary.lost = float(np.hypot(self.summary.lost, lost))
        self._trackers, self._latest = {}, None

    def learn(self, X: Array, weights: Array) -> None:
        """A row of weight 0 is left out. A NaN takes its value from the row's nearest center."""
        if not weights.all():
            X, weights = X[weights > 0], weights[weights > 0]
        done = 0
        for i in np.flatnonzero(np.isnan(X).any(axis=1)).tolist() if np.isnan(X.min(initial=0)) else ():
            self._store(X[done:i], weights[done:i])
            row, done = X[i : i + 1], i + 1
            if not np.isnan(row).all():
                model = self.model()
                center = model.centers[model.run(row, np.arange(model.d), np.zeros(1))]
                self._store(np.where(np.isnan(row), center, row), weights[i:done])
        self._store(X[done:], weights[done:])

    def store_one(self, row: tuple[float, ...], weight: float) -> None:
        s = self.summary
        if s.used + 1 < min(len(s.points), s.condensed + _BUFFERS * s.size):
            s.points[s.used], s.weights[s.used] = row, weight
            s.used, s.count = s.used + 1, s.count + 1
        else:
            self._store(np.array([row], np.float64), np.array([weight]))

    def _store(self, X: Array, weights: Array) -> None:
        s, done = self.summary, 0
        buffer = _BUFFERS * s.size
        while done < len(X):
            step = min(len(X) - done, buffer - (s.used - s.condensed))
            if s.used + step > len(s.points):
                room = min(max(8 * s.used, s.used + step), buffer + s.size)
                old = s.up_to(s.count)
                s.points, s.weights = np.empty((room, X.shape[1])), np.empty(room)
                s.points[: s.used], s.weights[: s.used] = old[:2]
            s.points[s.used : s.used + step] = X[done : done + step]
            s.weights[s.used : s.used + step] = weights[done : done + step]
            s.used, s.count, done = s.used + step, s.count + step, done + step
            if s.used - s.condensed == buffer:
                self._flush()

    def _flush(self) -> None:
        s = self.summary
        if not s.flushed:  # the first anchors are all prefixes of the first snapshot
            s.snapshots.append(_copy(s.up_to(self._early_counts()[-1])))
        rows = condense(s.up_to(s.count), s.size)
        s.used = s.condensed = len(rows.points)
        self._trackers = {}
        s.points[: s.used], s.weights[: s.used], s.lost = rows
        if (s.count // (_BUFFERS * s.size)).bit_count() == 1:
            s.snapshots.append(rows)
        if len(s.snapshots) > _MOST_SNAPSHOTS:
            s.origin = self._anchor(len(self._anchor_rows()) - len(s.snapshots) + 1)
            del s.snapshots[0]
            self._anchors = []

    def _early_counts(self, count: int | None = None) -> list[int]:
        s = self.summary
        return [1 << j for j in range(min(s.size, s.count if count is None else count).bit_length())]

    def _anchor_rows(self, count: int | None = None) -> list[Weighted]:
        """The rows of each anchor since `origin`, up to a count."""
        s = self.summary
        if s.origin is not None:
            return s.snapshots
        first = s.snapshots[0] if s.snapshots else s.up_to(s.count)
        return [
            Weighted(first.points[:n], first.weights[:n]) for n in self._early_counts(count)
        ] + s.snapshots[1:]

    def _anchor(self, number: int) -> Array | None:
        """The centers after so many anchors since `origin`."""
        s = self.summary
        for rows in self._anchor_rows()[len(self._anchors) : number]:
            self._anchors.append(
                _cluster(rows, s.k, s.seed, self._anchors[-1] if self._anchors else s.origin, "fast")[0]
            )
        return self._anchors[number - 1]

    def _track(self, start: int) -> _Tracker:
        s = self.summary
        centers, sizes, cost = _cluster(
            s.up_to(start), s.k, s.seed, self._anchor(len(self._anchor_rows(start))), "stream"
        )
        model = Sequential(s.k, None, 2, False)
        model.place(centers, sizes)
        model.state[online.USUAL] = cost / sizes.sum()
        # The second term allows for chance. A cost that is 0 or infinite foretells nothing.
        return _Tracker(start, start, model, cost * (0.005 + 0.7 / start**0.5) if 0 < cost < np.inf else 0)

    def model(self) -> Sequential:
        """The centers for the rows so far, of which there must be some."""
        s = self.summary
        if self._latest is not None and self._latest[0] == s.count:
            return self._latest[1]
        shift, numbers, start = max(0, s.count.bit_length() - 3), np.arange(s.points.shape[1]), -1
        for level in itertools.count():
            last, start = start, max(s.flushed, s.count >> shift << shift)
            shift = max(0, shift - 3)
            if start == last:
                continue
            tracker = self._trackers.get(level)
            if tracker is None or tracker.start != start:
                tracker = self._trackers[level] = self._track(start)
            state, behind = tracker.model.state, slice(s.used - (s.count - tracker.position), s.used)
            if state[online.SURPRISE] <= tracker.limit:
                tracker.model.run(s.points[behind], numbers, s.weights[behind])
                tracker.position = s.count
                if state[online.SURPRISE] <= tracker.limit:
                    self._latest = s.count, tracker.model
                    return tracker.model
        raise AssertionError("the last level has no later rows, so nothing can surprise it")
